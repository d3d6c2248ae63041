"""Sees every model call of an execution: streams it and counts it."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from uuid import UUID, uuid4

from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, UsageMetadata
from langchain_core.outputs import ChatGeneration, LLMResult

from deepnode.agent.execution.context import Execution, Scope, current_scope
from deepnode.agent.execution.journal import MODEL_CALLS, SIDE_CALLS, Kind, ModelCallEntry
from deepnode.agent.execution.limits import LimitReached, check_limits
from deepnode.agent.messages.history import message_tokens
from deepnode.agent.messages.replies import mark_cut_arguments
from deepnode.agent.messages.think_tags import AnswerFilter
from deepnode.documents.previews import LinkFilter
from deepnode.plumbing.text import well_formed
from deepnode.plumbing.tokens import BYTES_PER_TOKEN, text_tokens
from deepnode.providers.failures import ProviderError, read_failure
from deepnode.providers.model import current_call
from deepnode.providers.prices import BILLED, Pricing
from deepnode.spec.events import ModelStarted, Token, TokensDiscarded, UsageUpdated
from deepnode.spec.side_calls import Caller
from deepnode.spec.usage import Tally

T = TypeVar("T")

_LONG_REPLY_TOKENS = 4096
# A crash loses no more than this of a streamed reply's estimate.
_UNNOTED_BYTES = 1000


@dataclass
class _Call:
    scope: Scope
    model: str
    pricing: Pricing
    answer: AnswerFilter | None
    """None for calls whose text is not for the user, such as summaries."""
    prompt: Sequence[Any]
    heard: Callable[[], None]
    links: LinkFilter | None = None
    input_tokens: int = 0
    """An estimate, with the tools' descriptions."""
    streamed_bytes: int = 0
    noted_bytes: int = 0
    has_streamed: bool = False
    has_ended: bool = False
    last_usage: UsageMetadata | None = None
    tool_chunks: list[AIMessageChunk] = field(default_factory=list)

    def if_cut_off(self) -> Tally:
        """Some providers report counts along the way, which beat a guess."""
        reported: Mapping[str, Any] = self.last_usage or {}
        output_tokens = max(reported.get("output_tokens", 0), math.ceil(self.streamed_bytes / BYTES_PER_TOKEN))
        return self.pricing.estimate(self.model, reported.get("input_tokens") or self.input_tokens, output_tokens)


def _bytes_written(chunk: AIMessageChunk) -> int:
    """Its text, its reasoning and its tool calls' arguments."""
    if isinstance(chunk.content, str) and not chunk.additional_kwargs and not chunk.tool_call_chunks:
        return len(chunk.content.encode(errors="replace"))  # Most chunks are plain text, and blocks are slow to make.
    pieces = (block.get(key) for block in chunk.content_blocks for key in ("text", "reasoning"))
    arguments = (call["args"] for call in chunk.tool_call_chunks)
    return sum(len(piece.encode(errors="replace")) for piece in (*pieces, *arguments) if isinstance(piece, str))


