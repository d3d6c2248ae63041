"""Images, in the formats and sizes that every model takes."""

from deepnode.documents.errors import UnreadableError
from deepnode.documents.results import parsed, remembered
from deepnode.documents.scaling import LARGEST_BYTES, scaled_copy
from deepnode.plumbing.content import Content

_TAKEN = ("image/png", "image/jpeg", "image/gif", "image/webp")
_CONVERTED = ("image/tiff", "image/avif", "image/heic")


def media_type(content: bytes) -> str:
    """By its first bytes. Empty if it is not known."""
    import filetype

    return (content and filetype.guess_mime(content)) or ""


def image_type(content: bytes) -> str | None:
    kind = media_type(content).replace("apng", "png")
    return kind if kind in (*_TAKEN, *_CONVERTED) else None


def for_a_model(content: Content, most_bytes: int = LARGEST_BYTES) -> Content:
    """Blocking. The image as it is, or else as a smaller JPEG. Raises an UnreadableError."""
    if not (kind := image_type(content.start())):
        raise UnreadableError("it is no longer an image")
    arguments = (kind in _TAKEN, min(most_bytes, LARGEST_BYTES))
    scaled = remembered(("image", arguments), content, lambda given: parsed(scaled_copy, given, *arguments)).data
    return scaled if scaled.size else content
