"""Saves a message as a queued run. One transaction counts it, and lets it act on what waits. Blocking."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import func, select

from deepnode.expressions.zones import zone_named
from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.handovers import Handovers
from deepnode.runs.late_messages import LateMessages
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.records import RunRecords, SavedRun
from deepnode.runs.tasks import Tasks
from deepnode.runs.usage.spending import Account
from deepnode.runs.usage.stored_files import require_room
from deepnode.spec import limits
from deepnode.spec.errors import ConflictError, InputError, LimitError
from deepnode.spec.exposure import Exposure
from deepnode.spec.handover import DEFAULT_TIMEOUT_HOURS
from deepnode.spec.triggers import Message
from deepnode.spec.user import checked_claims
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage
from deepnode.storage.tables import workflow_versions
from deepnode.storage.uploads import Uploads
from deepnode.storage.user_zones import UserZones
from deepnode.workflow.validation import ValidWorkflow


@dataclass(frozen=True)
class NewRun:
    workflow: ValidWorkflow
    base_dir: Path
    message: Message
    key: str | None = None
    """A message with the idempotency key of an earlier one gets that run, unless that can be run again."""
    replaces: str | None = None
    runs_again: str | None = None
    """The dropped run whose message this is."""
    alongside: Callable[[str], object] | None = None
    """It is given the run's id in the same transaction, and can refuse the run by raising."""
    asks_for_person: str | None = None
    """For a message that starts a hand-over and no agent: the user's reason, which may be empty."""
    credentials_version: bytes | None = None
    """If the sender has just read it along with the workflow, which saves a trip to the storage."""
    asks_for_draft: bool = False
    """Whether the owner is trying the workflow out, as the canvas's chat does."""
    is_draft: bool = False
    """Whether they got a draft that differs from the live version."""

    @property
    def is_urgent(self) -> bool:
        return self.message.origin == "message"

    @property
    def conversation_id(self) -> str:
        return self.message.speaker.conversation_id(self.workflow.id)


@dataclass(frozen=True)
class Accepted:
    run_id: str
    queues: list[str]
    """Those that now have work."""
    begun: SavedRun | None = None
    """The run, if its attempt has begun in the same transaction."""


def checked(message: Message) -> Message:
    """Raises for what cannot run at all."""
    files = Files(well_formed(Files(message.files).data))
    message = replace(message, text=well_formed(message.text), files=files, payload=well_formed(dict(message.payload)))
    limits.check_text(message.text)
    limits.check_attachments(message.files)
    if not message.text.strip() and not message.files:
        raise InputError(Notice("message_is_empty"))
    timezone = message.timezone and zone_named(message.timezone).key
    return replace(message, claims=checked_claims(message.claims), timezone=timezone)


