"""Near a limit, an agent is told that its next call is its last, so that it answers from what it has.

The notice ends the newest message, and stays there. So later requests still start with the bytes of this one.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.headroom import (
    REACHED,
    Size,
    is_nearly_out_of_time,
    note_reached,
    room_for,
    spare_room,
    time_limit,
)
from deepnode.agent.execution.journal import Journal, Kind
from deepnode.agent.execution.limits import KeptForAnswer, check_limits
from deepnode.agent.messages.history import message_tokens
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler
from deepnode.agent.middleware.retries import ModelChoice

_NOTICES = Kind[str]("last_call")
"""By the id of the message that a notice ends, or of the reply whose results it ends."""
_NOTICE = (
    "[The limit on work for this message is reached, so this is your last reply to it. Call no tool. "
    "Answer now from what you have, and say what is left undone.]"
)


def _with_ending(message: AnyMessage, text: str) -> AnyMessage:
    old = message.content
    content = f"{old}\n\n{text}" if isinstance(old, str) else [*old, {"type": "text", "text": text}]
    return message.model_copy(update={"content": content})


def with_notices(journal: Journal, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The messages as the model was given them."""
    notices, result = journal[_NOTICES], list(messages)
    for place, message in enumerate(messages if notices else ()):
        if notice := notices.get(str(message.id)):
            results = takewhile(lambda later: isinstance(later, ToolMessage), messages[place + 1 :])
            last = place + len(list(results))
            result[last] = _with_ending(result[last], notice)
    return result


class LastCall(Middleware):
    def __init__(self, models: ModelChoice) -> None:
        self._models = models

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope, messages = current_scope.get(), request.messages
        execution = scope.execution
        check_limits(execution)
        added = self._added(scope, messages)
        if scope.id and (room := room_for(scope, added)).calls < 2:
            note_reached(scope, room.reason)
            raise KeptForAnswer(room.reason)
        has_worked = isinstance(request.state["messages"][-1], ToolMessage)
        if has_worked and (reason := _why_last(scope, added)):
            newest = str(next(each.id for each in reversed(messages) if not isinstance(each, ToolMessage)))
            has_had_its_last = (
                execution.journal.get(REACHED, scope.id or "") and newest not in execution.journal[_NOTICES]
            )
            if scope.id and has_had_its_last:
                raise KeptForAnswer(reason)
            note_reached(scope, reason)
            execution.journal.note_outcome(_NOTICES, newest, _NOTICE)
        if scope.id:
            execution.calls_promised.add(scope.id)
        try:
            return await handler(request.override(messages=with_notices(execution.journal, messages)))
        finally:
            execution.calls_promised.discard(scope.id)

    def _added(self, scope: Scope, messages: Sequence[AnyMessage]) -> Size:
        config = scope.execution.config
        if config.max_total_tokens is None and config.max_cost_usd is None:
            return Size()
        tokens = sum(map(message_tokens, takewhile(lambda each: not isinstance(each, AIMessage), reversed(messages))))
        model = self._models.current(scope)
        return Size(tokens, model.pricing.estimate(model.name, tokens).estimated_cost_usd if config.max_cost_usd else 0)


def _why_last(scope: Scope, added: Size) -> str | None:
    if reason := scope.execution.journal.get(REACHED, scope.id or ""):
        return reason
    if (room := spare_room(scope, added)).calls < 1:
        return room.reason
    return time_limit(scope.execution) if is_nearly_out_of_time(scope.execution) else None


def last_call(models: ModelChoice) -> Capability:
    return Capability(middleware=LastCall(models))
