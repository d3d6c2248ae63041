"""One request of a client that gets a reply only when it asks, as over OpenAI's protocol and MCP.

A pause is asked in the reply, and answered by the next message. What has ended meanwhile comes with the next reply.
"""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select, update

from deepnode.agent.config import AgentConfig
from deepnode.runs.view import UNFINISHED, Run
from deepnode.runs.wording import cited_sources
from deepnode.server.access import Caller
from deepnode.server.publishing.continuity import History, continuity, last_of
from deepnode.server.publishing.live import LiveAnswer, Piece, answering_nodes
from deepnode.server.services import Services
from deepnode.spec.approvals import Decision
from deepnode.spec.errors import DeepNodeError, NotFoundError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses_in_words import ask_in_words, read_decisions
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Tally
from deepnode.storage.locks import poll_delays
from deepnode.storage.tables import runs
from deepnode.workflow.validation import ValidWorkflow

COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "reasoning_tokens")
_REFERENCE = re.compile(r"Reference: ([0-9a-f]{16})")
_RECENT = 30
_FOR_OWNER = "This needs an approval from the owner, who has been asked. Write again later to get the outcome."
_HELD = "I have your message, and will read it once that is settled."
_IN_BACKGROUND = "Thank you. The task goes on in the background."
_stopping: set[asyncio.Task[None]] = set()


class RunFailedError(DeepNodeError):
    pass


@dataclass(frozen=True)
class Asking:
    workflow_id: str
    user: str
    chat: str | None
    """Without one, no conversation is kept."""
    text: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    history: History = ()
    earlier_files: Mapping[str, bytes] = field(default_factory=dict)
    is_whole: bool = False
    """Whether `history` is all that the client has. Otherwise the client relies on the remembered conversation."""
    about: str = ""
    """The run that it replies to, if the client says so."""
    key: str = ""


