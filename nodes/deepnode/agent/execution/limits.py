"""The limits on calls, tokens and cost: shared by all agents of an execution, and checked before each call."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from deepnode.agent.execution.context import Execution
from deepnode.agent.execution.journal import MODEL_CALLS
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
        tokens = sum(call.get("estimate") or call.get("tally", {}).get("total_tokens", 0) for call in calls)
        if tokens >= config.max_total_tokens:
            raise _reached(f"it reached the limit of {counted(config.max_total_tokens, 'token')} (max_total_tokens)")
    if config.max_cost_usd is None:
        return
    costs = [call["tally"].get("cost_usd", 0.0) for call in calls if "tally" in call]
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
