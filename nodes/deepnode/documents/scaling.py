"""A reader's job on an image: it brings it into a format and a size that every model takes."""

from io import BytesIO

from deepnode.documents.errors import UnreadableError
from deepnode.plumbing.readers.jobs import Output

# Anthropic's limits are the lowest: 5 MB once encoded, and 8,000 pixels a side.
LARGEST_BYTES, _LARGEST_SIDE = 3_900_000, 8000
_SCALED_SIDE = 2000
_AS_IT_IS = Output(b"")


def scaled_copy(given: bytes, is_in_taken_format: bool, most_bytes: int) -> Output:
    """A JPEG, or no bytes if the image can go as it is."""
    from PIL import Image, ImageOps

    is_taken = is_in_taken_format and len(given) <= most_bytes
    try:
        with Image.open(BytesIO(given)) as image:
            if is_taken and max(image.size) <= _LARGEST_SIDE:
                return _AS_IT_IS
            image.thumbnail((_SCALED_SIDE, _SCALED_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise UnreadableError("it has too many pixels. Save a smaller copy") from None
    except (OSError, ValueError, SyntaxError):
        if is_taken:
            return _AS_IT_IS  # The provider may know better.
        raise UnreadableError("it is damaged, or in a format such as HEIC. Save it as a JPEG") from None
    on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    while True:
        on_white.save(scaled := BytesIO(), "JPEG", quality=85)
        if scaled.tell() <= most_bytes:
            return Output(scaled.getvalue())
        side = max(on_white.size) * 4 // 5
        on_white.thumbnail((side, side))
