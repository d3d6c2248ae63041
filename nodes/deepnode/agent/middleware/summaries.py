"""`context_window`: older history is archived and summarised before the context overflows.

A summary is a journal entry. The graph's messages are never rewritten, so the result has all of this turn's.
The remembered conversation drops what was summarised.
"""

import asyncio
import hashlib
import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, NotRequired, TypedDict

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import Kind
from deepnode.agent.execution.limits import KeptForAnswer
from deepnode.agent.files.paths import ARCHIVE, UPLOADS
from deepnode.agent.messages.history import message_tokens, transcript, without_withheld
from deepnode.agent.messages.prefaces import preface_of
from deepnode.agent.messages.replies import new_id
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.plumbing.text import clip, counted
from deepnode.plumbing.tokens import BYTES_PER_TOKEN, text_tokens
from deepnode.providers.failures import ProviderError
from deepnode.spec.events import Notice

# Shares of the context window.
_FULL = 0.8
_KEPT = 0.25
_SUMMARY = 0.15
_SUMMARISED_AT_ONCE = 0.65

_OVERFLOW_ATTEMPTS = 3
_SMALLEST_PIECE = 200
_INSTRUCTIONS = (
    "Summarise the conversation below in at most {words} words, for an assistant who will continue it and will "
    "see nothing else of it. Keep what the user wants, decisions, facts, names, numbers, file paths, and what is "
    "done and still open. Write dates in place of words such as tomorrow. Reply with the summary alone."
)


class Summary(TypedDict):
    id: str
    text: str
    replaces: int
    """How many messages it stands for."""
    history_end: NotRequired[str | None]
    """The id of the last earlier message. A postponed execution may find that other turns have come since."""


_SUMMARIES = Kind[Summary]("summary")
_PIECES = Kind[str]("summary_piece")


