# ruff: noqa: RUF001
"""The formatting that changes what a text says: a line through it, its height, a font of symbols."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from deepnode.documents import marks

_SYMBOL_ROWS = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
    0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
# Of the picture fonts, only what people use in text: ticks, boxes, bullets, arrows and faces.
_FONT_ROWS = {
    "symbol": _SYMBOL_ROWS,
    "wingdings": {
        0x22: "✂",
        0x28: "☎✆✉✉",
        0x43: "👍👎☜☞",
        0x4A: "☺😐☹",
        0x6C: "●❍■☐☐☐☐⬧⧫◆❖⬥☒",
        0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
        0x9E: "·•▪○",
        0xA7: "▪☐",
        0xAB: "★",
        0xD8: "➢",
        0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⇔⇕",
        0xFB: "✗✓☒☑",
    },
    "wingdings 2": {0x4F: "✗✓☒☑☒☒", 0x97: "•●●○", 0xA2: "■☐"},
    "wingdings 3": {0x70: "▲▼△▽◀▶◁▷"},
    "webdings": {0x33: "◀▶▲▼", 0x61: "✓", 0x63: "☐", 0x72: "✗"},
    "marlett": {0x61: "✓✓", 0x72: "✗"},
    "mt extra": {},
    "zapf dingbats": {0x33: "✓✔✕✖✗✘"},
}
_FONTS = {
    font: {0x20: " ", **{code: sign for first, row in rows.items() for code, sign in enumerate(row, first)}}
    for font, rows in _FONT_ROWS.items()
}
# Office stores a symbol either under its code in the font, or that far into Unicode's private area.
_PRIVATE = 0xF000


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def symbol(font: str, code: int) -> str:
    in_font = code - _PRIVATE if _PRIVATE <= code <= _PRIVATE + 0xFF else code
    if in_font > 0xFF or in_font < 0x20 or (code == in_font and not is_symbol_font(font)):
        return chr(code)
    return _FONTS.get(font.lower(), {}).get(in_font) or marks.not_shown("Symbol", f"{font} {in_font}")


class Look(NamedTuple):
    is_struck: bool = False
    is_hidden: bool = False
    height: str = ""
    """"superscript" or "subscript". Anything else is on the line."""
    url: str = ""

    def on(self, text: str) -> str:
        if self.height == "superscript":
            text = marks.raised(text)
        elif self.height == "subscript":
            text = marks.lowered(text)
        text = marks.struck(text) if self.is_struck else text
        text = linked(text, self.url)
        return marks.hidden(text) if self.is_hidden else text


PLAIN = Look()


def linked(text: str, url: str) -> str:
    words = text.strip() if url else ""
    return text.replace(words, f"[{words}]({url})", 1) if words not in ("", url) else text


def in_font(text: str, font: str) -> str:
    return "".join(symbol(font, ord(each)) for each in text) if is_symbol_font(font) else text


def joined(runs: Iterable[tuple[Look, str]]) -> str:
    """Editors cut a word into several runs, which get one mark together."""
    groups = groupby((run for run in runs if run[1]), key=lambda run: run[0])
    return "".join(look.on("".join(text for _, text in group)) for look, group in groups)


def bullet(sign: str, font: str) -> str:
    """A tick or a box says something of its item. Any other bullet is a dash."""
    shown = symbol(font, ord(sign)) if len(sign) == 1 else sign
    return f"- {shown}" if shown in tuple("☐☑☒✓✔✗✘") else "-"
