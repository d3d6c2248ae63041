"""An agent that makes the same calls, with the same results, is told so and then stopped."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from deepnode.agent.execution.limits import LimitReached
from deepnode.agent.files.paths import RESULTS
from deepnode.agent.messages.history import CORRECTABLE
from deepnode.agent.middleware.base import (
    Capability,
    Middleware,
    ModelHandler,
    ToolHandler,
    ToolOutcome,
    result_of,
    with_result,
)
from deepnode.spec.endings import Stop

_TOLD_AT = 2
_STOPPED_AT = 9
# Calls that take this long may be waiting for something, as between two polls, so they get more rounds.
_WAITING_SECONDS = 5
_WAITING_STOPPED_AT = 39
_MESSAGES_SEARCHED = 400
_SAVED_AS = re.compile(rf"{RESULTS}/\S+")
_HAS_WAITED = "has_waited"
_OUTCOME = "outcome"
IS_REPEAT = "is_repeat"
_WARNING = (
    "[You have made this call before, with the same result. Do something else, or answer with what you have. "
    "If you are waiting for a change, leave time between calls or tell the user.]"
)


def _recent(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """This turn's latest messages, newest first."""
    latest = list(reversed(messages[-_MESSAGES_SEARCHED:]))
    return latest[: next((at for at, message in enumerate(latest) if isinstance(message, HumanMessage)), None)]


def _rounds_without_news(messages: Sequence[AnyMessage]) -> int:
    rounds = 0
    for message in _recent(messages):
        if isinstance(message, ToolMessage) and not message.response_metadata.get(IS_REPEAT):
            break
        rounds += isinstance(message, AIMessage)
    return rounds


class Repeats(Middleware):
    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        latest = request.messages[-2 * _STOPPED_AT :]
        is_waiting = any(message.response_metadata.get(_HAS_WAITED) for message in latest)
        if _rounds_without_news(request.messages) >= (_WAITING_STOPPED_AT if is_waiting else _STOPPED_AT):
            raise LimitReached(
                Stop("limit", f"it called {request.messages[-1].name} again and again, with the same result")
            )
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call, started = request.tool_call, time.monotonic()
        outcome = await handler(request)
        if (result := result_of(outcome)) is None:
            return outcome
        described = json.dumps(
            [call["name"], call["args"], _SAVED_AS.sub("", result.text)], sort_keys=True, default=str
        )
        digest, messages = hashlib.sha256(described.encode()).hexdigest()[:12], request.state["messages"]
        marks: dict[str, Any] = {**result.response_metadata, _OUTCOME: digest}
        is_known = any(message.response_metadata.get(_OUTCOME) == digest for message in _recent(messages))
        if is_known:
            marks |= {IS_REPEAT: True, _HAS_WAITED: time.monotonic() - started >= _WAITING_SECONDS}
            # The round under way is among those counted. A malformed call cannot be a poll, so it is told at once.
            if CORRECTABLE in marks or _rounds_without_news(messages) >= _TOLD_AT:
                return with_result(outcome, response_metadata=marks, content=f"{result.text}\n\n{_WARNING}")
        return with_result(outcome, response_metadata=marks)


def repeats() -> Capability:
    return Capability(middleware=Repeats())
