"""Runs in the database, as they are written and executed. Blocking; async code uses `Storage.call`."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, case, exists, func, or_, select, update

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import UNFINISHED
from deepnode.runs.node_results import NodeResults, SavedResult
from deepnode.spec import limits
from deepnode.spec.background import Origin
from deepnode.spec.errors import ConflictError, LimitError, NotFoundError
from deepnode.spec.events import Status
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.steps import StepResult
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.files import TableFiles
from deepnode.storage.tables import runs, workflow_versions
from deepnode.workflow.runner import Verdict
from deepnode.workflow.validation import ValidWorkflow

_IN_CONVERSATION = runs.c.conversation_id == bindparam("conversation")
_ROW = select(runs).where(runs.c.id == bindparam("run"))
_STATUS = select(runs.c.status).where(runs.c.id == bindparam("run"))
_UPDATE = update(runs).where(runs.c.id == bindparam("run"))
_COUNT_QUEUED = select(func.count()).where(_IN_CONVERSATION, runs.c.status == "queued")
_QUEUE = (
    select(runs.c.id, runs.c.status, runs.c.created_at, runs.c.updated_at, runs.c.awaits_owner, runs.c.origin)
    .where(_IN_CONVERSATION, or_(*(runs.c.status == status for status in UNFINISHED)))
    .order_by(runs.c.position)
)
_PAUSED = runs.alias("paused")
# A message from before a pause waits, as `reason_to_supersede` says. So does any behind the owner's approval,
# and all that no person sent.
_IS_HELD_UP = (runs.c.status == "queued") & exists().where(
    _PAUSED.c.conversation_id == runs.c.conversation_id,
    _PAUSED.c.status == "waiting",
    (_PAUSED.c.updated_at > runs.c.created_at) | _PAUSED.c.awaits_owner | runs.c.origin.is_not(None),
)
_BUSY = select(runs.c.conversation_id).where(runs.c.status.in_(["queued", "running"]), ~_IS_HELD_UP).distinct()
_BACKLOG = select(func.count(), func.min(runs.c.created_at)).where(runs.c.status == "queued", ~_IS_HELD_UP)
_DOCUMENT = select(workflow_versions.c.document).where(workflow_versions.c.digest == bindparam("version"))


@dataclass(frozen=True)
class QueueEntry:
    id: str
    status: Status
    created_at: float
    updated_at: float
    awaits_owner: bool | None
    origin: Origin | None
    """None for a message."""


@dataclass(frozen=True)
class SavedRun:
    """All that is needed to execute a run. The workflow is as it was when the run was accepted."""

    id: str
    conversation_id: str
    status: Status
    document: Any
    base_dir: Path
    message: Message
    results: dict[str, StepResult]
    decisions: list[Decision]
    stop_reason: str | None
    attempts: int
    """How often a process began on it and never came back."""
    replaces: str | None
    parent_id: str | None
    subagent: str | None
    """Set for a background task."""


class RunRecords:
    def __init__(self, database: Database, home: Path) -> None:
        self._database = database
        self._home = home
        self.results = NodeResults(database)

    def files(self, run_id: str, node_id: str = "") -> TableFiles:
        """A node's output files, or without a node, the message's attachments."""
        return self.results.files(run_id, node_id)

    def attachments(self, run_id: str) -> Files:
        """By name, in the order that they were sent. Those of a task or a report are by path."""
        return Files({path.split("/", 2)[2]: content for path, content in self.files(run_id).all().data.items()})

    def output_files(self, run_id: str, node_id: str, paths: Sequence[str]) -> Files:
        stored = self.files(run_id, node_id).all().data
        return Files({path: stored.get(path, b"") for path in paths})

    def with_key(self, workflow_id: str, key: str | None) -> str | None:
        if not key:
            return None
        found = self._database.first(
            select(runs.c.id).where(runs.c.workflow_id == workflow_id, runs.c.idempotency_key == key)
        )
        return str(found.id) if found else None

    def add(
        self,
        run_id: str,
        workflow: ValidWorkflow,
        base_dir: Path,
        message: Message,
        key: str | None,
        replaces: str | None = None,
    ) -> str:
        """Returns the run's id, or that of the earlier run with this idempotency key."""
        if earlier := self.with_key(workflow.id, key):
            return earlier
        conversation = message.speaker.conversation_id(workflow.id)
        if self._database.first(_COUNT_QUEUED, conversation=conversation)[0] >= limits.QUEUED_MESSAGES:
            raise LimitError(
                f"This conversation has {limits.QUEUED_MESSAGES} messages queued, which is the limit. "
                "Wait for an answer, or decide the approval that holds them up."
            )
        digest, now = workflow.digest, time.time()
        row: dict[str, Any] = {
            "id": run_id,
            "workflow_id": workflow.id,
            "workflow_version": digest,
            # The data directory is elsewhere for another worker, or after a move.
            "base_dir": "." if base_dir == self._home else str(base_dir),
            "conversation_id": conversation,
            "user_id": message.speaker.user,
            "chat_id": message.speaker.chat,
            "trigger": message.trigger,
            "text": message.text,
            "payload": dict(message.payload),
            "status": "queued",
            "output": "",
            "decisions": [],
            "attempts": 0,
            "idempotency_key": key,
            "replaces": replaces,
            "is_guest": message.is_guest,
            "sender_name": clip(well_formed(message.sender_name), 200),
            "origin": None if message.origin == "message" else message.origin,
            "deliver_at": now if message.deliver or message.origin != "message" else None,
            "history": well_formed([list(each) for each in message.history]) or None,
            "is_passing": message.is_passing,
            "is_cleared": message.is_passing,
            "created_at": now,
            "updated_at": now,
        }
        with self._database.transaction():
            if replaces:
                self._require_replaceable(replaces, conversation)
            self._database.put(workflow_versions, {"digest": digest, "document": workflow.document}, replace=False)
            if not self._database.put(runs, row, replace=False):
                return str(self.with_key(workflow.id, key))  # Another server took the same request just now.
            self.attach(run_id, Files(message.files))
        return run_id

    def attach(self, run_id: str, files: Files) -> None:
        for place, (name, content) in enumerate(files.data.items()):
            self.files(run_id).write(f"/{place:02}/{name}", content)

    def _require_replaceable(self, run_id: str, conversation_id: str) -> None:
        row = self.row(run_id, locked=True)
        (last,) = self._database.first(
            select(func.max(runs.c.position)).where(_IN_CONVERSATION), conversation=conversation_id
        )
        if row.position != last or row.status in UNFINISHED or row.is_cleared or row.origin:
            raise ConflictError("Only a conversation's last message can be sent again, once its run has ended.")

    def is_active(self, run_id: str) -> bool:
        """Whether it is queued or running."""
        row = self._database.first(_STATUS, run=run_id)
        return row is not None and row.status in ("queued", "running")

    def is_held_up(self, run_id: str) -> bool:
        """Whether it is queued behind a run that waits for a person."""
        return self._database.first(select(runs.c.id).where(runs.c.id == run_id, _IS_HELD_UP)) is not None

    def row(self, run_id: str, *, locked: bool = False) -> Any:
        row = self._database.first(_ROW.with_for_update() if locked else _ROW, run=well_formed(run_id))
        if row is None:
            raise NotFoundError(f"There is no run '{clip(run_id, 60)}'. Check the id, and DEEPNODE_HOME.")
        return row

    def load(self, run_id: str) -> SavedRun:
        row = self.row(run_id)
        results = {} if row.status == "queued" else self.results.whole(run_id)
        speaker, payload = Speaker(row.user_id, row.chat_id), row.payload or {}
        earlier: dict[str, Any] = {"history": list(map(tuple, row.history or ())), "is_passing": bool(row.is_passing)}
        sender: dict[str, Any] = {
            "is_guest": bool(row.is_guest),
            "sender_name": row.sender_name or "",
            "origin": row.origin or "message",
        }
        return SavedRun(
            id=run_id,
            conversation_id=row.conversation_id,
            status=row.status,
            document=self._database.first(_DOCUMENT, version=row.workflow_version).document,
            base_dir=self._home / row.base_dir,
            message=Message(row.text, speaker, self.attachments(run_id), row.trigger, payload, **sender, **earlier),
            results=results,
            decisions=[Decision(**decision) for decision in row.decisions],
            stop_reason=row.stop_reason,
            attempts=row.attempts,
            replaces=row.replaces,
            parent_id=row.parent_id,
            subagent=row.subagent,
        )

    def queue(self, conversation_id: str) -> list[QueueEntry]:
        """A conversation's unfinished runs, in arrival order."""
        return [QueueEntry(*row) for row in self._database.rows(_QUEUE, conversation=conversation_id)]

    def unfinished_of(self, user_prefix: str) -> list[str]:
        """The newest first."""
        query = select(runs.c.id).where(runs.c.status.in_(UNFINISHED), runs.c.user_id.startswith(user_prefix))
        return [row.id for row in self._database.rows(query.order_by(runs.c.position.desc()))]

    def stop_requests(self) -> list[tuple[str, str]]:
        """Each unfinished run that is asked to stop, with the reason."""
        asked = (runs.c.status.in_(["queued", "running"]), runs.c.stop_reason.is_not(None))
        return [tuple(row) for row in self._database.rows(select(runs.c.id, runs.c.stop_reason).where(*asked))]

    def busy_conversations(self) -> list[str]:
        """Those with something to do."""
        return [row.conversation_id for row in self._database.rows(_BUSY)]

    def backlog(self) -> tuple[int, float | None]:
        """How many queued messages wait for nothing but a worker or their turn, and when the first arrived."""
        count, oldest = self._database.first(_BACKLOG)
        return count, oldest

    def _update(self, run_id: str, *conditions: Any, **columns: Any) -> bool:
        return bool(self._database.change(update(runs).where(runs.c.id == run_id, *conditions).values(columns)))

    def begin(self, saved: SavedRun) -> None:
        running = {"status": "running", "updated_at": time.time()} if saved.status == "queued" else {}
        self._database.change(_UPDATE, run=saved.id, attempts=saved.attempts + 1, **running)

    def interrupt(self, saved: SavedRun) -> None:
        """The attempt was broken off in good order, so it does not count."""
        self._database.change(_UPDATE, run=saved.id, attempts=saved.attempts)

    def request_stop(self, run_id: str, reason: str, *only_from: Status) -> bool:
        """Saved, so that a restart does not undo it. A waiting run becomes one that is to be worked on."""
        return self._update(
            run_id,
            runs.c.status.in_(only_from or UNFINISHED),
            stop_reason=func.coalesce(runs.c.stop_reason, reason),
            status=case((runs.c.status == "waiting", "running"), else_=runs.c.status),
        )

    def conclude(self, run_id: str, verdict: Verdict, results: Iterable[StepResult] | None = None) -> None:
        """`results` are the saved ones, if they are at hand."""
        ending = {"status": verdict.status, "output": verdict.output, "error": verdict.error}
        self._database.change(
            _UPDATE, run=run_id, **ending, decisions=[], attempts=0, awaits_owner=False, updated_at=time.time()
        )
        if verdict.status == "waiting":
            # A stop that came just as it paused.
            self._update(run_id, runs.c.stop_reason.is_not(None), status="running")
        elif results is None or any(map(_is_interim, results)):
            for node_id, saved in self.results.of_run(run_id).items():
                if _is_interim(saved.result):
                    result = without_conversation(saved.result)
                    result = verdict.imposed_on(result) if result.status == "waiting" else result
                    self.results.amend(run_id, node_id, SavedResult(result, saved.sizes))

    def mark_cleared(self, conversation_id: str, until: float) -> None:
        self._database.change(
            update(runs)
            .where(runs.c.conversation_id == conversation_id, runs.c.created_at <= until)
            .values(is_cleared=True)
        )


def without_conversation(result: StepResult) -> StepResult:
    return replace(result, ports={port: value for port, value in result.ports.items() if port != "messages"})


def _is_interim(result: StepResult) -> bool:
    """Only later steps need the whole conversation, and a copy in every run would add up."""
    return "messages" in result.ports or result.status == "waiting"