class Exchange:
    def __init__(self, services: Services, caller: Caller, links: Callable[[Run], str]) -> None:
        self._services, self._caller, self._links = services, caller, links
        self._runs, self._database = services.runs, services.storage.database
        self._run_id, self._conversation_id, self._is_over = "", "", False
        self._counts = dict.fromkeys(COUNTS, 0)
        self.run: Run | None = None

    @property
    def usage(self) -> Tally:
        """What the conversation's runs have used since its last reply."""
        total = self._counts["input_tokens"] + self._counts["output_tokens"]
        return Tally.model_validate({**self._counts, "total_tokens": total})

    async def begin(self, asking: Asking) -> None:
        services, records = self._services, self._runs.records
        self._caller.require_workflow(asking.workflow_id)
        stored = await services.call(services.workflows.get, asking.workflow_id)
        self._workflow = await self._runs.builds.validate(stored.document)
        named = await self._named_by(asking)
        chat = asking.chat or (named.chat_id if named and named.is_passing else f"passing-{secrets.token_hex(8)}")
        speaker, key = Speaker(asking.user, chat), asking.key and f"{asking.user}:{asking.key}"
        self._conversation_id = speaker.conversation_id(asking.workflow_id)
        if earlier := await services.call(records.with_key, asking.workflow_id, key):
            self._run_id = earlier
        elif named and (not (asking.text.strip() or asking.files) or _repeats(asking.text, named)):
            self._run_id = named.id
        else:
            self._run_id = await self._decide(asking, named) or await self._send(asking, speaker, key)

    async def _named_by(self, asking: Asking) -> Any:
        for run_id in [asking.about] if asking.about else _REFERENCE.findall(last_of("assistant", asking.history))[-1:]:
            with suppress(NotFoundError):
                row = await self._services.call(self._runs.records.row, run_id)
                is_here = row.chat_id == asking.chat if asking.chat else row.is_passing
                if is_here and (row.workflow_id, row.user_id) == (asking.workflow_id, asking.user):
                    return row
        return None

    def _recent(self) -> Sequence[Any]:
        own = select(runs).where(
            runs.c.conversation_id == self._conversation_id, ~runs.c.is_cleared | runs.c.is_passing
        )
        return self._database.rows(own.order_by(runs.c.position.desc()).limit(_RECENT))

    def _waiting(self) -> list[Any]:
        """In the order in which they are asked about."""
        found = [*self._runs.tasks.under_way(self._conversation_id), *self._recent()]
        return [row for row in found if row.status == "waiting"]

    async def _decide(self, asking: Asking, named: Any) -> str | None:
        """Only calls that the client was shown can be decided."""
        waiting = [] if asking.is_whole or asking.about else await self._services.call(self._waiting)
        for row in [named] if named else waiting[-1:]:
            shown = (row.collected or {}).get("asked", ())
            calls = [each.model_dump() for each in (await self._runs.get(row.id)).approvals if each.id in shown]
            if calls and not asking.files and (given := read_decisions(asking.text, calls, takes_yes=True)):
                await self._services.dispatcher.decide(
                    row.id, [Decision(**each, by=self._caller.name) for each in given]
                )
                return str(row.id)
        return None

    async def _send(self, asking: Asking, speaker: Speaker, key: str) -> str:
        dispatcher, replaces, is_remembered = (
            self._services.dispatcher,
            None,
            bool(asking.chat) and _remembers(self._workflow),
        )
        if asking.chat and asking.is_whole:
            rows = await self._services.call(self._recent)
            tasks = await self._services.call(self._runs.tasks.under_way, self._conversation_id)
            is_to_task = any(task.id in last_of("assistant", asking.history) for task in tasks)
            match "goes on" if is_to_task else continuity(asking.history, rows):
                case "again":
                    await dispatcher.stop(replaces := rows[0].id)
                case "rewritten":
                    await dispatcher.clear(asking.workflow_id, speaker)
                    is_remembered = False
        history = [each for each in asking.history if each[0] == "system" or not is_remembered]
        files = asking.files if is_remembered else {**asking.earlier_files, **asking.files}
        message = Message(asking.text, speaker, files, history=history, is_passing=not asking.chat)
        return await dispatcher.submit(self._workflow, self._services.storage.home, message, key or None, replaces)

    async def reply(self, *, streams: bool) -> AsyncIterator[Piece]:
        """Its `text` pieces make up the reply. It raises if the run fails."""
        records, live = self._runs.records, LiveAnswer(answering_nodes(self._workflow) if streams else set())
        for delay in poll_delays():
            row = await self._services.call(records.row, self._run_id)
            self._run_id = row.joined_to or row.id
            if not row.joined_to and (row.status != "queued" or await self._services.call(records.is_held_up, row.id)):
                break
            self._require_open()
            yield Piece("idle")
            await asyncio.sleep(delay)
        if earlier := await self._services.call(self._collect_others):
            yield Piece("text", "".join(f"{each}\n\n" for each in earlier))
        if row.status != "queued" and not row.subagent:
            async for piece in live.follow(self._runs.events, row.id, (row.collected or {}).get("events", 0)):
                yield piece
            self._require_open()
        self._is_over, self.run = True, await self._runs.get(row.id)
        words = _IN_BACKGROUND if row.subagent else await self._services.call(self._collect, self.run, live.last_event)
        if self.run.status == "failed" and not (earlier or row.subagent):
            raise RunFailedError(self.run.output)
        yield Piece("text", live.rest_of("\n\n".join([words, *await self._services.call(self._ask_for_others)])))

    def _require_open(self) -> None:
        if self._runs.events.is_closing:
            raise DeepNodeError(f"The server is shutting down. The run {self._run_id} goes on when it is back.")

    def _collect_others(self) -> list[str]:
        rows, parts = self._recent(), []
        replaced = {row.replaces for row in rows}
        for row in reversed(rows):
            if row.id != self._run_id and row.status not in UNFINISHED and not (row.collected or {}).get("is_final"):
                words = self._collect(run := self._runs.history.get(row.id))
                parts += [] if row.joined_to or row.stop_reason or row.id in replaced or run.is_silent else [words]
        return parts

    def _ask_for_others(self) -> list[str]:
        return [self._collect(self._runs.history.get(row.id)) for row in self._waiting() if row.id != self._run_id]

    def _collect(self, run: Run, last_event: int = 0) -> str:
        """Counts what is new of its usage, notes that, and returns what there is to say of it."""
        before = self._runs.records.row(run.run_id).collected or {}
        used = [] if run.subagent else [run.usage]
        if run.parent_id and not run.subagent:  # A report brings its task's usage.
            with suppress(NotFoundError):
                used.append(self._runs.history.get(run.parent_id).usage)
        counts = {name: sum(getattr(each, name) for each in used) for name in COUNTS}
        for name, count in counts.items():
            self._counts[name] += count - before.get(name, 0)
        own = [each.model_dump() for each in run.approvals if each.approver == "user"]
        noted = {"asked": [each["id"] for each in own], "is_final": run.status not in UNFINISHED}
        events = max(last_event, before.get("events", 0))
        self._database.change(
            update(runs).filter_by(id=run.run_id).values(collected={**counts, **noted, "events": events})
        )
        if run.status not in UNFINISHED:
            return run.output + cited_sources(run) + self._links(run)
        asks = ask_in_words(own, [each.model_dump() for each in run.questions]) if own or run.questions else _FOR_OWNER
        return f"{_HELD if run.status == 'queued' else asks}\n\nReference: {run.run_id}"

    def leave(self) -> None:
        """Stops the run if the client has gone before its reply, so that it does not go on spending unseen."""

        async def stop() -> None:
            with suppress(DeepNodeError):
                row = await self._services.call(self._runs.records.row, self._run_id)
                if row.status in ("queued", "running") and not row.subagent:
                    await self._services.dispatcher.stop(row.id)

        if self._run_id and not (self._is_over or self._runs.events.is_closing):
            _stopping.add(task := asyncio.create_task(stop(), context=Context()))
            task.add_done_callback(_stopping.discard)


def _remembers(workflow: ValidWorkflow) -> bool:
    return any(
        isinstance(node.config, AgentConfig) and node.config.conversation_memory for node in workflow.nodes.values()
    )


def _repeats(text: str, row: Any) -> bool:
    """Whether it says again what has settled the run's pause, as when a client regenerates the reply to that."""
    if row.status == "waiting":
        return False
    decisions = [each for each in row.all_decisions or () if each["decision"] != "answer"]
    with suppress(DeepNodeError):
        if decisions and read_decisions(text, [{"id": each["approval_id"]} for each in decisions], takes_yes=True):
            return True
    return any(each.get("text") == text.strip() for each in row.all_decisions or ())
