"""Finds stored runs. Blocking; async code uses `Storage.call`. `lifecycle.py` changes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, false, func, or_, select, true

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.node_results import NodeResults
from deepnode.runs.queues import FOLLOWS_PERSON, IS_WITH_PERSON, Queues
from deepnode.runs.record import ACTIVE, UNFINISHED, RunRecord, is_dropped, origin_of
from deepnode.spec.actions import any_effect
from deepnode.spec.endings import Cause
from deepnode.spec.errors import NotFoundError
from deepnode.spec.exposure import Exposure
from deepnode.spec.steps import StepResult
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.files import TableFiles
from deepnode.storage.run_table import runs
from deepnode.storage.tables import workflow_versions
from deepnode.storage.zone_table import user_zones

_IS_UNFINISHED = or_(*(runs.c.status == status for status in UNFINISHED))
_BY_ID = select(runs).where(runs.c.id == bindparam("run"))
_LOCKED_BY_ID = _BY_ID.with_for_update()
_USERS_ZONE = select(user_zones.c.timezone).where(
    user_zones.c.workflow_id == runs.c.workflow_id, user_zones.c.user_id == runs.c.user_id
)
_TO_EXECUTE = _BY_ID.add_columns(
    IS_WITH_PERSON.label("is_with_person"),
    FOLLOWS_PERSON.label("follows_person"),
    _USERS_ZONE.scalar_subquery().label("timezone"),
)
_STATUS = select(runs.c.status, runs.c.ending, IS_WITH_PERSON.label("is_with_person")).where(
    runs.c.id == bindparam("run")
)
_IS_STANDING_HANDOVER = (runs.c.status == "waiting") & (runs.c.kind == "handover")
_STOP_REQUESTS = select(runs.c.id, runs.c.stop_request).where(
    runs.c.status.in_(ACTIVE), runs.c.stop_request.is_not(None)
)
_DOCUMENT = select(workflow_versions.c.document).where(workflow_versions.c.digest == bindparam("version"))


@dataclass(frozen=True)
class SavedRun:
    """All that is needed to execute a run. The workflow is as it was when the run was accepted."""

    record: RunRecord
    document: Any
    base_dir: Path
    message: Message
    results: dict[str, StepResult]
    thread_ids: Mapping[str, str] = field(default_factory=dict)
    """By node, as far as they are known already."""
    is_with_person: bool = False
    follows_person: bool = False
    """Whether the agents have yet to hear what was said in a hand-over."""


class ToExecute(NamedTuple):
    record: RunRecord
    is_with_person: bool
    follows_person: bool
    timezone: str
    """Its user's own, if they have one."""


class Activity(NamedTuple):
    is_active: bool
    is_silenced: bool
    """Whether a person answers in its place, for now or for good."""


def tasks_of(conversation_id: str) -> ColumnElement[bool]:
    # "$" follows "#", so this range holds the queues of its tasks, and the index serves it.
    return (runs.c.conversation_id > f"{conversation_id}#") & (runs.c.conversation_id < f"{conversation_id}$")


def with_tasks(conversation_id: str) -> ColumnElement[bool]:
    return (runs.c.conversation_id == conversation_id) | tasks_of(conversation_id)


