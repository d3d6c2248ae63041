"""One request of a client that gets a reply only when it asks, as over OpenAI's protocol and MCP.

A pause is asked in the reply, and answered by the next message. What has ended meanwhile comes with the next reply.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field, replace

from deepnode.agent.config import AgentConfig
from deepnode.conversations import words
from deepnode.conversations.commands import STARTING_AGAIN, command_in, obey, recalls
from deepnode.conversations.handovers import is_with_person
from deepnode.conversations.live import IDLE_SECONDS, LiveAnswer, Piece, answering_nodes
from deepnode.conversations.pauses import read_decisions
from deepnode.conversations.views import View, view_of
from deepnode.http_common.access import Caller
from deepnode.http_common.services import Services
from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Files
from deepnode.publishing.branches import (
    START,
    History,
    Parent,
    change_before,
    digest_of_last_turn,
    digest_of_turn,
    last_of,
    since_new_start,
)
from deepnode.publishing.unsent_replies import NO_RUN, REFERENCE, REFERENCE_LABEL, UnsentReplies, with_reference
from deepnode.runs.intake import NewRun
from deepnode.runs.record import RunRecord
from deepnode.runs.usage.stored_files import new_bytes, stored_files
from deepnode.spec.audience import Audience
from deepnode.spec.errors import DeepNodeError, InputError, LimitError, NotFoundError, PausedError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Tally
from deepnode.workflow.validation import ValidWorkflow

_abandoning: set[asyncio.Task[None]] = set()
_log = logging.getLogger(__name__)


class NoReplyError(InputError):
    """The message was accepted, and has no answer.

    Clients repeat a request that the server has failed, and so would repeat its actions. They leave a bad one alone.
    """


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
    context: str = ""
    """What the client has put before the user's words, such as passages of a document."""
    reply_id: str = ""
    """The client's own id for the reply that it asks for."""
    parent_id: str = ""
    """The client's own id for the reply that this message follows."""

    @property
    def whole_text(self) -> str:
        return f"{self.context}\n\n{self.text}" if self.context else self.text

    @property
    def parent(self) -> Parent:
        # Without an id for its reply, a message that stands alone may be one of the client's chores.
        is_first = self.reply_id and not last_of("user", self.history)
        return Parent(self.parent_id, digest_of_last_turn(self.history) or (START if is_first else ""))


