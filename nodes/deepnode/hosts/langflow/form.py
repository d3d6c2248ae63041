"""From the node's declaration to Langflow's inputs, and from their values back to settings."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lfx import io
from lfx.field_typing.range_spec import RangeSpec

from deepnode import DEEP_AGENT
from deepnode.hosts.limitations import SERVER_ONLY, unenforceable

_SCHEMA = DEEP_AGENT.declaration()["config"]
# A form cannot tell an empty list from one that is left out, which for tools means all.
_NO_ITEMS = "none"
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


@dataclass(frozen=True)
class Setting:
    """One property of the settings' JSON Schema."""

    name: str
    declared: Mapping[str, Any]

    @property
    def hint(self) -> Mapping[str, Any]:
        return dict(self.declared.get("x-hint", {}))

    @property
    def is_optional(self) -> bool:
        return {"type": "null"} in self.declared.get("anyOf", ())

    @property
    def shape(self) -> Mapping[str, Any]:
        return dict(self.declared["anyOf"][0] if self.is_optional else self.declared)

    @property
    def columns(self) -> list["Setting"]:
        """Empty unless it is a list of objects."""
        row = self.shape.get("items", {}).get("$ref")
        return _settings_of(_SCHEMA["$defs"][row.rpartition("/")[2]]) if row else []

    def is_shown(self, values: Mapping[str, Any]) -> bool:
        if self.name in SERVER_ONLY:  # An older flow may have a value that its owner has to take out.
            return any(unenforceable({self.name: self.read(values.get(self.name))}, "Langflow"))
        return all(values.get(name) == wanted for name, wanted in self.hint.get("show_when", {}).items())

    def help(self) -> str:
        notes = [self.declared.get("description", "")]
        notes += [f"`{value}`: {label}." for value, label in self.hint.get("labels", {}).items()]
        if self.is_optional and self.shape["type"] == "array":
            notes.append(f"Enter `{_NO_ITEMS}` for none.")
        if self.is_optional and self.shape["type"] in ("integer", "number"):
            notes.append("0 counts as empty.")
        return " ".join(notes)

    def as_input(self) -> Any:
        kind, default = self.shape["type"], self.declared.get("default")
        common = {
            "name": self.name,
            "display_name": self.declared["title"],
            "info": self.help(),
            "advanced": bool(self.hint.get("advanced") or self.hint.get("group")),
            "show": self.is_shown(_DEFAULTS),
            "real_time_refresh": self.name in _SWITCHES,
            # Langflow would drop the value of a hidden field, even when a tweak has turned its switch on.
            "override_skip": True,
        }
        if self.columns:
            columns = [column.as_column() for column in self.columns]
            return io.TableInput(**common, value=default, table_schema=columns, input_types=[])
        if "enum" in self.shape:
            return io.DropdownInput(**common, value=default or "", options=self.shape["enum"])
        match kind:
            case "boolean":
                return io.BoolInput(**common, value=default)
            case "integer":
                return io.IntInput(**common, value=default)
            case "number":
                return io.FloatInput(**common, value=default, range_spec=RangeSpec(min=0, max=sys.maxsize, step=0.01))
            case "array":
                return io.StrInput(**common, value=default or [], is_list=True)
            case "object":
                return io.NestedDictInput(**common, value=default or {})
        is_long = self.hint.get("widget") in ("template", "text")
        return (io.MultilineInput if is_long else io.StrInput)(**common, value=default)

    def as_column(self) -> dict[str, Any]:
        is_list = self.shape["type"] == "array"
        choices = self.shape.get("items", self.shape).get("enum")
        notes = [self.help(), choices and f"Values: {', '.join(choices)}.", is_list and "Separate several by commas."]
        return {
            "name": self.name,
            "display_name": self.declared["title"],
            "description": " ".join(filter(None, notes)),
            "type": "str",
            "default": "",
            "edit_mode": "popover" if self.hint.get("widget") in ("template", "text") else "inline",
        }

    def read(self, value: Any) -> Any:
        """The setting that a field's value means. None is the default; what is wrong is left for the node to name."""
        if self.columns and isinstance(value, list):
            rows = ({column.name: column.read(row.get(column.name)) for column in self.columns} for row in value)
            return [row for row in rows if any(row.values())]
        if self.shape["type"] == "array" and isinstance(value, str | list):
            listed = _COMMA_OUTSIDE_BRACES.split(value) if isinstance(value, str) else value
            items = [item for entry in listed if (item := str(entry).strip())]
            if self.is_optional and items == [_NO_ITEMS]:
                return []
            return items or None
        return value or None if self.is_optional else value


def _settings_of(schema: Mapping[str, Any]) -> list[Setting]:
    return [Setting(name, declared) for name, declared in schema["properties"].items()]


SETTINGS = _settings_of(_SCHEMA)
_DEFAULTS = {setting.name: setting.declared.get("default") for setting in SETTINGS}
_SWITCHES = {name for setting in SETTINGS for name in setting.hint.get("show_when", {})} | {
    "require_approval",
    "tool_rules",
    "memory_files",
    "filesystem_root_dir",
    "enable_questions",
    "permissions",
}


def read_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    return {setting.name: setting.read(values.get(setting.name)) for setting in SETTINGS}
