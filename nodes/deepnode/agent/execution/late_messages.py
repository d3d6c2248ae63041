"""Messages that reach an execution after it has begun. The journal has them before the model does."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage

from deepnode.agent.execution.context import Execution, Scope
from deepnode.agent.execution.exposure import exposure_to_files, given_after
from deepnode.agent.execution.input import ExecutionInput, store_input
from deepnode.agent.execution.journal import Kind
from deepnode.agent.execution.voice import with_transcripts
from deepnode.plumbing.content import Files
from deepnode.spec.control import LateMessage
from deepnode.spec.events import MessageJoined
from deepnode.spec.exposure import Exposure


class _Entry(TypedDict):
    place: int
    content: Any
    marks: dict[str, Any]


_JOINED = Kind[_Entry]("late_message")


async def as_stored(execution: Execution, late: LateMessage) -> AnyMessage:
    said = Exposure(seen_urls=given_after(execution.history, late.text))
    given = ExecutionInput([HumanMessage(late.text, id=late.id)], Files(late.files), {}, "")
    attached = await asyncio.to_thread(exposure_to_files, given.attachments)
    execution.exposure.note(late.id, Exposure.joined([late.exposure, attached, said]))
    return (await asyncio.to_thread(store_input, given, [], execution.workspace, execution.window))[0]


async def as_heard(execution: Execution, late: LateMessage) -> AnyMessage:
    """With its attachments stored, and transcribed if they are audio."""
    return (await with_transcripts([await as_stored(execution, late)]))[0]


async def note_late(execution: Execution, messages: Sequence[LateMessage]) -> None:
    for late in messages:
        if not late.answers and late.id not in execution.journal[_JOINED]:
            message, place = await as_stored(execution, late), len(execution.journal[_JOINED])
            Scope(execution).emit(MessageJoined, id=late.id, text=late.text)
            entry = _Entry(place=place, content=message.content, marks=message.response_metadata)
            await execution.journal.note(_JOINED, late.id, entry)


def not_yet_in(execution: Execution, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    entries = sorted(execution.journal[_JOINED].items(), key=lambda pair: pair[1]["place"])
    known = {message.id for message in messages} if entries else set()
    return [
        HumanMessage(entry["content"], id=key, response_metadata=entry["marks"])
        for key, entry in entries
        if key not in known
    ]
