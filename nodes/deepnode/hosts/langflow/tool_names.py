"""Langflow shows a tool's name in capitals, or with spaces, so a setting may give it in that form."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

_LISTS = ("require_approval", "lead_tools", "lookup_tools")


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def with_real_names(config: Mapping[str, Any], connected: Sequence[str]) -> dict[str, Any]:
    def meant_by(name: str) -> list[str]:
        if any(each == name or fnmatchcase(each, name) for each in connected):
            return [name]
        if alike := [each for each in connected if _plain(each) == _plain(name)]:
            return alike
        return [_plain(name) if name.isupper() or name.istitle() else name]  # A built-in tool, or a pattern.

    def listed(names: Sequence[str] | None) -> Sequence[str] | None:
        return names and [each for name in names for each in meant_by(name)]

    rules = config["tool_rules"] or ()
    return {
        **config,
        **{setting: listed(config[setting]) for setting in _LISTS},
        "subagents": [row | {"tools": listed(row["tools"])} for row in config["subagents"] or ()],
        "tool_rules": [row | {"tool": name} for row in rules for name in meant_by(str(row["tool"] or "").strip())],
    }
