"""From bytes to text: in the charset that is declared for them, or else in the one that chardet finds."""

import codecs
from typing import NamedTuple

import webencodings

_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_HEAD_BYTES = 4096


class Decoded(NamedTuple):
    text: str
    guess: str = ""
    """The encoding, if nothing declared it and it is not UTF-8."""

    def with_note(self) -> str:
        return f"{self.text}\n\n[{guess_note(self.guess)}]" if self.guess else self.text


def known_encoding(name: str) -> webencodings.Encoding | None:
    """A name means what it does to a browser, for which Latin-1 is Windows-1252. Others are such as cp850."""
    if found := webencodings.lookup(name):
        return found
    from chardet.registry import lookup_encoding

    # Python's own list also has codecs that are not for text, some of which take quadratic time.
    codec = lookup_encoding(name)
    return webencodings.Encoding(codec, codecs.lookup(codec)) if codec else None


def encoding_of(content: bytes) -> str | None:
    """None for a binary file."""
    import chardet

    usual = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(content, encoding_era=usual, max_bytes=len(content) + 1, prefer_superset=False)["encoding"]


def charset_in_markup(content: bytes) -> str:
    """What an HTML or XML file declares. A declaration that can be read as ASCII is not in UTF-16."""
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(content[:_HEAD_BYTES], is_html=True) or ""
    found = webencodings.lookup(declared)
    return declared if found and not found.name.startswith("utf-16") else ""


def decoded(content: bytes, declared: str = "") -> Decoded | None:
    """None for a binary file. A byte that does not fit the encoding becomes a replacement character."""
    if declared and (named := known_encoding(declared)):
        return Decoded(webencodings.decode(content, named)[0])
    if not (found := encoding_of(content)):
        return None
    return Decoded(content.decode(found, "replace"), "" if found.lower() in _UTF8 else found)


def decode_text(content: bytes, declared: str = "") -> str | None:
    found = decoded(content, declared)
    return found.text if found else None


def guess_note(guess: str, *, can_name_another: bool = False) -> str:
    advice = " If letters look wrong, call again with another encoding." if can_name_another else ""
    return f"It is not UTF-8, and its encoding was guessed as {guess}.{advice}"
