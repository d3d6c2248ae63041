"""Runs in the database. Blocking; async code calls it through `Storage.call`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import func, select, update

from deepnode.runs.view import UNFINISHED, Run, RunNode, Status
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.spec.identity import Speaker
from deepnode.spec.text import clip
from deepnode.spec.usage import Usage
from deepnode.storage.database import Database
from deepnode.storage.encoding import pack, unpack
from deepnode.storage.files import TableFiles
from deepnode.storage.tables import node_results, runs, workflow_versions
from deepnode.workflow.runner import Message, NodeResult, Verdict
from deepnode.workflow.validation import ValidWorkflow


class UnknownRunError(InputError):
    pass


@dataclass(frozen=True)
class QueueEntry:
    id: str
    status: Status
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class RunSummary:
    id: str
    workflow_id: str
    status: Status
    created_at: float
    text: str


@dataclass(frozen=True)
class SavedRun:
    """All that is needed to execute a run, as it was when the run was accepted."""

    status: Status
    document: Any
    base_dir: Path
    message: Message
    results: dict[str, NodeResult]


class RunRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self, run_id: str, node_id: str = "") -> TableFiles:
        """A node's output files, or without a node, the message's attachments."""
        return TableFiles(self._database, f"run:{run_id}:{node_id}")

    def add(self, run_id: str, workflow: ValidWorkflow, base_dir: Path, message: Message) -> None:
        conversation = message.speaker.conversation_id(workflow.id)
        queued = select(func.count()).where(runs.c.conversation_id == conversation, runs.c.status == "queued")
        if self._database.rows(queued)[0][0] >= limits.QUEUED_MESSAGES:
            raise InputError(
                f"This conversation has {limits.QUEUED_MESSAGES} messages queued, which is the limit. "
                "Wait for an answer, or decide the approval that holds them up."
            )
        digest = workflow.digest
        self._database.put(workflow_versions, {"digest": digest, "document": workflow.document}, replace=False)
        for place, (name, content) in enumerate(message.files.items()):
            self.files(run_id).write(f"/{place:02}/{name}", content)
        row = {
            "id": run_id,
            "workflow_id": workflow.id,
            "workflow_version": digest,
            "base_dir": str(base_dir),
            "conversation_id": conversation,
            "user_id": message.speaker.user,
            "chat_id": message.speaker.chat,
            "trigger": message.trigger,
            "text": message.text,
            "status": "queued",
            "output": "",
            "created_at": (now := time.time()),
            "updated_at": now,
        }
        self._database.put(runs, row, replace=False)

    def _row(self, run_id: str) -> Any:
        row = self._database.first(select(runs).where(runs.c.id == run_id))
        if row is None:
            raise UnknownRunError(f"There is no run '{clip(run_id, 60)}'. Check the id, and DEEPNODE_HOME.")
        return row

    def _results(self, run_id: str) -> dict[str, NodeResult]:
        query = select(node_results).where(node_results.c.run_id == run_id)
        return {row.node_id: unpack(row.result) for row in self._database.rows(query)}

    def load(self, run_id: str) -> SavedRun:
        row, results = self._row(run_id), self._results(run_id)
        version = select(workflow_versions.c.document).where(workflow_versions.c.digest == row.workflow_version)
        for node_id, result in results.items():
            if "files" in result:
                result["files"] = self.output_files(run_id, node_id, list(result["files"]))
        attached = self.files(run_id)
        files = {entry.path.split("/", 2)[2]: attached.read(entry.path) or b"" for entry in attached.walk("/")}
        message = Message(row.text, Speaker(row.user_id, row.chat_id), files, row.trigger)
        return SavedRun(row.status, self._database.rows(version)[0].document, Path(row.base_dir), message, results)

    def output_files(self, run_id: str, node_id: str, paths: Sequence[str]) -> dict[str, bytes]:
        return {path: self.files(run_id, node_id).read(path) or b"" for path in paths}

    def queue(self, run_id: str) -> list[QueueEntry]:
        """The unfinished runs of this run's conversation, in arrival order."""
        conversation = select(runs.c.conversation_id).where(runs.c.id == run_id).scalar_subquery()
        query = select(runs.c.id, runs.c.status, runs.c.created_at, runs.c.updated_at).where(
            runs.c.conversation_id == conversation, runs.c.status.in_(UNFINISHED)
        )
        return [QueueEntry(*row) for row in self._database.rows(query.order_by(runs.c.position))]

    def recent(self, count: int) -> list[RunSummary]:
        """The newest first."""
        columns = (runs.c.id, runs.c.workflow_id, runs.c.status, runs.c.created_at, func.substr(runs.c.text, 1, 200))
        query = select(*columns).order_by(runs.c.position.desc()).limit(count)
        return [RunSummary(*row) for row in self._database.rows(query)]

    def save_result(self, run_id: str, node_id: str, result: Mapping[str, Any]) -> None:
        saved = dict(result)
        if "files" in result:
            for path, content in result["files"].items():
                self.files(run_id, node_id).write(path, content)
            saved["files"] = {path: len(content) for path, content in result["files"].items()}
        self._database.put(node_results, {"run_id": run_id, "node_id": node_id, "result": pack(saved)})

    def set_status(self, run_id: str, status: Status, **columns: Any) -> None:
        changes = {"status": status, "updated_at": time.time(), **columns}
        self._database.change(update(runs).where(runs.c.id == run_id).values(changes))

    def conclude(self, run_id: str, verdict: Verdict) -> None:
        self.set_status(run_id, verdict.status, output=verdict.output, error=verdict.error)
        if verdict.status == "waiting":
            return
        # Only later steps need the whole conversation, and a copy in every run would add up.
        for node_id, result in self._results(run_id).items():
            if result.pop("messages", None):
                self._database.put(node_results, {"run_id": run_id, "node_id": node_id, "result": pack(result)})

    def view(self, run_id: str) -> Run:
        row, results = self._row(run_id), self._results(run_id)
        nodes = {node_id: RunNode.of(result) for node_id, result in results.items()}
        asked = [approval for result in results.values() for approval in result.get("_approvals", ())]
        return Run(
            run_id=run_id,
            workflow_id=row.workflow_id,
            status=row.status,
            output=row.output,
            error=row.error,
            usage=Usage.sum(node.usage for node in nodes.values()),
            nodes=nodes,
            approvals=asked if row.status == "waiting" else [],
        )
