"""A DOCX's fields. Most have their result saved as text, and these are the parts that do not."""

import re
from dataclasses import dataclass, field

from deepnode.documents import marks
from deepnode.documents.office.looks import symbol
from deepnode.documents.office.package import Element, attribute, integer, is_on

_LINK = re.compile(r'\s*HYPERLINK\s+(?:"([^"]+)"|([^\s"\\]\S*))(?:.*?\\l\s+"([^"]+)")?', re.IGNORECASE)
_SYMBOL = re.compile(r'\s*SYMBOL\s+(0x[0-9a-f]{1,4}|\d{1,5})(?:.*?\\f\s+"([^"]+)")?', re.IGNORECASE)
# These mark a place or set a value, and show nothing. A text form field without a result is just empty.
_UNSEEN = ("", "ADDIN", "ADVANCE", "ASK", "FORMTEXT", "NEXT", "PRIVATE", "RD", "SEQ", "SET", "TA", "TC", "XE")


def url_of(instruction: str) -> str:
    link = _LINK.match(instruction)
    return f"{link[1] or link[2]}{f'#{link[3]}' if link[3] else ''}" if link else ""


def without_result(instruction: str) -> str:
    kind, *arguments = instruction.split() or [""]
    if found := _SYMBOL.match(instruction):
        return symbol(found[2] or "", int(found[1], 16 if "x" in found[1].lower() else 10))
    if kind.upper() in ("MACROBUTTON", "GOTOBUTTON"):
        return " ".join(arguments[1:])
    return "" if kind.upper() in _UNSEEN else marks.not_shown("Field", instruction)


def _answer(start: Element) -> str:
    if (box := start.find("{*}ffData/{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return marks.tick_box(is_on(box.find("{*}default") if state is None else state))
    if (menu := start.find("{*}ffData/{*}ddList")) is not None:
        chosen = integer(attribute(menu.find("{*}result")) or attribute(menu.find("{*}default")))
        return "".join(map(attribute, menu.findall("{*}listEntry")[chosen : chosen + 1]))
    return ""


@dataclass
class _Open:
    answer: str
    instruction: list[str] = field(default_factory=list)
    has_result: bool = False


class Fields:
    """A field is spread over several runs: a start, its instruction, a separator, its result and an end."""

    def __init__(self) -> None:
        self._open: list[_Open] = []

    def instruct(self, text: str) -> None:
        if self._open:
            self._open[-1].instruction.append(text)

    def text_at(self, boundary: Element) -> str:
        kind = attribute(boundary, "fldCharType")
        if kind == "begin":
            self._open.append(_Open(_answer(boundary)))
            return self._open[-1].answer
        if not self._open:
            return ""
        current = self._open[-1] if kind == "separate" else self._open.pop()
        instruction = "".join(current.instruction)
        if kind == "separate":
            current.has_result = True
            return "[" if url_of(instruction) else ""
        if current.has_result:
            return f"]({url})" if (url := url_of(instruction)) else ""
        is_in_an_instruction = bool(self._open) and not self._open[-1].has_result
        return "" if current.answer or is_in_an_instruction else without_result(instruction)
