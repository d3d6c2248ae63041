"""Finds stored runs. Blocking; async code uses `Storage.call`. `lifecycle.py` changes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, or_, select, true

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.node_results import NodeResults
from deepnode.runs.queues import Queues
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

_IS_UNFINISHED = or_(*(runs.c.status == status for status in UNFINISHED))
_BY_ID = select(runs).where(runs.c.id == bindparam("run"))
_LOCKED_BY_ID = _BY_ID.with_for_update()
_STATUS = select(runs.c.status).where(runs.c.id == bindparam("run"))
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
        record = self.get(run_id)
        return SavedRun(
            record=record,
            document=self._database.first(_DOCUMENT, version=record.workflow_version).document,
            base_dir=self._home / record.base_dir,
            message=self.message_of(record),
            results={} if record.status == "queued" else self.results.whole(run_id),
        )

    def message_of(self, record: RunRecord, *, has_files: bool = True) -> Message:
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
        row = self._database.first(_STATUS, run=run_id)
        return row is not None and row.status in ACTIVE

    def stop_requests(self) -> dict[str, Cause]:
        """By id: the unfinished runs that are asked to stop."""
        return {row.id: row.stop_request for row in self._database.rows(_STOP_REQUESTS)}

    # Of a conversation, a user or a workflow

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
