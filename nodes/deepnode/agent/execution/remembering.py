"""What the agents keep for later without asking. The person is shown all of it."""

from langchain_core.messages import ToolCall

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import Journal, Kind
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.spec.steps import Remembered

_REMEMBERED = Kind[dict[str, str]]("remembered")


def _note(scope: Scope, key: str, kind: str, text: str) -> None:
    shown = scope.execution.safe_to_show(redact(well_formed(" ".join(text.split()))))
    scope.execution.journal.note_outcome(_REMEMBERED, key, {"kind": kind, "text": shown})


def note_memory(scope: Scope, written: str, path: str = "") -> None:
    known = {line.strip() for text in scope.execution.memories.values() for line in text.splitlines()}
    new_lines = (line for line in map(str.strip, written.splitlines()) if line and line not in known)
    _note(scope, scope.tool_use.key + path, "memory", " ".join(new_lines))


def note_remembered(scope: Scope, call: ToolCall, reminder_argument: str) -> None:
    arguments = call["args"]
    if reminder_argument:
        _note(scope, scope.tool_use.key, "reminder", str(arguments.get(reminder_argument) or ""))
    else:
        note_memory(scope, str(arguments.get("content") or arguments.get("new_string") or ""))


def remembered_in(journal: Journal) -> list[Remembered]:
    return list(dict.fromkeys(map(Remembered.model_validate, journal[_REMEMBERED].values())))
