"""The settings that are edited: what may be typed into each, and what the stored file should then say."""

import json
from dataclasses import dataclass

from tests.support.servers import ROOT

DECLARED = {each["type"]: each for each in json.loads((ROOT / "schemas/node-types.json").read_text())}

WORDS = ("Be kind.", "ä ö", "1,000", "a: [b", "$& $1", "007", " padded ", "true")
NAMES = ("pay", "pay2", "payment", "p", "ship", "ship fast", "other", "otherwise2", "2025", "7")
PATHS = ("2025", "2025-plan.md", "7", "/a.md", "/a.md.bak", "/b.md", "/notes/é.md")
NUMBERS = ("1", "15", "250", "1000", "50000", "1,000", "50.000", "12x")
LINES = ("/a/**", "/a/**\n/b/**", "/secret/[", "1\n2")
JSON = ('["Hi"]', '["One", "Two"]', '["Hi", ', '[{"text": "a"')


@dataclass(frozen=True)
class Setting:
    key: str
    title: str
    kind: str
    choices: tuple = ()
    default: object = ""
    """As the screen shows it."""
    parts: tuple = ()
    """For a setting that has rows, the settings of each. The first one names the row."""

    @property
    def is_ordered(self):
        return self.kind == "list"


def unfinished(typed):
    return {"$unfinished": typed}


def stored_form(setting, shown):
    """Of a value that has no rows."""
    if setting.kind == "number":
        return int(shown) if shown.isdigit() else unfinished(shown)
    if setting.kind == "lines":
        return shown.split("\n")
    if setting.kind == "json":
        try:
            return json.loads(shown)
        except ValueError:
            return unfinished(shown)
    return shown


def _settings(node_type, model=None, /, **kinds):
    """Titles and defaults come from the declarations. Each of `kinds` is a kind, with its choices or its parts."""
    schema = DECLARED[node_type]["config"]
    fields = (schema["$defs"][model] if model else schema)["properties"]
    made = []
    for key, (kind, more) in kinds.items():
        default = fields[key].get("default")
        if kind in ("list", "files", "table"):
            made.append(Setting(key, fields[key]["title"], kind, parts=more))
        else:
            shown = default if kind == "switch" else str(default or "")
            made.append(Setting(key, fields[key]["title"], kind, more, shown))
    return tuple(made)


def _agent(model=None, /, **kinds):
    return _settings("deep_agent", model, **kinds)


SWITCH, PROMPT, NUMBER = ("switch", (True, False)), ("prompt", WORDS), ("number", NUMBERS)
SUBAGENT = _agent("SubagentConfig", name=("text", NAMES), description=("text", WORDS), system_prompt=PROMPT)
PERMISSION = _agent("PermissionRule", paths=("lines", LINES + PATHS))
TOOL_RULE = _agent("ToolRule", tool=("tool", NAMES), per_day=NUMBER)
SWITCH_RULE = _settings("switch", "Rule", port=("text", NAMES), value=PROMPT, operand=("text", WORDS))
FILE = (Setting("path", "Path", "text", PATHS), Setting("text", "Text", "text", WORDS))
HEADER = (Setting("name", "Name", "text", NAMES), Setting("value", "Value", "text", WORDS))

SETTINGS = {
    "deep_agent": _agent(
        system_prompt=PROMPT,
        enable_todos=SWITCH,
        max_model_calls=NUMBER,
        max_total_tokens=NUMBER,
        memory_files=("lines", LINES),
        subagents=("list", SUBAGENT),
        permissions=("list", PERMISSION),
        tool_rules=("list", TOOL_RULE),
        initial_files=("files", FILE),
    ),
    "switch": _settings("switch", rules=("list", SWITCH_RULE)),
    "reply": _settings("reply", text=PROMPT),
    "scripted_model": _settings("scripted_model", script=("json", JSON)),
    "http_request": _settings("http_request", description=("text", WORDS), headers=("table", HEADER)),
    "trigger_chat": (),
}
