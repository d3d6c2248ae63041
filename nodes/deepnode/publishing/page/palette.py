"""The shades of the owner's colour that the page uses, each with enough contrast by WCAG's measure."""

from dataclasses import dataclass

_Rgb = tuple[int, ...]

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
# --page and --sunken in page.css. A link stands out least on the second.
_LIGHT_BACKGROUNDS = ("#ffffff", "#f2f2f7")
_DARK_BACKGROUNDS = ("#191922", "#262633")
_TEXT_CONTRAST = 4.5
# A button has its label to be found by, so its shape only has to be seen.
_SHAPE_CONTRAST = 1.25


@dataclass(frozen=True)
class Palette:
    fill: str
    """Of buttons and the visitor's messages. It is the colour itself, unless that would vanish in the background."""
    on_fill: str
    accent: str
    """Of links."""


def palette_of(color: str, *, is_dark: bool) -> Palette:
    """`color` is as `#rrggbb`."""
    page, sunken = map(_parsed, _DARK_BACKGROUNDS if is_dark else _LIGHT_BACKGROUNDS)
    towards = _WHITE if is_dark else _BLACK
    fill = _standing_out(_parsed(color), page, towards, _SHAPE_CONTRAST)
    accent = _standing_out(_parsed(color), sunken, towards, _TEXT_CONTRAST)
    on_fill = _WHITE if _contrast(_WHITE, fill) >= _TEXT_CONTRAST else _BLACK
    return Palette(fill=_written(fill), on_fill=_written(on_fill), accent=_written(accent))


def _standing_out(color: _Rgb, background: _Rgb, towards: _Rgb, contrast: float) -> _Rgb:
    shades = (_mixed(color, towards, percent / 100) for percent in range(0, 101, 2))
    return next(shade for shade in shades if _contrast(shade, background) >= contrast)


def _mixed(color: _Rgb, other: _Rgb, share: float) -> _Rgb:
    return tuple(round(own + (added - own) * share) for own, added in zip(color, other, strict=True))


def _contrast(one: _Rgb, other: _Rgb) -> float:
    darker, lighter = sorted([_luminance(one), _luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(color: _Rgb) -> float:
    red, green, blue = (_linear(channel / 255) for channel in color)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _linear(channel: float) -> float:
    return channel / 12.92 if channel <= 0.04045 else float(((channel + 0.055) / 1.055) ** 2.4)


def _parsed(color: str) -> _Rgb:
    return tuple(bytes.fromhex(color[1:]))


def _written(color: _Rgb) -> str:
    return f"#{bytes(color).hex()}"
