"""Takes a turn back out of the agents' memory, for the run that replaces it."""

from collections.abc import Mapping, Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from deepnode.runs.node_results import SavedResult
from deepnode.storage.storage import Storage

_DISCARDED = "(The user discarded my answer here, and asks again. What my tool calls above did has not been undone.)"


async def rewind(storage: Storage, results: Mapping[str, SavedResult]) -> None:
    """Doing it again changes nothing, and neither does doing it after a later turn."""
    for saved in results.values():
        if thread_id := saved.result.thread_id:
            with await storage.lock(f"turn:{thread_id}"):
                await storage.call(_rewind_thread, storage, thread_id, saved.result.messages)


def _rewind_thread(storage: Storage, thread_id: str, added: Sequence[AnyMessage]) -> None:
    history = storage.conversations.load(thread_id)
    if added and history.saved_by and history.messages and history.messages[-1].id == added[-1].id:
        storage.conversations.save(thread_id, _without_turn(history.messages, added), history.saved_by)


def _without_turn(messages: Sequence[AnyMessage], added: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A turn that called tools stays, without its answer, so that the agent does not repeat their effects unawares."""
    *earlier, answer = messages
    asked = earlier[-1] if earlier else None
    is_whole = isinstance(asked, HumanMessage) and not asked.response_metadata.get("summary")
    if is_whole and not any(isinstance(message, ToolMessage) for message in added):
        return earlier[:-1]
    return [*earlier, AIMessage(_DISCARDED, id=f"{answer.id}-discarded")]
