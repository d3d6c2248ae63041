"""The text of a workbook's cells: as Excel shows them, or with their formulas and every digit."""

import re
from contextlib import suppress
from typing import NamedTuple

from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_ISO8601, to_excel

from deepnode.documents import marks
from deepnode.documents.office.looks import PLAIN, Look, in_font, is_symbol_font, joined, linked
from deepnode.documents.office.markup import unescaped
from deepnode.documents.office.number_formats import general, shown_number, shown_text, stored_number
from deepnode.documents.office.package import Element, Package, attribute, integer, is_on, is_true, tag_of

# The library lacks the formats of East Asian and Thai versions, and has the one for accounting without its semicolons.
BUILT_IN_FORMATS = {
    **BUILTIN_FORMATS,
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59), *range(71, 75), 81), "yyyy-mm-dd"),
    **dict.fromkeys((32, 34, 75), "h:mm"),
    **dict.fromkeys((33, 35, 76, 78, 80), "h:mm:ss"),
    44: '"$"#,##0.00;"$"(#,##0.00);"$"-',
    67: "0%",
    68: "0.00%",
    77: "yyyy-mm-dd h:mm",
    79: "[h]:mm:ss",
}
_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"#][^"]*)"\s*,', re.IGNORECASE)
_NEWER_FUNCTION = re.compile(r"_xl(fn|ws|pm)\.")


class Style(NamedTuple):
    code: str = "General"
    look: Look = PLAIN
    font: str = ""


_USUAL = Style()


def _font(font: Element) -> tuple[Look, str]:
    height = attribute(font.find("{*}vertAlign")).replace("baseline", "")
    name = attribute(font.find("{*}name")) or attribute(font.find("{*}rFont"))
    return Look(is_struck=is_on(font.find("{*}strike")), height=height), name if is_symbol_font(name) else ""


_Run = tuple[tuple[Look, str] | None, str]
RichText = str | list[_Run]
"""A run without a font of its own has its cell's."""


def rich_text(holder: Element) -> RichText:
    if len(holder) == 1 and tag_of(holder[0]) == "t":
        return unescaped(holder[0].text or "")
    runs: list[_Run] = []
    for each in holder.iterchildren("{*}t", "{*}r"):
        font, text = each.find("{*}rPr"), each.findtext("{*}t", each.text or "")
        runs.append((None if font is None else _font(font), unescaped(text)))
    return runs


def marked(text: RichText, style: Style = _USUAL) -> str:
    if isinstance(text, str):
        return text if style.look is PLAIN and not style.font else style.look.on(in_font(text, style.font))
    fonts = ((font or (style.look, style.font), words) for font, words in text)
    return joined((look, in_font(words, name)) for (look, name), words in fonts)


def in_format(text: RichText, style: Style) -> str:
    words = marked(text, style)
    return words if style.code == "General" else shown_text(words, style.code) or marks.hidden(words)


def as_shown(number: float, style: Style, *, is_from_1904: bool) -> str:
    text = shown_number(number, style.code, is_from_1904=is_from_1904)
    return marked(text, style) if text else marks.hidden(general(number))


def _styles(declared: Element) -> dict[str, Style]:
    custom = declared.iterfind("{*}numFmts/{*}numFmt")
    codes = BUILT_IN_FORMATS | {integer(each.get("numFmtId")): each.get("formatCode", "") for each in custom}
    fonts = dict(enumerate(map(_font, declared.iterfind("{*}fonts//{*}font"))))
    styles = {}
    for at, each in enumerate(declared.iterfind("{*}cellXfs//{*}xf")):
        look, font = fonts.get(integer(each.get("fontId")), (PLAIN, ""))
        styles[str(at)] = Style(
            codes.get(integer(each.get("numFmtId")), "General"), PLAIN if look == PLAIN else look, font
        )
    return styles


