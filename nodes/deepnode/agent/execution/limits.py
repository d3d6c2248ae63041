"""The limits on calls, tokens and cost: shared by all agents of an execution, and checked before each call."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from deepnode.agent.execution.context import Execution
from deepnode.agent.execution.journal import MODEL_CALLS, ModelCallEntry
from deepnode.plumbing.text import counted
from deepnode.spec.endings import Stop
from deepnode.spec.usage import format_usd


class LimitReached(Exception):  # noqa: N818
    """No further model call may start."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.reason)
        self.stop = stop


def _reached(reason: str) -> LimitReached:
    return LimitReached(Stop("limit", reason))


def _tokens_of(call: ModelCallEntry) -> int:
    tally = call.get("tally", {})
    return call.get("estimate") or int(tally.get("total_tokens", 0) + tally.get("estimated_tokens", 0))


def check_limits(execution: Execution) -> None:
    """A node that a tool calls is inside its caller's limits too."""
    if execution.caller:
        check_limits(execution.caller)
    config = execution.config
    if execution.has_ended or execution.control.stop.reason:
        raise LimitReached(execution.control.stop.given or Stop("limit", "the turn has ended"))
    calls = execution.journal.paid_calls().values()
    if len(execution.journal[MODEL_CALLS]) + len(execution.calls_admitting) >= config.max_model_calls:
        raise _reached(f"it reached the limit of {counted(config.max_model_calls, 'model call')} (max_model_calls)")
    if config.max_total_tokens is not None:
        tokens = sum(map(_tokens_of, calls))
        if tokens >= config.max_total_tokens:
            raise _reached(f"it reached the limit of {counted(config.max_total_tokens, 'token')} (max_total_tokens)")
    if config.max_cost_usd is None:
        return
    tallies = [call["tally"] for call in calls if "tally" in call]
    costs = [tally.get(figure, 0.0) for tally in tallies for figure in ("cost_usd", "estimated_cost_usd")]
    if None in costs:
        raise _reached("the cost of a model call is unknown, so the cost limit (max_cost_usd) cannot be kept")
    if sum(costs) >= config.max_cost_usd:
        raise _reached(f"it reached the cost limit of {format_usd(config.max_cost_usd)} (max_cost_usd)")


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