class RunRecords:
    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home
        self.results = NodeResults(database)
        self.queues = Queues(database)

    def get(self, run_id: str, *, locked: bool = False) -> RunRecord:
        row = self._database.first(_LOCKED_BY_ID if locked else _BY_ID, run=well_formed(run_id))
        if row is None:
            raise no_such_run(run_id)
        return RunRecord.of(row)

    def found_by(self, query: Select[Any]) -> list[RunRecord]:
        return list(map(RunRecord.of, self._database.rows(query)))

    def with_key(self, workflow_id: str, key: str | None) -> RunRecord | None:
        if not key:
            return None
        query = select(runs).where(runs.c.workflow_id == workflow_id, runs.c.idempotency_key == key)
        return next(iter(self.found_by(query)), None)

    def load(self, run_id: str) -> SavedRun:
        record, is_with_person, follows_person, timezone = self.to_execute(run_id)
        return SavedRun(
            record=record,
            document=self._database.first(_DOCUMENT, version=record.workflow_version).document,
            base_dir=self._home / record.base_dir,
            message=self.message_of(record, timezone=timezone),
            results={} if record.status == "queued" else self.results.whole(run_id),
            is_with_person=is_with_person,
            follows_person=follows_person,
        )

    def to_execute(self, run_id: str) -> ToExecute:
        """All in one statement."""
        if (row := self._database.first(_TO_EXECUTE, run=well_formed(run_id))) is None:
            raise no_such_run(run_id)
        record, timezone = RunRecord.of(row), row.timezone or ""
        if record.kind == "task":
            return ToExecute(record, self.standing_handover(record.users_conversation_id) is not None, False, timezone)
        return ToExecute(record, bool(row.is_with_person), bool(row.follows_person), timezone)

    def message_of(self, record: RunRecord, *, has_files: bool = True, timezone: str = "") -> Message:
        return Message(
            record.text,
            record.speaker,
            self.attachments(record.id) if has_files else Files(),
            record.trigger,
            record.payload,
            is_guest=record.is_guest,
            is_personal=record.is_personal,
            owner_decides=record.owner_decides,
            sender_name=record.sender_name,
            claims=record.claims,
            origin=origin_of(record.kind),
            history=[(role, text) for role, text in record.history],
            is_one_off=record.is_one_off,
            exposure=Exposure.from_stored(record.exposure),
            timezone=timezone,
        )

    # Files

    def files(self, run_id: str, node_id: str = "") -> TableFiles:
        """A node's output files, or without a node, the message's attachments."""
        return self.results.files(run_id, node_id)

    def attach(self, run_id: str, files: Files) -> None:
        for place, (name, content) in enumerate(files.data.items()):
            self.files(run_id).write(f"/{place:02}/{name}", content)

    def attachments(self, run_id: str) -> Files:
        """By name, in the order that they were sent. Those of a task or a report are by path."""
        return Files({path.split("/", 2)[2]: content for path, content in self.files(run_id).all().data.items()})

    def output_files(self, run_id: str, node_id: str, paths: Sequence[str]) -> Files:
        stored = self.files(run_id, node_id).all().data
        return Files({path: stored.get(path, b"") for path in paths})

    # Under way

    def is_active(self, run_id: str) -> bool:
        return self.activity(run_id).is_active

    def activity(self, run_id: str) -> Activity:
        if (row := self._database.first(_STATUS, run=run_id)) is None:
            return Activity(is_active=False, is_silenced=False)
        return Activity(row.status in ACTIVE, row.ending == "handed_over" or (row.is_with_person and not row.ending))

    def expired(self, now: float) -> list[RunRecord]:
        """Those that have waited past their time limit."""
        return self.found_by(select(runs).where(runs.c.status == "waiting", runs.c.expires_at < now))

    def stop_requests(self) -> dict[str, Cause]:
        """By id: the unfinished runs that are asked to stop."""
        return {row.id: row.stop_request for row in self._database.rows(_STOP_REQUESTS)}

    # With a person

    def standing_handover(self, conversation_id: str) -> RunRecord | None:
        query = select(runs).where(runs.c.conversation_id == conversation_id, _IS_STANDING_HANDOVER)
        return next(iter(self.found_by(query)), None)

    def standing_handovers(self, workflow_id: str) -> list[RunRecord]:
        return self.found_by(select(runs).where(runs.c.workflow_id == workflow_id, _IS_STANDING_HANDOVER))

    def unheard_handovers(self, conversation_id: str) -> list[RunRecord]:
        """Those that have ended, and of which the agents have yet to hear. The oldest first."""
        query = select(runs).where(runs.c.conversation_id == conversation_id, runs.c.is_unheard == true())
        return sorted((each for each in self.found_by(query) if not each.is_cleared), key=lambda each: each.position)

    def said_during(self, handover_id: str, *, latest: int | None = None) -> list[RunRecord]:
        """The user's messages and the replies to them, the oldest first."""
        query = select(runs).where(runs.c.parent_id == handover_id, runs.c.kind != "notice")
        return self.found_by(query.order_by(runs.c.position.desc()).limit(latest))[::-1]

    def has_dropped_answer(self, handover: RunRecord) -> bool:
        """Whether a run that was under way when it began has ended without its answer."""
        earlier = (runs.c.conversation_id == handover.conversation_id, runs.c.position < handover.position)
        gave_way = (runs.c.status == "stopped", runs.c.cause == "handed_over", runs.c.updated_at >= handover.created_at)
        return self._database.first(select(runs.c.id).where(*earlier, *gave_way).limit(1)) is not None

    def replies_after(self, record: RunRecord, count: int) -> list[RunRecord]:
        """The first of the replies and notices that have followed it in its conversation."""
        later = (runs.c.conversation_id == record.users_conversation_id, runs.c.position > record.position)
        query = select(runs).where(*later, runs.c.is_cleared == false(), runs.c.kind.in_(["reply", "notice"]))
        return self.found_by(query.order_by(runs.c.position).limit(count))

    def running_beside_people(self) -> list[str]:
        """The ids of the runs and tasks at work in the conversations that are with a person."""
        standing = self._database.rows(select(runs.c.conversation_id).where(_IS_STANDING_HANDOVER))
        taken = {row.conversation_id for row in standing}
        running = select(runs.c.id, runs.c.conversation_id).where(runs.c.status == "running")
        rows = self._database.rows(running) if taken else ()
        return [row.id for row in rows if row.conversation_id.partition("#")[0] in taken]

    # Of a conversation, a user or a workflow

    def last_in(self, conversation_id: str) -> RunRecord | None:
        """Also if it has been cleared since."""
        last = select(func.max(runs.c.position)).where(runs.c.conversation_id == conversation_id)
        return next(iter(self.found_by(select(runs).where(runs.c.position == last.scalar_subquery()))), None)

    def latest(self, conversation_id: str, count: int) -> list[RunRecord]:
        """Since it was last cleared, the newest first."""
        is_shown = ~runs.c.is_cleared | runs.c.is_one_off
        query = select(runs).where(runs.c.conversation_id == conversation_id, is_shown)
        return self.found_by(query.order_by(runs.c.position.desc()).limit(count))

    def unfinished_in(self, conversation_id: str) -> list[RunRecord]:
        """With its tasks, the oldest first. They stay locked until the transaction ends."""
        query = select(runs).where(with_tasks(conversation_id), _IS_UNFINISHED)
        return self.found_by(query.order_by(runs.c.position).with_for_update())

    def unfinished_of(self, workflow_id: str, user_prefix: str = "") -> list[RunRecord]:
        """The oldest first."""
        query = select(runs).where(runs.c.workflow_id == workflow_id, runs.c.user_id.startswith(user_prefix))
        return self.found_by(query.where(_IS_UNFINISHED).order_by(runs.c.position))

    def can_run_again(self, record: RunRecord) -> bool:
        """Whether it was dropped before it did anything that a second run would do once more."""
        if not is_dropped(record.kind, record.ending, record.cause) or record.run_again_as:
            return False
        kept = (each for saved in self.results.of_run(record.id).values() for each in saved.result.remembered)
        return not (record.has_tasks or any_effect(record.actions) or any(each.kind == "reminder" for each in kept))

    def to_run_again(self, workflow_id: str) -> list[str]:
        """The dropped runs in the Inbox that can be, the oldest first."""
        query = select(runs).where(runs.c.needs_review == true(), runs.c.workflow_id == workflow_id)
        return [record.id for record in self.found_by(query.order_by(runs.c.position)) if self.can_run_again(record)]

    def has_any(self, workflow_id: str, *, from_server: bool = False) -> bool:
        """A server's workflows have the data directory as their folder."""
        query = select(runs.c.id).where(runs.c.workflow_id == workflow_id).limit(1)
        return self._database.first(query.where(runs.c.base_dir == ".") if from_server else query) is not None

    def documents_in_use(self) -> list[Any]:
        """The versions of workflows that unfinished runs will go on with."""
        in_use = select(runs.c.workflow_version).where(_IS_UNFINISHED)
        query = select(workflow_versions.c.document).where(workflow_versions.c.digest.in_(in_use))
        return [row.document for row in self._database.rows(query)]

    def conversations_by_run(self, workflow_id: str, user: str | None) -> dict[str, str]:
        """For all runs of a workflow, or of one of its users."""
        query = select(runs.c.id, runs.c.conversation_id).where(runs.c.workflow_id == workflow_id)
        rows = self._database.rows(query.where(runs.c.user_id == user) if user else query)
        return {row.id: row.conversation_id for row in rows}

    def endings_in_order(self, run_ids: Sequence[str]) -> list[str]:
        """Those of them that have ended, in the order in which they did."""
        query = select(runs.c.id).where(runs.c.id.in_(run_ids), ~_IS_UNFINISHED)
        return [row.id for row in self._database.rows(query.order_by(runs.c.updated_at, runs.c.position))]


def no_such_run(run_id: str) -> NotFoundError:
    return NotFoundError(f"There is no run '{clip(run_id, 60)}' here. Check its id.")
