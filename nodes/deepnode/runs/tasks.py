"""Background tasks and their reports. Blocking.

A task is a run with a queue of its own, beside its conversation's. The transaction that ends it queues its report.
"""

import hashlib
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import UNFINISHED, Run
from deepnode.runs.records import RunRecords, SavedRun
from deepnode.runs.wording import cited_sources
from deepnode.spec import limits
from deepnode.spec.background import Assignment
from deepnode.spec.errors import LimitError
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.tables import runs

_INHERITED = ("workflow_id", "workflow_version", "base_dir", "user_id", "chat_id", "is_guest", "sender_name")
_LISTED = 10
_PASS_ON = "The user has not seen this report. Give them what it says now."


def _id_for(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:16]


def _conversation_of(row: Any) -> str:
    return Speaker(row.user_id, row.chat_id).conversation_id(row.workflow_id)


def report_in(message: str) -> str:
    """For when the main agent could not pass it on: a report without the part that is for the agent."""
    return message.removesuffix(_PASS_ON).strip()


def describe_task(row: Any) -> str:
    return f"{row.subagent}, {row.status}: {clip(' '.join(row.text.split()), 200)}"


class Tasks:
    def __init__(self, database: Database, records: RunRecords) -> None:
        self._database = database
        self._records = records

    def _of(self, conversation_id: str, *conditions: Any) -> Any:
        return select(runs).where(
            runs.c.conversation_id.startswith(f"{conversation_id}#", autoescape=True), *conditions
        )

    def under_way(self, conversation_id: str) -> list[Any]:
        """Their rows, the oldest first."""
        found = self._database.rows(self._of(conversation_id, runs.c.status.in_(UNFINISHED)).order_by(runs.c.position))
        return [row for row in found if _conversation_of(row) == conversation_id]  # SQLite's LIKE ignores case.

    def latest(self, conversation_id: str) -> Sequence[Any]:
        started = select(runs.c.id).where(runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)
        query = select(runs).where(runs.c.parent_id.in_(started), runs.c.subagent.is_not(None))
        ended = query.where(runs.c.status.not_in(UNFINISHED)).order_by(runs.c.position.desc()).limit(_LISTED)
        return [*self.under_way(conversation_id), *self._database.rows(ended)]

    def start(self, parent_id: str, key: str, task: Assignment) -> tuple[str, str]:
        """Returns its id and its queue."""
        task_id = _id_for(parent_id, task.node, key)
        with self._database.transaction():
            parent = self._records.row(parent_id, locked=True)
            queue = f"{parent.conversation_id}#{task_id}"
            own = {"conversation_id": queue, "trigger": f"#{task.node}", "subagent": task.subagent}
            is_new = self._add(parent, task_id, task.text, Files(task.files), **own)
            if is_new and len(self.under_way(parent.conversation_id)) > limits.BACKGROUND_TASKS:
                raise LimitError(
                    f"this conversation has {limits.BACKGROUND_TASKS} background tasks under way, which is the limit. "
                    "Wait for a report, or cancel one."
                )
            self._database.change(update(runs).where(runs.c.id == parent_id).values(has_tasks=True))
        return task_id, queue

    def report(self, task: Run) -> None:
        """In the transaction that ends it. Whoever stopped it on purpose wants no report."""
        if (row := self._records.row(task.run_id)).stop_reason:
            return
        files = self._records.files(row.id, row.trigger.removeprefix("#")).all()
        ending = "has finished" if task.status == "completed" else "could not be finished"
        parts = [
            f"The background task {row.id} of {row.subagent} {ending}: {clip(row.text, 1000)}",
            f"The report:\n{clip(task.output, limits.MESSAGE_CHARACTERS // 2)}{cited_sources(task)}",
            clip(f"Its files, which go to the user: {', '.join(files)}", 2000) if files else "",
            _PASS_ON,
        ]
        own = {"conversation_id": _conversation_of(row), "trigger": row.trigger}
        self._add(row, _id_for(row.id, "report"), "\n\n".join(filter(None, parts)), files, **own)

    def _add(self, parent: Any, run_id: str, text: str, files: Files, **own: Any) -> bool:
        now = time.time()
        row = {name: getattr(parent, name) for name in _INHERITED} | own
        row |= {"id": run_id, "parent_id": parent.id, "origin": "task", "text": well_formed(text), "status": "queued"}
        row |= {"output": "", "decisions": [], "attempts": 0, "is_cleared": False}
        row |= dict.fromkeys(("created_at", "updated_at", "deliver_at"), now)
        if is_new := self._database.put(runs, row, replace=False):
            self._records.attach(run_id, files)
        return is_new

    def assignment(self, saved: SavedRun) -> tuple[Assignment, Message]:
        """With the message that started the task, which expressions go on seeing."""
        parent_id = str(saved.parent_id)
        first = self._records.load(parent_id if saved.subagent else self._records.row(parent_id).parent_id)
        outputs = {node_id: result.ports for node_id, result in first.results.items()}
        given = saved.message
        return Assignment(
            given.trigger.removeprefix("#"), saved.subagent, given.text, given.files, outputs
        ), first.message
