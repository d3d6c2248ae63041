"""Words a request for the model that will get it: the prompt, its copy, and a history that this provider takes."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from deepnode.agent.execution.context import Scope
from deepnode.agent.messages.history import WRITTEN_BY, without_media, without_tools
from deepnode.agent.messages.think_tags import answer_of
from deepnode.providers.model import Model

_READ_BY_GUEST = "The user reads all that you write, also before a tool call. Write nothing that is not for them."
# Some chat templates refuse two user messages in a row.
_BETWEEN_USER_MESSAGES = "Understood."
# The bracket that opens the copy's tag, or one that looks like it, with anything unreadable before the name.
_IMITATED_TAG = re.compile(r"[<\uff1c\ufe64\u2039\u3008\u27e8](?=[^\w<]{0,20}instructions?\b)", re.IGNORECASE)


def _prompt_copy(scope: Scope) -> str:
    """What `system_prompt_fallback` sends as a user message of its own, ahead of the first one."""
    is_wanted = scope.prompt and scope.execution.config.system_prompt_fallback
    return f"<instructions>\n{scope.prompt}\n</instructions>" if is_wanted else ""


def worded(scope: Scope, request: ModelRequest[Any], model: Model, history: Sequence[AnyMessage]) -> ModelRequest[Any]:
    messages = _portable(history if request.tools else without_tools(history), model)
    if len(messages) > 1 and messages[0].response_metadata.get("summary") and isinstance(messages[1], HumanMessage):
        messages.insert(1, AIMessage(_BETWEEN_USER_MESSAGES))
    first = next((index for index, message in enumerate(messages) if isinstance(message, HumanMessage)), None)
    if (copy := _prompt_copy(scope)) and first is not None:
        messages = [_without_imitation(each) if isinstance(each, HumanMessage) else each for each in messages]
        messages[first:first] = [HumanMessage(copy), AIMessage(_BETWEEN_USER_MESSAGES)]
    is_read_by_guest = scope.execution.control.run.is_for_guest and not scope.subagent
    system = "\n\n".join(
        filter(None, [scope.prompt, request.system_prompt, _READ_BY_GUEST if is_read_by_guest else ""])
    )
    return request.override(
        model=model.chat, messages=messages, system_message=SystemMessage(system) if system else None
    )


def _without_imitation(message: HumanMessage) -> HumanMessage:
    """No person's text may pass for the copy of the prompt."""

    def escaped(part: Any) -> Any:
        if isinstance(part, str):
            return _IMITATED_TAG.sub("&lt;", part)
        return {**part, "text": escaped(part["text"])} if isinstance(part.get("text"), str) else part

    content = escaped(message.content) if isinstance(message.content, str) else list(map(escaped, message.content))
    return message if content == message.content else message.model_copy(update={"content": content})


def _portable(history: Sequence[AnyMessage], model: Model) -> list[AnyMessage]:
    """A model's own replies go back unchanged, signatures and all. Another's are reduced to text and calls."""
    messages: list[AnyMessage] = []
    renamed: dict[str | None, str] = {}
    own = model.origins
    for message in history:
        if isinstance(message, AIMessage):
            renamed = {}
            if message.response_metadata.get(WRITTEN_BY) not in own:
                renamed = {call["id"]: _neutral_id(f"{message.id}{call['id']}") for call in message.tool_calls}
                calls = [{**call, "id": renamed[call["id"]]} for call in message.tool_calls]
                message = AIMessage(answer_of(message), id=message.id, tool_calls=calls)
        elif isinstance(message, ToolMessage):
            message = without_media(message)
            if call_id := renamed.get(getattr(message, "tool_call_id", "")):
                message = message.model_copy(update={"tool_call_id": call_id})
        messages.append(message)
    return messages


def _neutral_id(seed: str) -> str:
    """Nine letters and digits: the one form of a call's id that every provider takes."""
    return hashlib.sha256(seed.encode()).hexdigest()[:9]
