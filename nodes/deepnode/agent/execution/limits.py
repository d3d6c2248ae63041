"""The limits on calls, tokens and cost: shared by all agents of an execution, and checked before each call."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from deepnode.agent.execution.context import Execution, Scope, current_scope
from deepnode.agent.execution.headroom import (
    call_limit,
    calls_made,
    cost_limit,
    dollars_of,
    spare_room,
    token_limit,
    tokens_of,
)
from deepnode.providers.model import current_call
from deepnode.spec.endings import Stop


class LimitReached(Exception):  # noqa: N818
    """No further model call may start."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.reason)
        self.stop = stop


class KeptForAnswer(LimitReached):
    """This call may not start, since those that are left are kept for answers."""

    def __init__(self, reason: str) -> None:
        super().__init__(Stop("limit", reason))


def _reached(reason: str) -> LimitReached:
    return LimitReached(Stop("limit", reason))


def check_limits(execution: Execution) -> None:
    """A node that a tool calls is inside its caller's limits too."""
    if execution.caller:
        check_limits(execution.caller)
    config = execution.config
    if execution.has_ended or execution.control.stop.reason:
        raise LimitReached(execution.control.stop.given or Stop("limit", "the turn has ended"))
    calls = execution.journal.paid_calls().values()
    if calls_made(execution) >= config.max_model_calls:
        raise _reached(call_limit(execution))
    if config.max_total_tokens is not None and sum(map(tokens_of, calls)) >= config.max_total_tokens:
        raise _reached(token_limit(config.max_total_tokens))
    if config.max_cost_usd is None:
        return
    tallies = [call["tally"] for call in calls if "tally" in call]
    if None in (tally.get(figure, 0.0) for tally in tallies for figure in ("cost_usd", "estimated_cost_usd")):
        raise _reached("the cost of a model call is unknown, so the cost limit (max_cost_usd) cannot be kept")
    if sum(map(dollars_of, calls)) >= config.max_cost_usd:
        raise _reached(cost_limit(config.max_cost_usd))


def check_room(scope: Scope, *, is_step: bool) -> None:
    """Only the main agent's steps, and those of a subagent that were given room, may use what is kept for answers."""
    if is_step and (scope.id is None or scope.id in scope.execution.calls_promised):
        return
    if (room := spare_room(scope)).calls < 1:
        raise KeptForAnswer(room.reason)


class Gate(BaseCallbackHandler):
    """Goes just before the Meter, with nothing awaited in between, so parallel agents cannot overshoot.

    It is synchronous because LangChain swallows what an async callback raises in a synchronous tool.
    """

    run_inline = True
    raise_error = True
    ignore_chain = True
    ignore_agent = True
    ignore_retriever = True
    ignore_llm = True

    def __init__(self, execution: Execution) -> None:
        self._execution = execution

    def on_chat_model_start(self, *_args: Any, **_kwargs: Any) -> None:
        check_limits(self._execution)
        scope, call = current_scope.get(None) or Scope(self._execution), current_call.get()
        check_room(scope, is_step=bool(call and call.purpose == "step"))
        scope.execution.calls_promised.discard(scope.id)
