"""Puts a PDF's Arabic and Hebrew into reading order, by where their letters stand on the page.

PDFium goes by the order in which they were drawn, and so turns some words or phrases round.
"""

import re

import pypdfium2 as pdfium
from pypdfium2 import raw

_LETTER = "[\u0591-\u05f4\u0610-\u061a\u0620-\u065f\u066e-\u06d3\u06d5-\u06ef\ufb1d-\ufdff\ufe70-\ufefc]"
_WORD = re.compile(f"{_LETTER}+")
_PHRASE = re.compile(rf"{_LETTER}+(?:[ \d.,\u060c]+{_LETTER}+)*")
_TOKEN = re.compile(rf"{_LETTER}+|\d+(?:[.,]\d+)*|.")
_ALEF_LAM = re.compile("([\u0622\u0623\u0625\u0627])(\u0644)")


def _ordered(page: pdfium.PdfTextPage, phrase: re.Match[str]) -> list[int]:
    """The numbers of its characters."""

    def left(at: int) -> float:
        return float(page.get_charbox(at)[0])

    if raw.FPDFText_GetCharAngle(page, phrase.start()) > 0.5:  # Turned text has no left and right to go by.
        return list(range(*phrase.span()))
    # Words that are far apart are in different cells of a table, which keep their order.
    widest_gap = page.get_charbox(phrase.start(), loose=True)[3] - page.get_charbox(phrase.start(), loose=True)[1]
    cells: list[list[list[int]]] = [[]]
    end = None
    for token in _TOKEN.finditer(phrase.string, *phrase.span()):
        letters = list(range(*token.span()))
        if _WORD.match(token[0]) and left(letters[0]) < left(letters[-1]):
            letters.reverse()
        if token[0] != " ":
            if end is not None and min(map(left, letters)) - end > widest_gap:
                cells[-1:] = [cells[-1][:-1], cells[-1][-1:], []]
            end = max(page.get_charbox(at)[2] for at in letters)
        cells[-1].append(letters)
    turned = (cell[::-1] if cell and left(cell[0][0]) < left(cell[-1][0]) else cell for cell in cells)
    return [at for cell in turned for letters in cell for at in letters]


def text_in_reading_order(page: pdfium.PdfTextPage) -> str:
    text: str = page.get_text_bounded()
    if not _WORD.search(text):
        return text
    letters = "".join(chr(raw.FPDFText_GetUnicode(page, at)) for at in range(page.count_chars()))

    def in_order(phrase: re.Match[str]) -> str:
        order = _ordered(page, phrase)

        def ligature(pair: re.Match[str]) -> str:
            is_one_glyph = page.get_charbox(order[pair.start()]) == page.get_charbox(order[pair.start() + 1])
            return pair[2] + pair[1] if is_one_glyph else pair[0]

        return _ALEF_LAM.sub(ligature, "".join(letters[at] for at in order))

    # A character such as an emoji comes as its two halves.
    return _PHRASE.sub(in_order, letters).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
