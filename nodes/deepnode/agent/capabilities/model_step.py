"""Innermost: words the request for the model that will get it, sends it, and never accepts a blank answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from deepnode.agent.answer_text import answer_of
from deepnode.agent.calls import ModelChoice
from deepnode.agent.capabilities.base import Capability, Middleware, ModelHandler
from deepnode.agent.execution import Lane, current_lane
from deepnode.agent.history import aside, without_media, without_tools
from deepnode.agent.images import has_images, with_images
from deepnode.agent.replies import WRITTEN_BY, tidy_reply
from deepnode.providers.failures import read_failure
from deepnode.providers.model import Model
from deepnode.spec.events import Notice, Token

_NUDGE = "Your last reply was empty. Give your answer now."
_NO_ANSWER = "The model gave no answer, even when asked again."
_RAISE_THE_LIMIT = "It ran out of tokens: raise the model's 'max_tokens', or lower 'thinking'."
_OUT_OF_TOKENS = {"length", "max_tokens"}
_FILTERED = {"content_filter", "refusal", "safety", "prohibited_content", "recitation", "blocklist"}
_TAKE_MEDIA_FROM_TOOLS = ("anthropic-chat", "chat-google-generative-ai")


class ModelStep(Middleware):
    def __init__(self, models: ModelChoice) -> None:
        self._models = models

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        lane = current_lane.get()

        async def ask(messages: list[AnyMessage]) -> AIMessage:
            async def send(model: Model) -> AIMessage:
                response = await _send_with_images(lane, request, model, messages, handler)
                reply = response.result[0]
                assert isinstance(reply, AIMessage)
                return tidy_reply(reply, model, messages)

            return await self._models.call(lane, "step", send)

        reply = await ask(request.messages)
        if _is_blank(reply) and not _refusal(reply):
            reply = await ask(_nudged(request.messages))
        ran_out = bool(_endings(reply) & _OUT_OF_TOKENS)
        if _is_blank(reply):
            reply.content = _refusal(reply) or f"{_NO_ANSWER} {_RAISE_THE_LIMIT if ran_out else ''}".strip()
            lane.emit(Token, text=reply.content)
        elif ran_out and not reply.tool_calls:
            warning = f"The answer of '{lane.agent}' is incomplete. {_RAISE_THE_LIMIT}"
            await lane.execution.journal.note("warning", warning, True)
            lane.emit(Notice, kind="warning", text=warning)
        return ModelResponse(result=[reply])


def _endings(reply: AIMessage) -> set[str]:
    return {str(reply.response_metadata.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason")}


def _refusal(reply: AIMessage) -> str:
    if said := reply.additional_kwargs.get("refusal"):
        return f"The model declined: {said}"
    filters = _endings(reply) & _FILTERED
    return f"The provider withheld the answer ({filters.pop()})." if filters else ""


def _is_blank(reply: AIMessage) -> bool:
    return not reply.tool_calls and not answer_of(reply)


def _nudged(messages: list[AnyMessage]) -> list[AnyMessage]:
    *earlier, last = messages
    if isinstance(last, HumanMessage) and isinstance(last.content, str):
        return [*earlier, last.model_copy(update={"content": f"{last.content}\n\n{_NUDGE}"})]
    return [*messages, aside(_NUDGE)]


async def _send_with_images(
    lane: Lane, request: ModelRequest[Any], model: Model, messages: Sequence[AnyMessage], handler: ModelHandler
) -> ModelResponse[Any]:
    async def attempt(seeing: Model) -> ModelResponse[Any]:
        shown = await asyncio.to_thread(with_images, messages, lane.execution.workspace, seeing)
        return await _send(model, _worded(lane, request, model, shown), handler)

    if not has_images(messages):
        return await _send(model, _worded(lane, request, model, messages), handler)
    try:
        return await attempt(model)
    except Exception as error:
        failure = read_failure(model.name, error)
        if failure.status not in (400, 404, 415, 422, 500) or failure.kind == "overflow":
            raise
        # It may take no images, or not this one. Either way the turn can go on without.
        response = await attempt(replace(model, quirks={*model.quirks, "no_images"}))
        lane.emit(Notice, kind="warning", text=f"{failure} The request was sent again without its images.")
        return response


def _worded(lane: Lane, request: ModelRequest[Any], model: Model, history: Sequence[AnyMessage]) -> ModelRequest[Any]:
    prompt = lane.execution.prompts.get(lane.subagent or "", "")
    messages = [_portable(message, model) for message in (history if request.tools else without_tools(history))]
    if len(messages) > 1 and messages[0].response_metadata.get("summary") and isinstance(messages[1], HumanMessage):
        # Some chat templates refuse two user messages in a row.
        messages.insert(1, AIMessage("Understood."))
    first = next((index for index, message in enumerate(messages) if isinstance(message, HumanMessage)), None)
    if prompt and lane.execution.config.system_prompt_fallback and first is not None:
        content = messages[first].content
        headed = f"{prompt}\n\n{content}" if isinstance(content, str) else [{"type": "text", "text": prompt}, *content]
        messages[first] = messages[first].model_copy(update={"content": headed})
    system = "\n\n".join(filter(None, [prompt, request.system_prompt]))
    return request.override(
        model=model.chat, messages=messages, system_message=SystemMessage(system) if system else None
    )


def _portable(message: AnyMessage, model: Model) -> AnyMessage:
    """A provider's own replies go back unchanged, signatures and all. Another's are reduced to text and calls."""
    if isinstance(message, ToolMessage) and model.chat._llm_type not in _TAKE_MEDIA_FROM_TOOLS:
        return without_media(message)
    if not isinstance(message, AIMessage):
        return message
    if message.response_metadata.get(WRITTEN_BY, model.chat._llm_type) == model.chat._llm_type:
        return message
    return AIMessage(answer_of(message), id=message.id, tool_calls=message.tool_calls)


async def _send(model: Model, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
    if model.chat._llm_type != "anthropic-chat":
        return await handler(request)
    # Anthropic caches a prompt only when asked to.
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    caching = AnthropicPromptCachingMiddleware(unsupported_model_behavior="ignore")
    response = await caching.awrap_model_call(request, handler)
    assert isinstance(response, ModelResponse)
    return response


def model_step(models: ModelChoice) -> Capability:
    return Capability(middleware=ModelStep(models))
