"""The numbers of a DOCX's clauses and lists. The file holds only the rules, and people cite the numbers."""

import re
from collections import defaultdict
from typing import NamedTuple

from deepnode.documents.office.looks import bullet
from deepnode.documents.office.numerals import spelt
from deepnode.documents.office.package import Element, attribute, integer, is_on
from deepnode.documents.office.styles import Settings

_LEVELS = 9


class _Level(NamedTuple):
    start: int = 1
    style: str = "decimal"
    pattern: str = ""
    is_legal: bool = False
    """Whether it writes the levels above it in digits too, so that 4.01 follows IV."""
    restarts_after: int = _LEVELS
    """It starts again after an item of this level or a higher one, counted from 1."""
    paragraph_style: str = ""


def _level(rules: Element) -> _Level:
    def rule(name: str) -> str:
        return attribute(rules.find(f"{{*}}{name}"))

    # A custom format is followed by a copy for old programs, which is the one that has a known name.
    style = attribute(next(reversed(rules.findall(".//{*}numFmt")), None))
    font = attribute(rules.find("{*}rPr/{*}rFonts"), "ascii")
    pattern = bullet(rule("lvlText"), font) if style == "bullet" else rule("lvlText")
    is_legal, restarts_after = is_on(rules.find("{*}isLgl")), integer(rule("lvlRestart"), _LEVELS)
    return _Level(integer(rule("start")), style, pattern, is_legal, restarts_after, rule("pStyle"))


def _levels(holder: Element) -> dict[int, _Level]:
    found = {integer(attribute(each, "ilvl")): _level(each) for each in holder.iter("{*}lvl")}
    return {depth: level for depth, level in found.items() if 0 <= depth < _LEVELS}


class _List(NamedTuple):
    design_id: str
    levels: dict[int, _Level]
    new_starts: dict[int, int]
    """Each is used up by the list's first item of its level."""


class Numbering:
    def __init__(self, rules: Element) -> None:
        designs = {attribute(each, "abstractNumId"): each for each in rules.iterfind("{*}abstractNum")}
        levels = {design_id: _levels(design) for design_id, design in designs.items()}
        of_styles = {attribute(design.find("{*}styleLink")): design_id for design_id, design in designs.items()}
        borrowed = {
            design_id: of_styles[style]
            for design_id, design in designs.items()
            if (style := attribute(design.find("{*}numStyleLink"))) and style in of_styles
        }
        self._lists: dict[str, _List] = {}
        for listed in rules.iterfind("{*}num"):
            design_id = attribute(listed.find("{*}abstractNumId"))
            design_id = borrowed.get(design_id, design_id)
            starts = {
                integer(attribute(each.getparent(), "ilvl")): integer(attribute(each))
                for each in listed.iter("{*}startOverride")
            }
            self._lists[attribute(listed, "numId")] = _List(
                design_id, levels.get(design_id, {}) | _levels(listed), starts
            )
        # Lists of one design count on from each other, unless one says that it starts again.
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def next_label(self, paragraph: Settings) -> tuple[str, int]:
        """With its depth in the list."""
        if (listed := self._lists.get(paragraph.get("numId", ""))) is None:
            return "", 0
        levels, counts = listed.levels, self._counts[listed.design_id]
        of_style = (at for at, level in levels.items() if level.paragraph_style == paragraph.get("pStyle"))
        depth = integer(paragraph.get("ilvl"), next(of_style, 0))
        if (own := levels.get(depth)) is None:
            return "", 0
        counts[depth] = listed.new_starts.pop(depth, counts[depth] + 1 if depth in counts else own.start)
        for at, level in levels.items():
            if at < depth and at not in counts:
                counts[at] = listed.new_starts.pop(at, level.start)
            elif at > depth and depth < level.restarts_after:
                counts.pop(at, None)

        def number(found: re.Match[str]) -> str:
            level = levels.get(at := int(found[1]) - 1, _Level())
            is_in_digits = own.is_legal and level.style != "decimalZero"
            return spelt(counts.get(at, level.start), "decimal" if is_in_digits else level.style)

        return re.sub(r"%(\d)", number, own.pattern).strip(), depth