class Cells:
    def __init__(self, package: Package, workbook: Element, *, is_raw: bool) -> None:
        self.declared_styles = package.linked_xml(package.main, "styles")
        self._styles = _styles(self.declared_styles)
        shared = package.linked(package.main, "sharedStrings")
        self._strings = [rich_text(each) for part in shared for each in package.elements(part, "si")]
        self._is_raw = is_raw
        self._is_from_1904 = is_true(attribute(workbook.find("{*}workbookPr"), "date1904"))
        # A library that cannot calculate saves 0 for each formula, and asks Excel to calculate on opening.
        self._doubts_zeros = is_true(attribute(workbook.find("{*}calcPr"), "fullCalcOnLoad"))
        self._shared_formulas: dict[str, tuple[str, str]] = {}

    def text(self, cell: Element, row: int, column: int) -> str:
        saved = formula = inline = None
        for child in cell:
            match tag_of(child):
                case "v":
                    saved = child.text or ""
                case "f":
                    formula = child
                case "is":
                    inline = rich_text(child)
        kind, style = cell.get("t", "n"), self._styles.get(cell.get("s", "0")) or _USUAL
        if kind == "e" and cell.get("vm"):
            shown = marks.not_shown("Picture or linked data")
        elif inline is not None:
            shown = self._words(inline, style)
        else:
            shown = self._value(saved, kind, style) if saved else ""
        if formula is None:
            return shown
        if formula.get("t") == "shared" and formula.text:
            self._shared_formulas[formula.get("si", "")] = formula.text, f"{get_column_letter(column)}{row}"
        has_result = inline is not None or bool(saved) or (saved == "" and kind == "str")
        if not has_result or (self._doubts_zeros and saved == "0" and kind != "s"):
            return f"{self._formula(formula, row, column)} {marks.NOT_CALCULATED}"
        if self._is_raw:
            return f"{self._formula(formula, row, column)} → {shown}"
        return linked(shown, link[1]) if (link := _LINK_FORMULA.match(formula.text or "")) else shown

    def _words(self, text: RichText, style: Style) -> str:
        return marked(text, style) if self._is_raw else in_format(text, style)

    def _value(self, saved: str, kind: str, style: Style) -> str:
        if kind == "s":
            return self._words(self._strings[int(saved)], style)
        if kind == "b":
            return style.look.on(str(is_true(saved)).upper())
        if kind in ("n", "d"):
            with suppress(ValueError):
                return self._number(float(saved) if kind == "n" else self._days(saved), style, is_date=kind == "d")
        return saved if kind == "e" else self._words(unescaped(saved), style)

    def _days(self, iso: str) -> float:
        epoch = MAC_EPOCH if self._is_from_1904 else WINDOWS_EPOCH
        return float(to_excel(from_ISO8601(iso), epoch))  # type: ignore[no-untyped-call]

    def _number(self, value: float, style: Style, *, is_date: bool) -> str:
        is_unformatted_date = is_date and style.code == "General"
        if not (self._is_raw or is_unformatted_date):
            return as_shown(value, style, is_from_1904=self._is_from_1904)
        text = stored_number(value, "yyyy" if is_unformatted_date else style.code, is_from_1904=self._is_from_1904)
        return marked(text, style) if text else marks.hidden(general(value))

    def _formula(self, formula: Element, row: int, column: int) -> str:
        text = f"={formula.text or ''}"
        if formula.get("t") == "dataTable":
            text = f"=TABLE({formula.get('r1', '')},{formula.get('r2', '')})"
        elif not formula.text and (first := self._shared_formulas.get(formula.get("si", ""))):
            try:
                text = Translator(f"={first[0]}", first[1]).translate_formula(f"{get_column_letter(column)}{row}")
            except (TokenizerError, TranslatorError):
                text = f"[The formula of {first[1]}, filled to here]"
        text = _NEWER_FUNCTION.sub("", text)
        return (
            f"{{{text}}} in {formula.get('ref')}"
            if formula.get("t") == "array" and ":" in formula.get("ref", "")
            else text
        )
