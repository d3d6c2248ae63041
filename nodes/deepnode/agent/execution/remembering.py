"""What the agents keep for later. The person is shown all of it."""

import asyncio
from contextlib import suppress

from langchain_core.messages import ToolCall

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import Journal, Kind
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.spec.steps import Remembered

_REMEMBERED = Kind[dict[str, str]]("remembered")
_LINES = Kind[list[str]]("remembered_lines")


def _note(scope: Scope, key: str, kind: str, text: str) -> None:
    shown = scope.execution.safe_to_show(redact(well_formed(" ".join(text.split()))))
    scope.execution.journal.note_outcome(_REMEMBERED, key, {"kind": kind, "text": shown})


async def note_memory(scope: Scope, path: str) -> None:
    """The file's own new lines are shown, since a call's arguments can say otherwise."""
    execution, written = scope.execution, ""
    with suppress(OSError):  # It was deleted.
        content = await asyncio.to_thread(lambda: execution.workspace.read(execution.workspace.resolve(path)))
        written = content.decode(errors="replace")
    known = {line.strip() for text in execution.memories.values() for line in text.splitlines()}
    known.update(line for entry in execution.journal[_LINES].values() for line in entry)
    new_lines = [line for line in map(str.strip, written.splitlines()) if line and line not in known]
    execution.journal.note_outcome(_LINES, scope.tool_use.key + path, new_lines)
    _note(scope, scope.tool_use.key + path, "memory", " ".join(new_lines))


async def note_remembered(scope: Scope, call: ToolCall, declared: tuple[str, str] | None) -> None:
    arguments = call["args"]
    if declared:
        kind, argument = declared
        _note(scope, scope.tool_use.key, kind, str(arguments.get(argument) or ""))
    else:
        await note_memory(scope, str(arguments["file_path"]))


def remembered_in(journal: Journal) -> list[Remembered]:
    return list(dict.fromkeys(map(Remembered.model_validate, journal[_REMEMBERED].values())))
