"""The numbers of a DOCX's clauses and lists. The file holds only the rules, and people cite the numbers."""

import re
from collections import defaultdict

from deepnode.documents.office.package import Element, attribute

_ROMAN = dict(
    zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1), "m cm d cd c xc l xl x ix v iv i".split(), strict=True)  # noqa: SIM905
)
_LARGEST_SPELT = 3999


def _spelt(number: int, style: str) -> str:
    if not style.endswith(("Letter", "Roman")) or not 0 < number <= _LARGEST_SPELT:
        return f"{number:02}" if style == "decimalZero" else str(number)
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        text = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text


class Numbering:
    def __init__(self, rules: Element | None) -> None:
        def by(name: str, tag: str) -> dict[str, Element]:
            return {} if rules is None else {attribute(each, name): each for each in rules.iterfind(f"{{*}}{tag}")}

        self._lists, self._designs = by("numId", "num"), by("abstractNumId", "abstractNum")
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._levels: dict[str, dict[int, Element]] = {}
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, depth: int) -> str:
        listed = self._lists.get(list_id)
        design_id = "" if listed is None else attribute(listed.find("{*}abstractNumId"))
        if listed is None or design_id not in self._designs:
            return ""
        if list_id not in self._levels:
            rules = [*self._designs[design_id].iter("{*}lvl"), *listed.iter("{*}lvl")]
            self._levels[list_id] = {int(attribute(each, "ilvl") or 0): each for each in rules}
        levels = self._levels[list_id]

        def rule(level: int, name: str) -> str:
            return attribute(levels[level].find(f"{{*}}{name}")) if level in levels else ""

        def count(level: int) -> int:
            return counts.setdefault(level, int(rule(level, "start") or 1))

        def spelt(found: re.Match[str]) -> str:
            return _spelt(count(level := int(found[1]) - 1), rule(level, "numFmt"))

        # Lists of one design count on from each other, unless one says that it starts again.
        counts = self._counts[design_id]
        counts[depth] = counts[depth] + 1 if depth in counts else count(depth)
        for restart in listed.iter("{*}startOverride") if (list_id, depth) not in self._begun else ():
            if attribute(restart.getparent(), "ilvl") == str(depth):
                counts[depth] = int(attribute(restart) or 1)
        self._begun.add((list_id, depth))
        for deeper in [level for level in counts if level > depth]:
            del counts[deeper]
        return "-" if rule(depth, "numFmt") == "bullet" else re.sub(r"%(\d)", spelt, rule(depth, "lvlText"))