class Exchange:
    def __init__(
        self, services: Services, caller: Caller, draw: Callable[[View], str], *, is_program: bool = False
    ) -> None:
        """`is_program` says that the client may be a model, which must not approve its own calls."""
        self._services = services
        self._caller = caller
        self._draw = draw
        self._is_program = is_program
        self._runs = services.runs
        self._conversations = services.conversations
        # A chat program that was given the server's token passes on the words of whoever uses it.
        self.audience: Audience = "guest" if caller.audience == "guest" else "member"
        self.language = caller.language
        self._run_id, self._is_over = "", False
        self._opening: list[str] = []
        """What the reply starts with. If the request has no run, that is all of it."""
        self.usage: Tally | None = None if self.audience == "guest" else Tally()
        """What the conversation's runs have used since its last reply."""
        self.view: View | None = None
        self.text = ""
        """The reply, once it is complete."""
        self._asked = ""
        self._marked_id = ""
        """The run that bears this reply's marks, if its client can branch."""

    @property
    def run_id(self) -> str:
        """Empty for a reply that deepnode gives by itself."""
        return self._run_id

    async def begin(self, sent: ClientMessage) -> None:
        services = self._services
        self._caller.require_workflow(sent.workflow_id)
        stored = await services.call(services.workflows.get, sent.workflow_id)
        self._workflow = await self._runs.builds.validate(stored.document)
        sent = replace(sent, history=since_new_start(sent.history))
        named, is_stale = await self._named_by(sent)
        chat = sent.chat or (named.chat_id if named and named.is_one_off else f"one-off-{secrets.token_hex(8)}")
        message = Message(
            sent.whole_text,
            Speaker(sent.user, chat),
            sent.files,
            owner_decides=self._is_program,
            is_one_off=not sent.chat,
            outside_text="a document's passages" if sent.context else "",
            claims=self._caller.claims,
        )
        conversation_id = message.speaker.conversation_id(sent.workflow_id)
        self._unsent = UnsentReplies(self._runs, conversation_id, self.audience, self.language, self._draw)
        self._is_with_person = bool(sent.chat) and await is_with_person(self._runs, conversation_id)
        self._asked = sent.text
        with self.never_repeated():
            await self._act(sent, message, named, is_stale=is_stale)
            if sent.chat and sent.is_whole and not self._marked_id:
                await self._mark_newest(sent)

    async def _act(self, sent: ClientMessage, message: Message, named: RunRecord | None, *, is_stale: bool) -> None:
        services = self._services
        key = f"{sent.user}:{sent.key}" if sent.key else None
        if earlier_id := await self._conversations.repeated(sent.workflow_id, key, message):
            self._run_id = self._marked_id = earlier_id
        elif sent.key and (decided_id := await services.call(self._unsent.decided_with, sent.key, sent.text)):
            self._run_id = decided_id
        elif (command := command_in(Message(sent.text, files=sent.files))) == "stop":
            await self._stop()
        elif command in STARTING_AGAIN:
            await self._start_again(command)
        elif named and not (sent.text.strip() or sent.files):
            self._run_id = named.id
        elif named and is_stale and not self._is_with_person and await self._comes_too_late(sent, named):
            self._run_id = named.id
            self._opening.append((await self._conversations.why_too_late(named.id)).say(self.language))
        else:
            try:
                self._run_id = await self._decide(sent, named) or await self._send(sent, message, key)
            except LimitError as limit:
                self._opening += await services.call(self._unsent.take_ended, NO_RUN)
                if not self._opening:
                    raise
                self._opening.append(words.refusal(limit, self.audience, self.language))

    async def _mark_newest(self, sent: ClientMessage) -> None:
        """For a reply that has no run of its own, such as that to a decision."""
        if newest := await self._services.call(self._runs.records.latest, self._unsent.conversation_id, 1):
            self._marked_id = newest[0].id
            await self._services.call(self._unsent.mark, self._marked_id, sent.reply_id)

    @contextmanager
    def never_repeated(self) -> Iterator[None]:
        """For work after which a run may be under way. A refusal passes, since it has changed nothing."""
        try:
            yield
        except (InputError, PausedError):
            raise
        except Exception as error:
            raise self._no_reply(error) from error

    def _no_reply(self, error: Exception) -> NoReplyError:
        if not isinstance(error, DeepNodeError):
            _log.error("A client's request failed.", exc_info=error)
            error = DeepNodeError("The server failed, and the message may have been accepted. The cause is in its log.")
        return NoReplyError(words.lost_track(error, self.audience, self.language))

    async def _stop(self) -> None:
        said = await obey("stop", self._conversations, self._unsent.conversation_id, self.audience, self.language)
        ended = await self._services.call(self._unsent.take_ended, NO_RUN)
        self._opening = list(filter(None, [*ended, said])) or [Notice("stopped").say(self.language)]

    async def _start_again(self, command: str) -> None:
        ended = await self._services.call(self._unsent.take_ended, NO_RUN)
        conversation_id, has_recall = self._unsent.conversation_id, recalls(self._workflow.document)
        said = await obey(
            command, self._conversations, conversation_id, self.audience, self.language, recalls=has_recall
        )
        self._opening = [*ended, said]

    async def _named_by(self, sent: ClientMessage) -> tuple[RunRecord | None, bool]:
        """The run that it replies to, and whether that pause has been settled since."""
        _, has_one, written = last_of("assistant", sent.history).rpartition(REFERENCE_LABEL)
        if found := REFERENCE.match(sent.about or (written if has_one else "")):
            with suppress(NotFoundError):
                record = await self._runs.record(found[1])
                is_here = record.chat_id == sent.chat if sent.chat else record.is_one_off
                if is_here and (record.workflow_id, record.user_id) == (sent.workflow_id, sent.user):
                    has_moved_on = int(found[2]) < len(record.decisions) if found[2] else record.status != "waiting"
                    return record, has_moved_on or record.stop_request is not None
        return None, False

    async def _comes_too_late(self, sent: ClientMessage, named: RunRecord) -> bool:
        """For a reply to a pause that is over, as when a client regenerates. False if it is simply the next message."""
        with suppress(InputError):
            if read_decisions(sent.text, [{"id": ""}], takes_yes=True):
                return True
        if any(decision.text == sent.whole_text.strip() for decision in named.decisions):
            return True
        # It would otherwise settle, or cancel, a later pause that the client has not been shown.
        pause = await self._services.call(self._runs.decisions.open_in, named)
        return bool(pause) and pause.effect_of_message(is_newer=True) != "is_held"

    async def _decide(self, sent: ClientMessage, named: RunRecord | None) -> str | None:
        """Only calls that the client was shown can be decided."""
        waiting = [] if sent.is_whole or sent.about else await self._services.call(self._unsent.waiting)
        record = named or next(reversed(waiting), None)
        if record is None or sent.files:
            return None
        calls = (await self._runs.get(record.id)).approvals
        shown = [call for call in calls if call.id in record.sent_to_client.get("asked", ())]
        # With none shown, a decision is meant for the owner's call, and is refused. A "yes" may mean something else.
        meant = shown or [call for call in calls if call.approver == "owner"]
        takes_yes = bool(shown) and not self._is_with_person
        given = read_decisions(sent.text, [dict(call) for call in meant], takes_yes=takes_yes) if meant else []
        if not given:
            return None
        decisions = [Decision(**each, by=self._caller.name) for each in given]
        if sent.key and shown:
            await self._services.call(self._unsent.note_decision, record.id, sent.key, sent.text)
        await self._conversations.decide(record.id, decisions, self.audience)
        return record.id

    async def _send(self, sent: ClientMessage, message: Message, key: str | None) -> str:
        conversation_id, replaces = self._unsent.conversation_id, None
        is_remembered = bool(sent.chat) and _remembers(self._workflow)
        can_branch = bool(sent.chat) and sent.is_whole
        # What a person has read cannot be taken back.
        if can_branch and not self._is_with_person:
            records = await self._services.call(self._unsent.recent)
            match change_before(sent.parent, records):
                case "last_message":
                    replaces = next(each.id for each in records if not each.joined_to)
                    await self._conversations.stop(replaces, self.audience)
                case "branch":
                    await self._conversations.rewind(conversation_id, self.audience)
                    discarded = [record.id for record in reversed(records)]
                    self._opening += await self._services.call(self._unsent.take_discarded, discarded)
                    is_remembered = False
        # A system message joins the prompt, where a guest's words would pass for the owner's.
        is_trusted = self.audience != "guest"
        history = [each for each in sent.history if (is_trusted if each[0] == "system" else not is_remembered)]
        files = sent.files if is_remembered else {**sent.earlier_files, **sent.files}
        if files and self._caller.allowance:
            await self._count_new(sent, Files(files))
        whole = replace(message, files=files, history=history)
        run_id = await self._conversations.send_once(
            NewRun(self._workflow, self._services.storage.home, whole, key, replaces)
        )
        if can_branch:
            self._run_id = self._marked_id = run_id
            await self._services.call(self._unsent.mark, run_id, sent.reply_id, sent.parent.marks)
        return run_id

    async def _count_new(self, sent: ClientMessage, files: Files) -> None:
        """A client sends its earlier messages' files again and again, and they are stored once."""
        storage = self._services.storage
        stored = await storage.call(stored_files, storage.database, sent.workflow_id, sent.user)
        await self._services.count_files(await storage.call_slow(new_bytes, stored, files), self._caller.allowance)

    async def reply(self, *, streams: bool) -> AsyncIterator[Piece]:
        """Its `text` pieces make up the reply. It raises a NoReplyError if there is none."""
        try:
            texts = []
            async for piece in self._reply(streams=streams):
                texts.append(piece.text if piece.kind == "text" else "")
                yield piece
            self.text = "".join(texts)
            await self._note_sent()
        except NoReplyError:
            raise
        except Exception as error:
            raise self._no_reply(error) from error

    async def _reply(self, *, streams: bool) -> AsyncIterator[Piece]:
        call, unsent = self._services.call, self._unsent
        if not self._run_id:
            yield Piece("text", "\n\n".join(self._opening))
            return
        async for record in self._runs.until_its_turn(self._run_id, IDLE_SECONDS):
            self._run_id = record.id
            if record.status == "queued":
                yield Piece("idle")
        if earlier := [*self._opening, *await call(unsent.take_ended, record.id)]:
            yield Piece("text", "".join(f"{each}\n\n" for each in earlier))
        answering = await answering_nodes(self._runs, record.id) if streams else set()
        live = LiveAnswer(answering, self.audience, self.language)
        if record.status != "queued" and record.kind != "task":
            pieces = live.follow(self._runs.events, record.id, record.sent_to_client.get("events", 0))
            async with aclosing(pieces):
                async for piece in pieces:
                    yield piece
                    if piece.kind == "idle" and record.kind != "message" and await self._is_postponed(record.id):
                        break
            self._runs.require_open(record.id)
        self._is_over, run = True, await self._runs.get(record.id)
        self.view = view_of(run, self.audience, self.language)
        if run.ending == "failed" and not (earlier or self.view.answer or run.kind == "task"):
            await call(unsent.note_error, record.id)
            raise NoReplyError(self.view.output)
        if run.kind == "task" and run.status != "waiting":
            own = with_reference(Notice("in_background").say(self.language), run)
        elif run.status == "running":
            own = with_reference(Notice("postponed").say(self.language), run)
        else:
            own = await call(unsent.take, run, live.last_event)
        if run.ending == "handed_over":
            since = await call(unsent.take_ended, record.id)
            parts = list(filter(None, [own, *since])) or (
                [] if earlier else [Notice("passed_to_person").say(self.language)]
            )
        else:
            parts = [own, *await call(unsent.take_waiting, record.id)]
        yield Piece("text", live.rest_of("\n\n".join(parts)))

    async def _is_postponed(self, run_id: str) -> bool:
        return (await self._runs.record(run_id)).retry_at is not None

    async def _note_sent(self) -> None:
        if self._marked_id:
            await self._services.call(self._unsent.mark, self._marked_id, digest_of_turn(self._asked, self.text))
        await self._services.call(self._unsent.note_sent, self._run_id or NO_RUN)
        self.usage = self.usage and self._unsent.usage

    def let_run_on(self) -> str | None:
        """For a client that cannot wait any longer, and will ask again. The run's id, or None if the reply is due."""
        if self._is_over or not self._run_id:
            return None
        self._is_over = True
        return self._run_id

    def leave(self) -> None:
        """Stops the run if the client has gone before its reply, so that it does not go on spending unseen."""

        async def abandon() -> None:
            with suppress(DeepNodeError):
                await self._conversations.abandon(self._run_id)

        if self._run_id and not (self._is_over or self._runs.events.is_closing):
            _abandoning.add(task := asyncio.create_task(abandon(), context=Context()))
            task.add_done_callback(_abandoning.discard)


def _remembers(workflow: ValidWorkflow) -> bool:
    return any(
        isinstance(node.config, AgentConfig) and node.config.conversation_memory for node in workflow.nodes.values()
    )
