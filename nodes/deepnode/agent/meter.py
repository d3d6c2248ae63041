"""Sees every model call of an execution: admits it against the limits, streams it and counts it."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, LLMResult

from deepnode.agent.answer_text import AnswerFilter
from deepnode.agent.execution import Execution, Lane, current_lane
from deepnode.agent.replies import mark_cut_arguments
from deepnode.providers.failures import read_failure
from deepnode.providers.model import current_call
from deepnode.providers.prices import Pricing
from deepnode.spec.events import Token, TokensDiscarded, UsageUpdated
from deepnode.spec.text import counted, well_formed
from deepnode.spec.usage import format_usd

T = TypeVar("T")


class LimitReached(Exception):  # noqa: N818
    """No further model call may start. The message completes "Stopped because ..."."""


def check_limits(execution: Execution) -> None:
    config = execution.config
    if execution.has_ended or execution.control.stop.reason:
        raise LimitReached(execution.control.stop.reason or "the turn has ended")
    calls = execution.journal["model_call"].values()
    if len(calls) >= config.max_model_calls:
        raise LimitReached(f"it reached the limit of {counted(config.max_model_calls, 'model call')} (max_model_calls)")
    if config.max_cost_usd is None:
        return
    costs = [call["tally"].get("cost_usd", 0.0) for call in calls if "tally" in call]
    if None in costs:
        raise LimitReached("the cost of a model call is unknown, so the cost limit (max_cost_usd) cannot be kept")
    if sum(costs) >= config.max_cost_usd:
        raise LimitReached(f"it reached the cost limit of {format_usd(config.max_cost_usd)} (max_cost_usd)")


@dataclass
class _Call:
    lane: Lane
    model: str
    pricing: Pricing
    answer: AnswerFilter | None
    """None for calls whose text is not for the user, such as summaries."""
    has_streamed: bool = False
    tool_chunks: list[AIMessageChunk] = field(default_factory=list)


class Meter(AsyncCallbackHandler):
    """A callback, so that it also sees the model calls that a wired tool makes."""

    run_inline = True
    raise_error = True
    ignore_chain = True
    ignore_agent = True
    ignore_retriever = True

    def __init__(self, execution: Execution, pricing: Pricing) -> None:
        self._execution = execution
        self._own_prices = pricing.own
        self._calls: dict[str, _Call] = {}

    async def on_chat_model_start(
        self,
        serialized: Any,
        messages: Any,
        *,
        run_id: UUID,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> None:
        lane = current_lane.get(None) or Lane(self._execution)
        if ours := current_call.get():
            # Nothing is awaited between this check and the journal's entry, so parallel agents cannot overshoot.
            check_limits(self._execution)
            call = _Call(lane, ours.model.name, ours.model.pricing, AnswerFilter() if ours.purpose == "step" else None)
        else:
            described = metadata or {}
            pricing = Pricing(described.get("ls_provider", ""), self._own_prices)
            call = _Call(lane, described.get("ls_model_name") or "unknown", pricing, None)
        self._calls[str(run_id)] = call
        await self._record(run_id, call)

    async def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        call, message = self._calls.get(str(run_id)), getattr(chunk, "message", None)
        if call is None or not isinstance(message, AIMessageChunk):
            return
        call.has_streamed = True
        if message.tool_call_chunks:
            call.tool_chunks.append(AIMessageChunk(content="", tool_call_chunks=message.tool_call_chunks))
        self._show(call, str(message.text))

    async def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call = self._calls.pop(str(run_id), None)
        if call is None:
            return
        generation = next(iter(response.generations[0]), None)
        reply = generation.message if isinstance(generation, ChatGeneration) else None
        if not isinstance(reply, AIMessage):
            reply = AIMessage("")
        mark_cut_arguments(reply, call.tool_chunks)
        self._show(call, "" if call.has_streamed else str(reply.text), is_last=True)
        served_by = str(reply.response_metadata.get("model_name") or call.model)
        tally = call.pricing.tally(reply.usage_metadata, call.model, served_by)
        await self._record(run_id, call, tally=tally.model_dump(exclude_defaults=True))
        if self._execution.control.listener:
            call.lane.emit(UsageUpdated, model=call.model, usage=self._execution.journal.usage(frozenset(self._calls)))

    async def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        call = self._calls.pop(str(run_id), None)
        if call is None or not isinstance(error, Exception):
            return
        if call.answer and call.answer.text:
            call.lane.emit(TokensDiscarded)
        if not call.has_streamed and read_failure(call.model, error).kind != "cut":
            # The provider turned the request down, so no model ran.
            await self._execution.journal.note("model_call", str(run_id), None)

    async def _record(self, run_id: UUID, call: _Call, **outcome: Any) -> None:
        entry = {"agent": call.lane.agent, "model": call.model, "at": self._execution.seconds_used, **outcome}
        await self._execution.journal.note("model_call", str(run_id), entry)

    def _show(self, call: _Call, piece: str, *, is_last: bool = False) -> None:
        if call.answer is None or self._execution.control.listener is None:
            return
        restarts = call.answer.restarts
        text = call.answer.feed(piece) + (call.answer.finish() if is_last else "")
        if call.answer.restarts > restarts:
            call.lane.emit(TokensDiscarded)
        if text:
            call.lane.emit(Token, text=well_formed(text))


class StreamingMeter(Meter):
    """LangChain streams a model's reply when a callback has these two methods."""

    def tap_output_aiter(self, run_id: UUID, output: AsyncIterator[T]) -> AsyncIterator[T]:
        return output

    def tap_output_iter(self, run_id: UUID, output: Iterator[T]) -> Iterator[T]:
        return output
