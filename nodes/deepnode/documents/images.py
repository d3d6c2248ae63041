"""Images, in the formats and sizes that every model takes."""

import threading
from io import BytesIO

from cachetools import LRUCache, cached

from deepnode.documents.errors import UnreadableError
from deepnode.plumbing.content import Content
from deepnode.spec import limits

_TAKEN = ("image/png", "image/jpeg", "image/gif", "image/webp")
_CONVERTED = ("image/tiff", "image/avif", "image/heic")
# Anthropic's limits are the lowest: 5 MB once encoded, and 8,000 pixels a side.
_LARGEST_BYTES, _LARGEST_SIDE = 3_900_000, 8000
_SCALED_SIDE = 2000


def media_type(content: bytes) -> str:
    """By its first bytes. Empty if it is not known."""
    import filetype

    return (content and filetype.guess_mime(content)) or ""


def image_type(content: bytes) -> str | None:
    kind = media_type(content).replace("apng", "png")
    return kind if kind in (*_TAKEN, *_CONVERTED) else None


@cached(LRUCache(32 * limits.MEGABYTE, len), lambda content: content.digest, threading.Lock())
def for_a_model(content: Content) -> bytes:
    """Blocking. The image as it is, or else as a smaller JPEG. Raises an UnreadableError."""
    from PIL import Image, ImageOps

    given = content.read()
    if not image_type(given):
        raise UnreadableError("it is no longer an image")
    is_taken = image_type(given) in _TAKEN and len(given) <= _LARGEST_BYTES
    try:
        with Image.open(BytesIO(given)) as image:
            if is_taken and max(image.size) <= _LARGEST_SIDE:
                return given
            image.thumbnail((_SCALED_SIDE, _SCALED_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise UnreadableError("it has too many pixels. Save a smaller copy") from None
    except (OSError, ValueError, SyntaxError):
        if is_taken:
            return given  # The provider may know better.
        raise UnreadableError("it is damaged, or in a format such as HEIC. Save it as a JPEG") from None
    on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    on_white.convert("RGB").save(scaled := BytesIO(), "JPEG", quality=85)
    return scaled.getvalue()