class Meter(AsyncCallbackHandler, Caller):
    """A callback, so that it also sees the model calls that a wired tool makes."""

    run_inline = True
    raise_error = True
    ignore_chain = True
    ignore_agent = True
    ignore_retriever = True

    def __init__(self, execution: Execution, pricing: Pricing) -> None:
        self._execution = execution
        self._own_prices = pricing.own
        self._calls: dict[UUID, _Call] = {}

    async def on_chat_model_start(
        self,
        serialized: Any,
        messages: Any,
        *,
        run_id: UUID,
        metadata: dict[str, Any] | None = None,
        **more: Any,
    ) -> None:
        scope = current_scope.get(None) or Scope(self._execution)
        if ours := current_call.get():
            answer = AnswerFilter() if ours.purpose == "step" else None
            call = _Call(
                scope, ours.model.name, ours.model.pricing, answer, messages[0], ours.heard, self._link_filter()
            )
        else:
            described = metadata or {}
            pricing = Pricing(described.get("ls_provider", ""), self._own_prices)
            call = _Call(scope, described.get("ls_model_name") or "unknown", pricing, None, messages[0], lambda: None)
        tools = (more.get("invocation_params") or {}).get("tools") or []
        call.input_tokens = sum(map(message_tokens, call.prompt)) + text_tokens(str(tools))
        self._calls[run_id] = call
        await self._admit(run_id, call)
        # LangChain tells no callback of a call that is cancelled.
        if ours:
            ours.when_over.callback(self._cut_off, run_id)
        elif task := asyncio.current_task():
            task.add_done_callback(partial(self._cut_off_if_cancelled, run_id))
        if (shown := call.answer) and not scope.subagent:
            self._execution.answer_so_far = lambda: "" if call.has_ended else shown.text
        if keep_request := self._execution.control.keep_request:
            keep_request(str(run_id), messages[0], tools)
        scope.emit(ModelStarted, call_id=str(run_id), model=call.model, purpose=ours.purpose if ours else "tool")
        await self._note(run_id, self._open_entry(call))

    async def _admit(self, run_id: UUID, call: _Call) -> None:
        """Past the workflow's daily limits. While it may have to wait for them, the call already counts as one."""

        def estimate() -> float:
            return call.pricing.estimate(call.model, call.input_tokens, _LONG_REPLY_TOKENS).estimated_cost_usd

        self._execution.calls_admitting.add(run_id)
        try:
            if stop := await self._execution.control.run.refusal(str(run_id), estimate):
                raise LimitReached(stop)
        except BaseException:
            del self._calls[run_id]
            raise
        finally:
            self._execution.calls_admitting.remove(run_id)

    async def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        call, message = self._calls.get(run_id), getattr(chunk, "message", None)
        if call is None or not isinstance(message, AIMessageChunk):
            return
        call.has_streamed = True
        call.heard()
        call.last_usage = message.usage_metadata or call.last_usage
        if message.tool_call_chunks:
            call.tool_chunks.append(AIMessageChunk(content="", tool_call_chunks=message.tool_call_chunks))
        call.streamed_bytes += _bytes_written(message)
        if call.streamed_bytes - call.noted_bytes >= _UNNOTED_BYTES:
            call.noted_bytes = call.streamed_bytes
            self._note_soon(run_id, self._open_entry(call))
        self._show(call, message.content if isinstance(message.content, str) else str(message.text))

    async def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call = self._calls.pop(run_id, None)
        if call is None:
            return
        call.has_ended = True
        generation = next(iter(response.generations[0]), None)
        reply = generation.message if isinstance(generation, ChatGeneration) else None
        if not isinstance(reply, AIMessage):
            reply = AIMessage("")
        mark_cut_arguments(reply, call.tool_chunks)
        self._show(call, "" if call.has_streamed else str(reply.text), is_last=True)
        if call.last_usage and reply.response_metadata.get("model_provider") == "openai":
            # In this protocol each report is the total so far, and LangChain adds them up.
            reply.usage_metadata = call.last_usage
        served_by = str(reply.response_metadata.get("model_name") or call.model)
        tally = call.pricing.tally(
            reply.usage_metadata, call.model, served_by, billed=reply.response_metadata.get(BILLED)
        )
        # The token limit has to hold on a server that reports no usage, too.
        estimate = sum(map(message_tokens, [*call.prompt, reply])) if tally.unreported_calls else 0
        counts = tally.model_dump(exclude_defaults=True)
        await self._note(run_id, {**self._entry(call), "tally": counts, "estimate": estimate})
        self._report(call.scope, run_id, call.model, tally)

    async def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        call = self._calls.get(run_id)
        if call is None or not isinstance(error, Exception):
            return self._cut_off(run_id)
        call.has_ended = True
        if call.answer and call.answer.text:
            call.scope.emit(TokensDiscarded)
        if call.has_streamed or not read_failure(call.model, error).was_turned_down:
            return self._cut_off(run_id)
        del self._calls[run_id]
        return await self._withdraw(run_id)

    def _cut_off(self, run_id: UUID) -> None:
        """Does nothing for a call that has been counted."""
        if call := self._calls.pop(run_id, None):
            self._book_estimate(run_id, self._entry(call), call.if_cut_off())

    def _cut_off_if_cancelled(self, run_id: UUID, task: asyncio.Task[Any]) -> None:
        if task.cancelled():
            self._cut_off(run_id)

    def _book_estimate(
        self, run_id: UUID, entry: ModelCallEntry, estimate: Tally, kind: Kind[ModelCallEntry] = MODEL_CALLS
    ) -> None:
        execution = self._execution
        self._note_soon(run_id, {**entry, "tally": estimate.model_dump(exclude_defaults=True)}, kind)
        execution.control.run.book_cut_off(str(run_id), execution.node_id, execution.journal.settled_usage())

    async def _withdraw(self, run_id: UUID, kind: Kind[ModelCallEntry] = MODEL_CALLS) -> None:
        self._execution.control.run.withdraw(str(run_id))
        await self._note(run_id, None, kind)

    async def count(
        self, model: str, purpose: str, call: Callable[[], Awaitable[tuple[T, Tally]]], if_cut_off: Tally
    ) -> T:
        scope, call_id = current_scope.get(), uuid4()
        check_limits(self._execution)
        if stop := await self._execution.control.run.refusal(str(call_id), lambda: if_cut_off.estimated_cost_usd):
            raise LimitReached(stop)
        entry: ModelCallEntry = {"agent": scope.agent, "model": model, "at": self._execution.seconds_used}
        scope.emit(ModelStarted, call_id=str(call_id), model=model, purpose=purpose)
        try:
            await self._note(call_id, {**entry, "if_cut_off": if_cut_off.model_dump(exclude_defaults=True)}, SIDE_CALLS)
            result, tally = await call()
        except BaseException as error:
            if isinstance(error, ProviderError) and error.was_turned_down:
                await self._withdraw(call_id, SIDE_CALLS)
            else:
                self._book_estimate(call_id, entry, if_cut_off, SIDE_CALLS)
            raise
        await self._note(call_id, {**entry, "tally": tally.model_dump(exclude_defaults=True)}, SIDE_CALLS)
        self._report(scope, call_id, model, tally)
        return result

    async def warn(self, text: str) -> None:
        await current_scope.get().warn(text)

    def _report(self, scope: Scope, run_id: UUID, model: str, tally: Tally) -> None:
        if self._execution.control.listener:
            total = self._execution.journal.settled_usage()
            scope.emit(UsageUpdated, call_id=str(run_id), model=model, call=tally, usage=total)

    def _entry(self, call: _Call) -> ModelCallEntry:
        entry: ModelCallEntry = {"agent": call.scope.agent, "model": call.model, "at": self._execution.seconds_used}
        return {**entry, "lane": call.scope.id} if call.scope.id else entry

    def _open_entry(self, call: _Call) -> ModelCallEntry:
        return {**self._entry(call), "if_cut_off": call.if_cut_off().model_dump(exclude_defaults=True)}

    def _note_soon(self, run_id: UUID, entry: ModelCallEntry, kind: Kind[ModelCallEntry] = MODEL_CALLS) -> None:
        """It does not wait, so a task that is being cancelled can call it."""
        execution: Execution | None = self._execution
        while execution:
            is_here = execution.loop is asyncio.get_running_loop()
            note = execution.journal.note_outcome if is_here else execution.journal.note_from_any_thread
            note(kind, str(run_id), entry)
            execution = execution.caller

    async def _note(self, run_id: UUID, entry: ModelCallEntry | None, kind: Kind[ModelCallEntry] = MODEL_CALLS) -> None:
        execution: Execution | None = self._execution
        while execution:
            if entry and "tally" in entry and execution.loop is asyncio.get_running_loop():
                execution.journal.note_outcome(kind, str(run_id), entry)
            else:
                await execution.journal.note(kind, str(run_id), entry)
            execution = execution.caller

    def _link_filter(self) -> LinkFilter | None:
        return LinkFilter(self._execution.exposure.is_seen) if self._execution.guards_links else None

    def _show(self, call: _Call, piece: str, *, is_last: bool = False) -> None:
        if call.answer is None or self._execution.control.listener is None:
            return
        restarts = call.answer.restarts
        text = call.answer.feed(piece) + (call.answer.finish() if is_last else "")
        if call.answer.restarts > restarts:
            call.scope.emit(TokensDiscarded)
            call.links = self._link_filter()
        if call.links:
            text = call.links.feed(text) + (call.links.finish() if is_last else "")
        if text:
            call.scope.emit(Token, text=well_formed(text))


class StreamingMeter(Meter):
    """LangChain streams a model's reply when a callback has these two methods."""

    def tap_output_aiter(self, run_id: UUID, output: AsyncIterator[T]) -> AsyncIterator[T]:
        return output

    def tap_output_iter(self, run_id: UUID, output: Iterator[T]) -> Iterator[T]:
        return output
