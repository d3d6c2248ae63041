"""Writes out what an RTF has in a font of symbols. anydoc ignores the font, so 50 µg would become 50 mg."""

import re
import struct
from collections.abc import Iterator

from deepnode.documents.office import fields
from deepnode.documents.office.looks import in_font, is_symbol_font

_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+\d* ?|\{\\\*[^{}]*\}|\s)*+([^\\{};]+)[;{]")
_SYMBOL_FIELD = re.compile(r"\{\\field\s*\{\\\*\\fldinst\s*(SYMBOL[^{}]*)\}\s*\{\\fldrslt(?:\\[a-z]+\d*|\s)*+\}\}")
_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'([0-9a-fA-F]{2})|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+", re.DOTALL)
_NOT_TEXT = ("fonttbl", "stylesheet", "listtable", "pict", "fldinst", "objdata")


def _escaped(text: str) -> str:
    units = struct.iter_unpack("<h", text.encode("utf-16-le", "replace"))
    return "{\\uc0" + "".join(f"\\u{unit} " for (unit,) in units) + "}"


def _tokens(rtf: str, fonts: dict[str, str]) -> Iterator[str]:
    # A Unicode character is followed by a number of stand-ins for old programs.
    font, stand_ins, is_text, to_drop, at = "", 1, True, 0, 0
    outer: list[tuple[str, int, bool]] = []
    while token := _TOKEN.match(rtf, at):
        (word, number, byte), text, at = token.groups(""), token[0], token.end()
        if text == "{":
            outer.append((font, stand_ins, is_text))
        elif text == "}" and outer:
            (font, stand_ins, is_text), to_drop = outer.pop(), 0
        elif word == "bin":
            at += max(int(number or 0), 0)
            text = rtf[token.start() : at]
        elif word in _NOT_TEXT:
            is_text = False
        elif word in ("f", "plain"):
            font = fonts.get(number, "")
        elif word == "uc":
            stand_ins = int(number or 0)
        elif font and is_text and word == "u":
            text, to_drop = _escaped(in_font(chr(int(number or 0) % 0x10000), font)), stand_ins
        elif font and is_text and (byte or text[0] not in "\\}\r\n"):
            typed = chr(int(byte, 16)) if byte else text
            text, to_drop = _escaped(in_font(typed[to_drop:], font)), max(to_drop - len(typed), 0)
        yield text


def with_symbols_written(content: bytes) -> bytes:
    rtf = content.decode("latin-1")
    rtf = _SYMBOL_FIELD.sub(lambda field: _escaped(fields.without_result(field[1].replace("\\\\", "\\"))), rtf)
    table = rtf.partition("\\fonttbl")[2].partition("\\colortbl")[0]
    declared = {number: name.strip() for number, name in reversed(_FONT.findall(table))}
    fonts = {number: name for number, name in declared.items() if is_symbol_font(name)}
    return ("".join(_tokens(rtf, fonts)) if fonts else rtf).encode("latin-1")
