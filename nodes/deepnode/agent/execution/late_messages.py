"""Messages that reach an execution after it has begun. The journal has them before the model does."""

import asyncio
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from deepnode.agent.execution.context import Execution, Scope
from deepnode.agent.execution.exposure import exposure_to_files, given_after
from deepnode.agent.execution.input import ExecutionInput, store_input
from deepnode.agent.execution.journal import Kind
from deepnode.agent.execution.voice import with_transcripts
from deepnode.agent.files.workspace import Workspace
from deepnode.agent.messages.imitations import BETWEEN_USER_MESSAGES
from deepnode.plumbing.content import Files
from deepnode.spec.control import Control, LateMessage
from deepnode.spec.events import MessageJoined
from deepnode.spec.exposure import Exposure


class _Entry(TypedDict):
    place: int
    content: Any
    marks: dict[str, Any]


_JOINED = Kind[_Entry]("late_message")


def _store(
    late: LateMessage, history: Sequence[AnyMessage], workspace: Workspace, window: int
) -> tuple[AnyMessage, Exposure]:
    """Blocking."""
    said = Exposure(seen_urls=given_after(history, late.text))
    given = ExecutionInput([HumanMessage(late.text, id=late.id)], Files(late.files), {}, "", is_record=late.is_record)
    exposure = Exposure.joined([late.exposure, exposure_to_files(given.attachments), said])
    return store_input(given, [], workspace, window)[0], exposure


async def as_stored(execution: Execution, late: LateMessage) -> AnyMessage:
    message, exposure = await asyncio.to_thread(_store, late, execution.history, execution.workspace, execution.window)
    execution.exposure.note(late.id, exposure)
    return message


async def as_heard(execution: Execution, late: LateMessage) -> AnyMessage:
    """With its attachments stored, and transcribed if they are audio."""
    return (await with_transcripts([await as_stored(execution, late)]))[0]


async def note_late(execution: Execution, messages: Sequence[LateMessage]) -> None:
    for late in messages:
        if not late.answers and late.id not in execution.journal[_JOINED]:
            message, place = await as_stored(execution, late), len(execution.journal[_JOINED])
            if not late.is_record:
                Scope(execution).emit(MessageJoined, id=late.id, text=late.text)
            entry = _Entry(place=place, content=message.content, marks=message.response_metadata)
            await execution.journal.note(_JOINED, late.id, entry)


def _unheard_records(control: Control, *known: Sequence[AnyMessage]) -> list[LateMessage]:
    records = control.staff.records if control.staff else ()
    return [each for each in records if not any(message.id == each.id for message in chain(*known))]


def store_records(
    control: Control, history: Sequence[AnyMessage], workspace: Workspace, window: int
) -> tuple[list[AnyMessage], list[Exposure]]:
    """Blocking. What goes ahead of a new turn, if a person has had the conversation since the last."""
    messages: list[AnyMessage] = []
    exposures = []
    for record in _unheard_records(control, history):
        message, exposure = _store(record, history, workspace, window)
        messages += [message, AIMessage(BETWEEN_USER_MESSAGES, id=f"{record.id}-heard")]
        exposures.append(exposure)
    return messages, exposures


async def note_records(execution: Execution, turn: Sequence[AnyMessage]) -> None:
    """For a turn that began before a person had the conversation."""
    await note_late(execution, _unheard_records(execution.control, execution.history, turn))


def not_yet_in(execution: Execution, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    entries = sorted(execution.journal[_JOINED].items(), key=lambda pair: pair[1]["place"])
    known = {message.id for message in messages} if entries else set()
    return [
        HumanMessage(entry["content"], id=key, response_metadata=entry["marks"])
        for key, entry in entries
        if key not in known
    ]
