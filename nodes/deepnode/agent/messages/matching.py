"""Ranks short texts by a few keywords. There is no index, so nothing of an erased text is left behind."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

import regex

T = TypeVar("T")

_MOST_TERMS = 24
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|(\d{{4}}-\d\d(?:-\d\d)?|[\w--[{_UNSPACED}]]+)", regex.VERSION1)
_LETTER = rf"[\w--[{_UNSPACED}]]"
_ACCENT = regex.compile(r"[\u0300-\u036f]")


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))


class Keywords:
    def __init__(self, query: str) -> None:
        patterns: dict[str, str] = {}
        for unspaced, word in _WORD.findall(_folded(query)):
            if unspaced:
                patterns |= dict.fromkeys((unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))), "{}")
            elif len(word) > 3 and word.isalpha():  # Its start stands in for a stemmer, in any language.
                patterns[word[: max(4, len(word) - 3)]] = f"(?<!{_LETTER}){{}}"
            else:
                patterns[word] = f"(?<!{_LETTER}){{}}s?(?!{_LETTER})"
        self._patterns = {
            term: regex.compile(pattern.replace("{}", regex.escape(term)), regex.VERSION1)
            for term, pattern in list(patterns.items())[:_MOST_TERMS]
        }

    def _found_in(self, text: str) -> frozenset[str]:
        folded = _folded(text)
        return frozenset(term for term, pattern in self._patterns.items() if term in folded and pattern.search(folded))

    def scored(self, items: Iterable[T], text_of: Callable[[T], str]) -> list[tuple[float, T]]:
        """Those that have a keyword, or all if there are no keywords. A rare one counts for more."""
        matches, total = [], 0
        for item in items:
            total += 1
            if (terms := self._found_in(text_of(item))) or not self._patterns:
                matches.append((terms, item))
        counts = Counter(term for terms, _ in matches for term in terms)
        return [(math.fsum(math.log(1 + total / counts[term]) for term in terms), item) for terms, item in matches]

    def excerpt(self, text: str, characters: int) -> str:
        """The stretch that has the most of them."""
        starts = range(0, max(len(text) - characters // 2, 1), characters // 2)
        start = max(starts, key=lambda at: len(self._found_in(text[at : at + characters])))
        return f"{'…' if start else ''}{text[start : start + characters]}{'…' if text[start + characters :] else ''}"
