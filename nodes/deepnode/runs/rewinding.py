"""Takes turns back out of the agents' memory, for the run that replaces them. Their files stay."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from deepnode.runs.node_results import SavedResult
from deepnode.spec.steps import StepResult
from deepnode.storage.conversations import History
from deepnode.storage.storage import Storage

_REPLACED = "(A message that the user has since replaced.)"


async def rewind(storage: Storage, results: Mapping[str, SavedResult]) -> None:
    """One turn. That of a run which it had passed may follow it. Doing it again changes nothing."""
    for saved in results.values():
        if thread_id := saved.result.thread_id:
            with await storage.lock(f"turn:{thread_id}"):
                await storage.call(_rewind_thread, storage, thread_id, saved.result)


async def rewind_to_start(storage: Storage, conversation_id: str) -> None:
    for thread_id in await storage.call(storage.conversations.thread_ids, conversation_id):
        with await storage.lock(f"turn:{thread_id}"):
            await storage.call(_empty_thread, storage, thread_id)


def _empty_thread(storage: Storage, thread_id: str) -> None:
    """Its files stay, and so does the record of the outside text in them."""
    history = storage.conversations.load(thread_id)
    if any(message.response_metadata.get("summary") for message in history.messages):
        storage.conversations.recall.forget_thread(thread_id)  # A summary does not say which turns it replaced.
    else:
        storage.conversations.recall.forget_turns(thread_id, [message.id for message in history.messages])
    storage.conversations.save(thread_id, History([], "", history.exposure))


def _rewind_thread(storage: Storage, thread_id: str, turn: StepResult) -> None:
    history = storage.conversations.load(thread_id)
    storage.conversations.recall.forget_turns(thread_id, [message.id for message in turn.messages[-1:]])
    ids = [message.id for message in history.messages]
    if turn.messages and history.saved_by and turn.messages[-1].id in ids:
        end = ids.index(turn.messages[-1].id) + 1
        messages = [*_before(turn.messages, history.messages[:end]), *_what_stays_of(turn), *history.messages[end:]]
        storage.conversations.save(thread_id, replace(history, messages=messages))


def _before(added: Sequence[AnyMessage], messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Without what the turn added, and without the message that began it. A summary may have taken that one's place."""
    ids = {message.id for message in added}
    earlier = [message for message in messages if message.id not in ids]
    is_asked = earlier and isinstance(earlier[-1], HumanMessage) and not earlier[-1].response_metadata.get("summary")
    return earlier[:-1] if is_asked else earlier


def _what_stays_of(turn: StepResult) -> list[AnyMessage]:
    """A note, so that the agent does not repeat an effect unawares.

    Arguments and results may quote the replaced message, so only those of actions, which have been sent, are kept.
    """
    tools = [call["name"] for message in turn.messages if isinstance(message, AIMessage) for call in message.tool_calls]
    if not tools:
        return []
    lines = [
        f"(The user discarded my answer. I had called {', '.join(dict.fromkeys(tools))}, which has not been undone.)",
        *(
            f"Action: {action.tool} {json.dumps(action.args, ensure_ascii=False)}. Outcome: {action.outcome}."
            for action in turn.actions
        ),
    ]
    answer_id = turn.messages[-1].id
    return [
        HumanMessage(_REPLACED, id=f"{answer_id}-replaced"),
        AIMessage("\n".join(lines), id=f"{answer_id}-discarded"),
    ]
