"""One request of a client that gets a reply only when it asks, as over OpenAI's protocol and MCP.

A pause is asked in the reply, and answered by the next message. What has ended meanwhile comes with the next reply.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from typing import Any

from deepnode.agent.config import AgentConfig
from deepnode.gateway.access import Caller
from deepnode.gateway.services import Services
from deepnode.publishing.history_changes import History, continuity, last_of
from deepnode.publishing.live import LiveAnswer, Piece, answering_nodes
from deepnode.publishing.unsent_replies import REFERENCE, Collection, with_reference
from deepnode.runs.decisions import decisions_in
from deepnode.runs.history.objects import Run
from deepnode.spec.errors import DeepNodeError, NotFoundError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.pauses_in_words import read_decisions
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Tally
from deepnode.storage.locks import poll_delays
from deepnode.workflow.validation import ValidWorkflow

_IN_BACKGROUND = "Thank you. The task goes on in the background."
_NOT_USED = "That was already settled, so your message has changed nothing."
_stopping: set[asyncio.Task[None]] = set()


class RunFailedError(DeepNodeError):
    pass


@dataclass(frozen=True)
class ClientMessage:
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
    """The reference that it replies to, if the client says so."""
    key: str = ""


class Exchange:
    def __init__(self, services: Services, caller: Caller, links: Callable[[Run], str]) -> None:
        self._services, self._caller, self._links = services, caller, links
        self._runs = services.runs
        self._run_id, self._remark, self._is_over = "", "", False
        self.usage = Tally()
        """What the conversation's runs have used since its last reply."""
        self.run: Run | None = None

    async def begin(self, asking: ClientMessage) -> None:
        services, records = self._services, self._runs.records
        self._caller.require_workflow(asking.workflow_id)
        stored = await services.call(services.workflows.get, asking.workflow_id)
        self._workflow = await self._runs.builds.validate(stored.document)
        named, is_stale = await self._named_by(asking)
        chat = asking.chat or (named.chat_id if named and named.is_passing else f"passing-{secrets.token_hex(8)}")
        speaker, key = Speaker(asking.user, chat), asking.key and f"{asking.user}:{asking.key}"
        conversation_id = speaker.conversation_id(asking.workflow_id)
        self._collection = Collection(self._runs, services.storage.database, conversation_id, self._links)
        if earlier := await services.call(records.with_key, asking.workflow_id, key):
            self._run_id = earlier
        elif named and not (asking.text.strip() or asking.files):
            self._run_id = named.id
        elif is_stale and (remark := _remark_on_settled(asking.text, named)) is not None:
            self._run_id, self._remark = named.id, remark
        else:
            self._run_id = await self._decide(asking, named) or await self._send(asking, speaker, key)

    async def _named_by(self, asking: ClientMessage) -> tuple[Any, bool]:
        """The row of the run that it replies to, and whether that pause has been settled since."""
        _, has_one, written = last_of("assistant", asking.history).rpartition("Reference: ")
        if found := REFERENCE.match(asking.about or (written if has_one else "")):
            with suppress(NotFoundError):
                row = await self._services.call(self._runs.records.row, found[1])
                is_here = row.chat_id == asking.chat if asking.chat else row.is_passing
                if is_here and (row.workflow_id, row.user_id) == (asking.workflow_id, asking.user):
                    return row, int(found[2]) < len(decisions_in(row)) if found[2] else row.status != "waiting"
        return None, False

    async def _decide(self, asking: ClientMessage, named: Any) -> str | None:
        """Only calls that the client was shown can be decided."""
        waiting = [] if asking.is_whole or asking.about else await self._services.call(self._collection.waiting)
        for row in [named] if named else waiting[-1:]:
            shown = (row.collected or {}).get("asked", ())
            calls = [each.model_dump() for each in (await self._runs.get(row.id)).approvals if each.id in shown]
            if calls and not asking.files and (given := read_decisions(asking.text, calls, takes_yes=True)):
                await self._services.dispatcher.decide(
                    row.id, [Decision(**each, by=self._caller.name) for each in given]
                )
                return str(row.id)
        return None

    async def _send(self, asking: ClientMessage, speaker: Speaker, key: str) -> str:
        dispatcher, replaces = self._services.dispatcher, None
        is_remembered = bool(asking.chat) and _remembers(self._workflow)
        if asking.chat and asking.is_whole:
            rows = await self._services.call(self._collection.recent)
            tasks = await self._services.call(self._runs.tasks.latest, self._collection.conversation_id)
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
        call, collection = self._services.call, self._collection
        if earlier := list(filter(None, [self._remark, *await call(collection.take_ended, row.id)])):
            yield Piece("text", "".join(f"{each}\n\n" for each in earlier))
        if row.status != "queued" and not row.subagent:
            async for piece in live.follow(self._runs.events, row.id, (row.collected or {}).get("events", 0)):
                yield piece
            self._require_open()
        self._is_over, self.run = True, (run := await self._runs.get(row.id))
        if run.status == "failed" and not (earlier or run.subagent):
            await call(collection.note_error, row.id)
            raise RunFailedError(run.output)
        is_away = run.subagent and run.status != "waiting"
        words = with_reference(_IN_BACKGROUND, run) if is_away else await call(collection.take, run, live.last_event)
        yield Piece("text", live.rest_of("\n\n".join([words, *await call(collection.take_waiting, row.id)])))
        await call(collection.note_sent, row.id)
        self.usage = collection.usage

    def _require_open(self) -> None:
        if self._runs.events.is_closing:
            raise DeepNodeError(f"The server is shutting down. The run {self._run_id} goes on when it is back.")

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


def _remark_on_settled(text: str, row: Any) -> str | None:
    """For a reply to a pause that is over, as when a client regenerates. None if it is simply the next message."""
    stored, verdicts = decisions_in(row), set()
    with suppress(DeepNodeError):
        verdicts = {each["decision"] for each in read_decisions(text, [{"id": ""}], takes_yes=True)}
    if any(each["decision"] in verdicts or each.get("text") == text.strip() for each in stored):
        return ""
    # A message behind the owner's approval waits. Any other pause it would settle, or cancel, unseen.
    return _NOT_USED if verdicts or (row.status == "waiting" and not row.awaits_owner) else None
