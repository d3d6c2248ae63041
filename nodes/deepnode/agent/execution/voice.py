"""`transcription_model`: what is said in a message's audio attachments joins its text."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.input import with_note
from deepnode.agent.execution.journal import Kind
from deepnode.documents.audio import audio_extension
from deepnode.plumbing.text import well_formed
from deepnode.providers.failures import ProviderError
from deepnode.providers.model import Model
from deepnode.providers.transcription import transcribe

_TRANSCRIPTS = Kind[str]("transcript")


async def with_transcripts(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    *earlier, last = messages
    scope = current_scope.get()
    for path in last.response_metadata.get("attachments", ()):
        if (model := scope.execution.transcriber) and (note := await _transcript(scope, path, model)):
            last = with_note(last, note)
    return [*earlier, last]


async def _transcript(scope: Scope, path: str, model: Model) -> str:
    """It is noted, so that it is not paid for again after a crash."""
    journal, content = scope.execution.journal, await asyncio.to_thread(scope.execution.workspace.find, path)
    if known := journal.get(_TRANSCRIPTS, path):
        return known
    if not (extension := audio_extension(await asyncio.to_thread(content.start), path)):
        return ""
    try:
        said = await transcribe(model, await asyncio.to_thread(content.read), extension)
    except ProviderError as error:
        await scope.warn(f"Cannot transcribe '{path}'. {error}")
        return f"{path} could not be transcribed. Say so, and ask for the message as text."
    note = f"Transcript of {path}:\n{well_formed(said)}" if said else f"No speech was heard in {path}."
    await journal.note(_TRANSCRIPTS, path, note)
    return note
