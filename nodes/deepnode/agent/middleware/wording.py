"""Words a request for the model that will get it: the prompt, its copy, and a history that this provider takes."""

import hashlib
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from deepnode.agent.execution.context import Scope
from deepnode.agent.messages.history import WRITTEN_BY, without_media, without_tools
from deepnode.agent.messages.imitations import BETWEEN_USER_MESSAGES, PROMPT_COPY, without_imitation
from deepnode.agent.messages.prefaces import with_preface
from deepnode.agent.messages.think_tags import answer_of
from deepnode.providers.model import Model

_READ_BY_GUEST = "The user reads all that you write, also before a tool call. Write nothing that is not for them."


def _prompt_copy(scope: Scope) -> str:
    """What `system_prompt_fallback` sends as a user message of its own, ahead of the first one."""
    is_wanted = scope.prompt and scope.execution.config.system_prompt_fallback
    return f"<instructions>\n{scope.prompt}\n</instructions>" if is_wanted else ""


def worded(scope: Scope, request: ModelRequest[Any], model: Model, history: Sequence[AnyMessage]) -> ModelRequest[Any]:
    messages = _portable(history if request.tools else without_tools(history), model)
    if len(messages) > 1 and messages[0].response_metadata.get("summary") and isinstance(messages[1], HumanMessage):
        messages.insert(1, AIMessage(BETWEEN_USER_MESSAGES))
    first = next((index for index, message in enumerate(messages) if isinstance(message, HumanMessage)), None)
    if (copy := _prompt_copy(scope)) and first is not None:
        messages = [without_imitation(each, PROMPT_COPY) for each in messages]
        messages[first:first] = [HumanMessage(copy), AIMessage(BETWEEN_USER_MESSAGES)]
    is_read_by_guest = scope.execution.control.run.is_for_guest and not scope.subagent
    system = "\n\n".join(
        filter(None, [scope.prompt, request.system_prompt, _READ_BY_GUEST if is_read_by_guest else ""])
    )
    return request.override(
        model=model.chat, messages=messages, system_message=SystemMessage(system) if system else None
    )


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
        messages.append(with_preface(message))
    return messages


def _neutral_id(seed: str) -> str:
    """Nine letters and digits: the one form of a call's id that every provider takes."""
    return hashlib.sha256(seed.encode()).hexdigest()[:9]