def in_context(scope: Scope, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """What the agent's model sees, given its graph's messages: the summary and all after it."""
    everything = _everything(scope, messages)
    summary = scope.execution.journal.get(_SUMMARIES, scope.id or "")
    if summary is None or summary.get("history_end", _history_end(scope)) != _history_end(scope):
        return everything
    message = HumanMessage(summary["text"], id=summary["id"], response_metadata={"summary": True})
    return [message, *everything[summary["replaces"] :]]


def _history_end(scope: Scope) -> str | None:
    history = scope.execution.history
    return history[-1].id if history and not scope.subagent else None


def _everything(scope: Scope, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return list(messages) if scope.subagent else [*scope.execution.history, *messages]


def _first_kept(messages: Sequence[AnyMessage], tokens: float) -> int:
    """Where the newest messages that fit begin. Never between a tool call and its results."""
    first, total = len(messages), 0
    for index in range(len(messages) - 1, -1, -1):
        total += message_tokens(messages[index])
        if total > tokens:
            break
        if not isinstance(messages[index], ToolMessage):
            first = index
    return first


class Summaries(Middleware):
    def __init__(self, models: ModelChoice, writer: ModelChoice, reminder: Callable[[Scope], str]) -> None:
        self._reminder = reminder
        self._writer = writer
        self._models = models
        self._tool_tokens: dict[str, int] = {}

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        scope = current_scope.get()
        window: float = await self._models.window(scope)
        fixed = self._fixed_tokens(scope, request)
        overflow: ProviderError | None = None
        for _ in range(_OVERFLOW_ATTEMPTS + 1):
            messages = in_context(scope, request.messages)
            # However long the prompt and the tools are, messages get a share, or every step would summarise.
            room = max(window * _FULL - fixed, window * 0.4)
            if overflow or sum(map(message_tokens, messages)) > room:
                try:
                    if await self._summarise(scope, request.messages, window, room):
                        messages = in_context(scope, request.messages)
                    elif overflow:
                        break
                except KeptForAnswer:
                    # Summaries begin before the window is full, so the last call may well fit without one.
                    if overflow:
                        raise
            try:
                return await handler(request.override(messages=messages))
            except ProviderError as error:
                if error.kind != "overflow":
                    raise
                # The real window is smaller than was thought: the one named, and less than this request.
                size = fixed + sum(map(message_tokens, messages))
                overflow, window = error, min(self._models.current(scope).context_window, min(window, size) * 0.75)
        assert overflow is not None
        if await self._models.fall_back(scope, self._models.current(scope), overflow):
            return await self.awrap_model_call(request, handler)
        raise overflow

    def _fixed_tokens(self, scope: Scope, request: ModelRequest[Any]) -> int:
        tokens = 0
        for tool in request.tools:
            name = getattr(tool, "name", "")
            if name not in self._tool_tokens:
                self._tool_tokens[name] = text_tokens(json.dumps(convert_to_openai_tool(tool), default=str))
            tokens += self._tool_tokens[name]
        copies = 2 if scope.execution.config.system_prompt_fallback else 1
        return tokens + copies * text_tokens(scope.prompt) + text_tokens(request.system_prompt or "")

    async def _summarise(self, scope: Scope, own: Sequence[AnyMessage], window: float, room: float) -> bool:
        """False when there is nothing left to summarise."""
        execution, messages = scope.execution, in_context(scope, own)
        first = _first_kept(messages, min(window * _KEPT, room / 3))
        if first == 0:
            first = _first_kept(messages, message_tokens(messages[-1]))
        if first == len(messages):
            # The newest message or tool results are large; they stay whole if they fit at all.
            newest = max(index for index, message in enumerate(messages) if not isinstance(message, ToolMessage))
            fits = sum(map(message_tokens, messages[newest:])) <= room - window * _SUMMARY
            first = newest if fits or isinstance(messages[newest], HumanMessage) else first
        old, kept = messages[:first], messages[first:]
        if all(message.response_metadata.get("summary") for message in old):
            return False

        scope.emit(Notice, kind="summary", text=f"Summarising {counted(len(old), 'earlier message')}.")
        replaced = len(_everything(scope, own)) - len(kept)
        record, sendable = transcript(old), transcript(without_withheld(messages)[:first])
        parts = ["Summary of the conversation so far:", await self._condense(scope, sendable, window)]
        path = f"{ARCHIVE}/{datetime.now(UTC):%Y%m%d-%H%M%S}-{new_id()[:6]}.md"
        await asyncio.to_thread(execution.workspace.keep, path, record.encode())
        if execution.config.enable_filesystem or execution.workspace.has_readables:
            parts.append(f"The full text is in {path}. Attachments, if any, are in {UPLOADS}/.")
        if dated := next(filter(None, map(preface_of, reversed(_everything(scope, own)[:replaced]))), ""):
            parts.append(f"It ends after {dated.strip()}")
        parts += filter(None, [self._reminder(scope)])
        if not any(isinstance(message, HumanMessage) for message in kept):
            asked = next((m.text for m in reversed(own) if isinstance(m, HumanMessage)), "")
            parts.append(f"You are working on this request:\n{clip(asked, int(window * 0.1 * BYTES_PER_TOKEN))}")
        summary = Summary(id=new_id(), text="\n\n".join(parts), replaces=replaced, history_end=_history_end(scope))
        await execution.journal.note(_SUMMARIES, scope.id or "", summary)
        return True

    async def _condense(self, scope: Scope, record: str, window: float) -> str:
        """Folds the record into a summary, piece by piece if it is too long for one call."""
        characters_per_token = len(record) / max(text_tokens(record), 1)
        longest = max(int(window * _SUMMARY * characters_per_token), _SMALLEST_PIECE)
        readable = min(window, await self._writer.window(scope))
        piece = max(int(readable * _SUMMARISED_AT_ONCE * characters_per_token), _SMALLEST_PIECE)
        instructions = _INSTRUCTIONS.format(words=min(longest // 8, 1000))
        summary = ""
        while record:
            so_far = f"Summary of its start: {summary}\n\n" if summary else ""
            prompt = f"{instructions}\n\n<conversation>\n{so_far}{record[:piece]}\n</conversation>"
            try:
                reply = await self._ask_once(scope, prompt)
            except ProviderError as error:
                if error.kind == "refused" and error.status in (400, 422):
                    # The same text would be refused at every later turn.
                    await scope.warn(f"{error} Part of the earlier conversation could not be summarised.")
                    summary, record = f"{summary}\n(A part could not be summarised.)".strip(), record[piece:]
                    continue
                if error.kind != "overflow" or min(piece, len(record)) <= _SMALLEST_PIECE:
                    raise
                piece = min(piece, len(record)) // 2
                continue
            summary = clip(reply or f"{summary}\n{record[:piece]}".strip(), longest)
            record = record[piece:]
        return summary

    async def _ask_once(self, scope: Scope, prompt: str) -> str:
        """The answer is noted, so that an outage or a crash at a later piece does not pay for this one again."""
        journal, key = scope.execution.journal, hashlib.sha256(prompt.encode(errors="replace")).hexdigest()
        if (reply := journal.get(_PIECES, key)) is None:
            journal.note_outcome(_PIECES, key, reply := await self._writer.ask(scope, "summary", prompt))
        return reply


def summaries(models: ModelChoice, writer: ModelChoice, reminder: Callable[[Scope], str]) -> Capability:
    """`reminder` gives a text that is added to each summary as it is."""
    return Capability(middleware=Summaries(models, writer, reminder))