class Intake:
    def __init__(
        self,
        storage: Storage,
        records: RunRecords,
        lifecycle: Lifecycle,
        late_messages: LateMessages,
        tasks: Tasks,
        handovers: Handovers,
    ) -> None:
        self._storage = storage
        self._home = storage.home
        self._database = storage.database
        self._conversations = storage.conversations
        self._records = records
        self._lifecycle = lifecycle
        self._late_messages = late_messages
        self._tasks = tasks
        self._handovers = handovers

    def accept_with_files(self, run_id: str, new: NewRun) -> Accepted:
        """The files are stored first, since that may take long."""
        if new.message.is_guest:
            require_room(self._storage, new.workflow.id, new.message.speaker.user, Files(new.message.files))
        with Uploads(self._database).staged(Files(new.message.files)) as files:
            return self.accept(run_id, replace(new, message=replace(new.message, files=files)))

    def accept(self, run_id: str, new: NewRun, *, may_begin: bool = False) -> Accepted:
        """With `may_begin`, a worker holds the run's lock, and waits for it."""
        workflow, message = new.workflow, new.message
        with self._database.transaction():
            if new.alongside:
                new.alongside(run_id)
            if earlier_id := self._done_by_earlier(run_id, new):
                return Accepted(earlier_id, [])
            if new.replaces:
                self._require_replaceable(new.replaces, new.conversation_id)
            queue = self._records.queues.of(new.conversation_id)
            may_be_for_person = new.asks_for_person is not None or any(entry.kind == "handover" for entry in queue)
            if new.is_urgent and may_be_for_person:
                if accepted := self._accept_for_person(run_id, new):
                    return accepted
                queue = self._records.queues.of(new.conversation_id)
            # Counted apart, so that deliveries cannot lock a person out of their conversation.
            alike = (entry for entry in queue if (entry.kind == "message") == new.is_urgent)
            if sum(entry.status == "queued" for entry in alike) >= limits.QUEUED_MESSAGES:
                raise LimitError(Notice("queue_is_full", most=limits.QUEUED_MESSAGES))
            if not self._insert(run_id, new):
                return self.accept(run_id, replace(new, alongside=None))  # Another server has just taken its key.
            answered = None
            if message.origin == "message":
                tasks = self._tasks.under_way(new.conversation_id) if workflow.has_background_tasks else []
                begun = [entry.id for entry in queue if entry.status != "queued"] + [task.id for task in tasks]
                answered = self._late_messages.apply_to_pauses(begun, message.claims)
            # An answer that a limit refused would leave its run waiting for ever.
            self._account(run_id, new).count_message(is_limited=not answered)
            if may_begin and not queue and not answered:
                return Accepted(run_id, [], self._begin(run_id, new))
        return Accepted(run_id, [answered.conversation_id if answered else new.conversation_id])

    def _accept_for_person(self, run_id: str, new: NewRun) -> Accepted | None:
        """It leaves alone whatever waits. None if the agent has just got the conversation back."""
        with self._handovers.changing(new.conversation_id) as standing:
            if standing is None and new.asks_for_person is None:
                return None
            if not self._insert(run_id, replace(new, replaces=None)):
                return self.accept(run_id, replace(new, alongside=None))  # Another server has just taken its key.
            if standing:
                self._handovers.keep(run_id, standing)
            else:
                hours = new.workflow.handover_hours or DEFAULT_TIMEOUT_HOURS
                self._handovers.ask_for_user(run_id, well_formed(new.asks_for_person or ""), hours)
            self._account(run_id, new, is_for_person=True).count_message(is_limited=True)
        return Accepted(run_id, [] if standing else [new.conversation_id])

    def _account(self, run_id: str, new: NewRun, *, is_for_person: bool = False) -> Account:
        user, is_guest = new.message.speaker.user, new.message.is_guest
        return Account(self._database, new.workflow, user, run_id, is_guest=is_guest, is_for_person=is_for_person)

    def _done_by_earlier(self, run_id: str, new: NewRun) -> str | None:
        """The id of the run that already stands for this message. One that was dropped hands it on instead."""
        records = self._records
        earlier = records.get(new.runs_again) if new.runs_again else records.with_key(new.workflow.id, new.key)
        if earlier is None or (records.can_run_again(earlier) and self._lifecycle.hand_on(earlier.id, to=run_id)):
            return None
        if new.runs_again:
            raise ConflictError(
                "Only a webhook's or a schedule's run that failed before any action or reminder can be run again, "
                "and only once."
            )
        return earlier.id

    def _begin(self, run_id: str, new: NewRun) -> SavedRun:
        record, is_with_person, follows_person, timezone = self._records.to_execute(run_id)
        agents, thread_ids = new.workflow.remembering_agents, {}
        self._lifecycle.begin(record)
        # Of several agents, the one that runs first gets the conversation's bare id.
        if len(agents) == 1 and not record.is_one_off:
            thread_ids[agents[0]] = self._conversations.thread_id(new.conversation_id, agents[0])
        message = self._records.message_of(record, has_files=bool(new.message.files), timezone=timezone)
        return SavedRun(
            record, new.workflow.document, new.base_dir, message, {}, thread_ids, is_with_person, follows_person
        )

    def _insert(self, run_id: str, new: NewRun) -> bool:
        workflow, message = new.workflow, new.message
        self._database.put(workflow_versions, {"digest": workflow.digest, "document": workflow.document}, replace=False)
        is_new = self._lifecycle.accept(
            run_id,
            message.origin,
            workflow_id=workflow.id,
            workflow_version=workflow.digest,
            is_draft=new.is_draft,
            # The data directory is elsewhere for another worker, or after a move.
            base_dir="." if new.base_dir == self._home else str(new.base_dir),
            conversation_id=new.conversation_id,
            user_id=message.speaker.user,
            chat_id=message.speaker.chat,
            sender_name=clip(well_formed(message.sender_name), 200),
            claims=dict(message.claims),
            is_guest=message.is_guest,
            is_personal=message.is_personal,
            owner_decides=message.owner_decides or message.is_guest,
            trigger=message.trigger,
            text=message.text,
            payload=dict(message.payload),
            history=well_formed([list(each) for each in message.history]),
            is_one_off=message.is_one_off,
            exposure=Exposure.joined([message.exposure, Exposure.to(message.outside_text)]).as_stored(),
            is_cleared=message.is_one_off,
            idempotency_key=new.key,
            replaces=new.replaces,
            deliver_at=time.time() if message.deliver or message.origin != "message" else None,
        )
        if is_new:
            self._records.attach(run_id, Files(message.files))
            if message.timezone and message.is_personal:
                UserZones(self._database, workflow.id).report(message.speaker.user, message.timezone)
        return is_new

    def _require_replaceable(self, run_id: str, conversation_id: str) -> None:
        """The messages that joined a run are part of it, and background work that is under way gives way to it."""
        record = self._records.get(run_id, locked=True)
        own = (runs.c.conversation_id == conversation_id, runs.c.joined_to.is_distinct_from(run_id))
        has_spoken = (runs.c.kind == "message") | runs.c.ending.is_not(None)
        (last,) = self._database.first(select(func.max(runs.c.position)).where(*own, has_spoken))
        if record.position != last or not record.has_ended or record.is_cleared or record.kind != "message":
            raise ConflictError(Notice("only_last_message"))
