"""From bytes to text, in whichever encoding it was saved."""

import re

_ASCII = bytes(range(1, 128))
_LETTER_BEYOND_ASCII = re.compile(r"[^\W\d_\x00-\xbf]")


def encoding_of(content: bytes) -> str | None:
    """None for a binary file."""
    if b"\0" not in content and _is_utf8(content):
        return "utf-8"
    import chardet

    # The library reads only the start of what it is given, which tells nothing if it is all ASCII.
    telling = content[max(len(content) - len(content.lstrip(_ASCII)) - 200, 0) :]
    found = chardet.detect(telling, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)["encoding"]
    # The library goes by letters. In a file that has only signs such as £ or ², it takes them for Polish ones.
    if found and found.startswith("Windows-") and not _LETTER_BEYOND_ASCII.search(content.decode("cp1252", "replace")):
        return "cp1252"
    return found


def _is_utf8(content: bytes) -> bool:
    """Stray bytes do not count against it, as they do in every detection library."""
    text = content.decode(errors="ignore")
    stray = len(content) - len(text.encode())
    return stray <= len(text) - len(text.encode("ascii", "ignore"))


def decode_text(content: bytes) -> str | None:
    """None for a binary file. A byte that does not fit the encoding becomes a replacement character."""
    encoding = encoding_of(content)
    return content.decode(encoding, "replace").removeprefix("\ufeff") if encoding else None
