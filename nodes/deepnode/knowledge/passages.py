"""Cuts a document's text into passages, and a text into the terms that it is found by."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from deepnode.kit import PLACE, Lines, clip

_CHARACTERS = 1000
_HEADING = regex.compile(r"#{1,6} +(.+)")
_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_NO_SPACES}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_NO_SPACES}]]+)", regex.VERSION1)
# Accents, and the vowel signs of Hebrew and Arabic, which people mostly leave out when they type.
_OPTIONAL_MARKS = regex.compile("[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")
_STEM = 5


@dataclass(frozen=True)
class Passage:
    line: int
    """Where it starts, counted from 1."""
    place: str
    text: str


def passages_of(lines: Lines, *, is_table: bool) -> Iterator[Passage]:
    """No passage spans two pages, slides, sheets or sections. A passage of a table starts with its header row."""
    page, section, head, start, gathered, has_body = "", "", "", 0, "", False
    for number in range(lines.count + 1):
        line = lines.between(number, number + 1)
        marker, heading = PLACE.fullmatch(line.rstrip()), _HEADING.match(line)
        is_full = len(gathered) + len(line) > _CHARACTERS
        # A heading stays with what follows it, unless headings alone fill a passage.
        if gathered and (marker or not line or is_full or (heading and has_body)):
            text = gathered if head in gathered else head + gathered
            yield Passage(start + 1, page or section, text.strip())
            gathered, has_body = "", False
        if marker:
            page, head = marker[0][1:-1], ""
            continue
        section = clip(heading[1].strip(), 80) if heading else section
        if (
            (is_table or page.startswith("Sheet"))
            and not head
            and len(regex.findall(r"[|,;\t]", line)) > 2 * bool(page)
        ):
            head = clip(line, _CHARACTERS // 3).rstrip("\n") + "\n"
        if gathered or line.strip():
            start, gathered = start if gathered else number, gathered + line
            has_body = has_body or bool(line.strip() and not line.startswith("#"))


def terms_of(text: str) -> Iterator[str]:
    """Each word, and its start too, which stands in for its stem in any language.

    In a script without spaces between words, every two neighbouring characters are a term.
    """
    plain = unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())))
    for unspaced, word in _WORD.findall(plain):
        if unspaced:
            yield from (unspaced[at : at + 2] for at in range(len(unspaced)))
            yield from unspaced[:-1]
            continue
        yield word
        # The index itself finds the stems of English words.
        stem = word[:_STEM] if word.isascii() else word[: max(min(len(word) - 2, _STEM), 3)]
        if stem != word and word.isalpha():
            yield stem
