"""Innermost: sends the request, mends one that is refused, and never accepts a blank answer."""

from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.messages.history import ENDING, UNANSWERED, with_aside
from deepnode.agent.messages.images import has_images, unreadable_images, with_images
from deepnode.agent.messages.replies import tidy_reply
from deepnode.agent.messages.text_calls import with_text_calls
from deepnode.agent.messages.think_tags import answer_of
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler
from deepnode.agent.middleware.remedies import Remedies
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.agent.middleware.wording import worded
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.providers import endings
from deepnode.providers.failures import ProviderError
from deepnode.providers.model import Model
from deepnode.spec.events import Token, TokensDiscarded

_NO_ANSWER = "The model gave no answer, even when asked again."
_NUDGE = "Your last reply was empty. Give your answer now."
_CALL_AGAIN = "Your last tool call could not be read ({}) Make it again, with a tool's exact name and JSON arguments."
_RAISE_THE_LIMIT = "It ran out of tokens: raise the model's 'max_tokens', or lower 'thinking'."


class ModelCallMiddleware(Middleware):
    def __init__(self, models: ModelChoice) -> None:
        self._models = models

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope = current_scope.get()

        async def ask(messages: list[AnyMessage]) -> AIMessage:
            step = _Step(scope, request, handler, messages)
            return await self._models.call(scope, "step", step.send, step.mend)

        reply = await ask(request.messages)
        if _is_blank(reply) and not endings.refusal(reply):
            reply = await ask(with_aside(request.messages, _NUDGE))
        ran_out = endings.ran_out_of_tokens(reply)
        if _is_blank(reply):
            refusal = endings.refusal(reply)
            reply.content = refusal or _NO_ANSWER
            reply.additional_kwargs, reply.response_metadata[UNANSWERED] = {}, bool(refusal)
            reply.response_metadata[ENDING] = "no_answer"
            scope.emit(Token, text=reply.content)
            if ran_out:  # Not in the answer, which a later step may pass on to a guest.
                await scope.warn(f"'{scope.agent}' gave no answer. {_RAISE_THE_LIMIT}")
        elif ran_out:
            reply.response_metadata[ENDING] = "cut_short"
            what = f"A call of {reply.tool_calls[-1]['name']} by" if reply.tool_calls else "The answer of"
            await scope.warn(f"{what} '{scope.agent}' is incomplete. {_RAISE_THE_LIMIT}")
        elif refusal := endings.refusal(reply):
            reply.response_metadata[ENDING] = "cut_short"
            await scope.warn(f"The answer of '{scope.agent}' is incomplete. {refusal}")
        return ModelResponse(result=[reply])


def _is_blank(reply: AIMessage) -> bool:
    return not reply.tool_calls and not answer_of(reply)


class _Step:
    """One request, through all of its tries."""

    def __init__(
        self, scope: Scope, request: ModelRequest[Any], handler: ModelHandler, messages: list[AnyMessage]
    ) -> None:
        self._scope = scope
        self._request = request
        self._handler = handler
        self._messages = messages
        self._remedies: dict[Model, Remedies] = {}
        self._note = ""

    def mend(self, model: Model, failure: ProviderError) -> bool:
        if failure.kind == "bad_call":
            self._note = _CALL_AGAIN.format(failure.said)
        return self._remedies[model].find(failure)

    async def send(self, model: Model) -> AIMessage:
        remedies = self._remedies.setdefault(model, Remedies(self._messages))
        reply = await self._exchange(model, remedies)
        if _is_blank(reply) and (refusal := endings.refusal(reply)):
            # A filter judges the whole conversation, so an earlier message may be what it objects to.
            if remedies.find(ProviderError(model.name, "refused", refusal), ["unanswered"]):
                reply = await self._exchange(model, remedies)
            if _is_blank(reply):
                return reply
        await remedies.keep(self._scope, model)
        return reply

    async def _exchange(self, model: Model, remedies: Remedies) -> AIMessage:
        scope, messages = self._scope, remedies.applied()
        if has_images(messages):
            if not model.takes_images:
                await scope.warn(f"The model '{model.name}' takes no images, so they were left out.")
            for warning in await read_in_thread(unreadable_images, messages, scope.execution.workspace):
                await scope.warn(warning)
            can_see = model.sees_images and "images" not in remedies.left_out
            workspace, is_guest = scope.execution.workspace, scope.execution.control.run.is_for_guest
            messages = await read_in_thread(with_images, messages, workspace, can_see=can_see, is_guest=is_guest)
        request = worded(scope, self._request, model, with_aside(messages, self._note))
        reply = (await self._handler(await model.family.prepare(request))).result[0]
        assert isinstance(reply, AIMessage)
        if reason := endings.bad_call(reply) or endings.broke_off(reply):
            scope.emit(TokensDiscarded)
            raise ProviderError(
                model.name, "bad_call" if endings.bad_call(reply) else "cut", f"it ended with {reason}."
            )
        if written := with_text_calls(reply, [getattr(tool, "name", "") for tool in request.tools], messages):
            scope.emit(TokensDiscarded)
        return tidy_reply(written or reply, model, self._messages)


def model_call(models: ModelChoice) -> Capability:
    return Capability(middleware=ModelCallMiddleware(models))
