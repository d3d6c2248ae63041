"""The terms that a text is found by. No language is set or guessed: each word is treated by its script."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

# A term's first character says what kind it is.
STEM, ACCENTED, START, PIECE, LATIN_PIECE, PAIR, CHARACTER = "=", "'", "^", "~", "*", "+", "."
WEIGHTS = {STEM: 1.0, START: 1.0, ACCENTED: 0.5, PIECE: 0.5, LATIN_PIECE: 0.15, PAIR: 0.5, CHARACTER: 0.5}

_PIECE_LETTERS = 4
_LONG_START = 6
_SHORT_WORD = 5
_LONG_WORD = 10
_LONGEST_WORD = 60
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "ARABIC": "arabic"}
# A stemmer serves one caller at a time, and is slower to build than to use.
_of_this_thread = threading.local()

_SYLLABLES = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}"
_UNSPACED_LETTERS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_SYLLABLES}{_UNSPACED_LETTERS}]]+"
_RUN = regex.compile(
    rf"([{_SYLLABLES}]+)|([[{_UNSPACED_LETTERS}]--\d]+)|({_WORD}(?:[\p{{Pd}}_./]{_WORD})*)", regex.VERSION1
)
_WORDS = regex.compile(_WORD, regex.VERSION1)
_PART = regex.compile(r"\d+|[^\d\p{P}]+")
_DECIMAL = regex.compile(r"[\d.]+")
# Thousands, also as India groups them. A plain space more often stands between two numbers.
_GROUPED_NUMBER = regex.compile(r"(?<![\d.])[1-9]\d{0,2}([,.'\u2019\u00a0\u202f])(?:\d{2,3}\1){0,5}\d{3}(?!\d)")
_FOREIGN_DIGIT = regex.compile(r"[\d--0-9]", regex.VERSION1)
# Soft hyphens, joiners and marks of direction, and the stroke that stretches an Arabic word.
_UNSEEN = regex.compile(r"[[\p{Cf}\u0640]--\u200b]", regex.VERSION1)
# What people leave out when they type: accents, the vowel signs of Hebrew and Arabic, and the nukta of Indic scripts.
# The breve of the Cyrillic short i stays, because the stemmer knows endings by it.
_OPTIONAL_MARKS = regex.compile(r"(?!(?<=\u0438)\u0306)[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\p{ccc=7}]")
# Letters that Unicode does not take apart, and those that Arabic, Persian and Hindi write in two ways.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("łøđðħŧıəґٱىیکةँ", "loddhtieгاييكهं", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
)
# With the conjunction or preposition that is joined to it.
_ARABIC_ARTICLE = regex.compile("^[وف]?(?:[بك]?ال|لل)(?:ال)?(?=..)")


def terms_of(text: str, *, is_query: bool = False) -> str:
    """With spaces between them."""
    chunks = text.split()
    terms = [(_terms_of_chunk if len(each) > _LONGEST_WORD else _remembered)(each, is_query) for each in chunks]
    terms += [STEM + _normal(number[0].replace(number[1], "")) for number in _GROUPED_NUMBER.finditer(text)]
    if not text.isascii():
        terms += _pairs(_normal(text))
    return " ".join(terms)


def _normal(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _UNSEEN.sub("", unicodedata.normalize("NFKC", text)).casefold()
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text)


def _pairs(text: str) -> Iterator[str]:
    """Short words with accents say more together, as the syllables of Vietnamese do."""
    for first, second in pairwise(_WORDS.findall(text)):
        if max(len(first), len(second)) <= _SHORT_WORD and not (first + second).isascii():
            yield PAIR + first + second


def _terms_of_chunk(chunk: str, is_query: bool) -> str:
    """A chunk is what stands between two spaces."""
    terms: list[str] = []
    for syllables, letters, compound in _RUN.findall(_normal(chunk)):
        if compound:
            terms += _terms_of_compound(compound, is_query)
        elif syllables:
            terms += [*_pieces(STEM, syllables, 2), *_pieces(CHARACTER, syllables, 1)]
        else:
            terms += [*_pieces(STEM, letters, 3), *_pieces(CHARACTER, letters, 2)]
    return " ".join(terms)


_remembered = lru_cache(20_000)(_terms_of_chunk)


def _terms_of_compound(compound: str, is_query: bool) -> Iterator[str]:
    """A code such as A-1001 is found by its parts, and by all of it without the punctuation."""
    words = [compound] if compound.isalpha() else _PART.findall(compound)
    for word in words:
        yield from _terms_of_word(word[:_LONGEST_WORD], is_query)
    if len(words) > 1 and len(compound) <= _LONGEST_WORD:
        yield STEM + (compound if _DECIMAL.fullmatch(compound) else _stem(_plain("".join(words))))


def _terms_of_word(word: str, is_query: bool) -> Iterator[str]:
    if not (plain := _plain(word)):
        return
    if plain != word:
        yield ACCENTED + word
    plain = plain if plain.isascii() else _ARABIC_ARTICLE.sub("", plain)
    yield STEM + _stem(plain)
    if plain.isdigit():
        return
    # Starts and pieces stand in for a stemmer in any language.
    yield START + plain[:_PIECE_LETTERS]
    if len(plain) >= _LONG_START:
        yield START + plain[:_LONG_START]
    if not plain.isascii():
        yield from _pieces(PIECE, plain, _PIECE_LETTERS)
    elif is_query or len(plain) >= _LONG_WORD:
        # Pieces are slow to index. In Latin letters, they serve to find the parts of a word such as Kündigungsfrist.
        yield from _pieces(LATIN_PIECE, plain, _PIECE_LETTERS)


def _pieces(kind: str, text: str, length: int) -> list[str]:
    return [kind + text[at : at + length] for at in range(max(len(text) - length, 0) + 1)]


def _plain(word: str) -> str:
    if word.isascii():
        return word
    unmarked = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", unmarked).translate(_PLAIN_LETTERS)


def _stem(word: str) -> str:
    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0]) if word else None
    return "".join(_stemmer(language).analyze(word)) if language else word


def _stemmer(language: str) -> TextAnalyzer:
    built: dict[str, TextAnalyzer] = vars(_of_this_thread)
    if language not in built:
        built[language] = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(language)).build()
    return built[language]
