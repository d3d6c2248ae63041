"""Background tasks and their reports. Blocking.

A task is a run with a queue of its own, beside its conversation's. The transaction that ends it queues its report.
"""

import hashlib
import time
from typing import Any

from sqlalchemy import select

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import Run
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.record import UNFINISHED, Kind, RunRecord
from deepnode.runs.records import RunRecords, SavedRun, tasks_of
from deepnode.spec import limits
from deepnode.spec.background import Assignment
from deepnode.spec.endings import about_limits
from deepnode.spec.errors import LimitError
from deepnode.spec.exposure import Exposure
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

_LISTED = 10


def _id_for(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:16]


def describe_task(task: RunRecord) -> str:
    return f"{task.subagent}, {task.status}: {clip(' '.join(task.text.split()), 200)}"


def _report_for_the_agent(task: Run, files: Files) -> str:
    is_finished = task.status == "completed" and task.ending != "limit"
    sources = "".join(f"\n[{source.number}] {source.label}" for source in task.cited_sources())
    taken = [] if is_finished else [action for action in task.actions if action.may_have_effect]
    calls = "; ".join(clip(f"{action.tool} {action.args} ({action.outcome})", 300) for action in taken)
    limits_met = about_limits(warning for node in task.nodes.values() for warning in node.warnings)
    parts = [
        f"The background task {task.run_id} of {task.subagent} "
        f"{'has finished' if is_finished else 'could not be finished'}: {clip(task.text, 1000)}",
        f"The report:\n{clip(task.output, limits.MESSAGE_CHARACTERS // 2)}{sources}",
        *limits_met,
        clip(f"It had already made these calls, which must not be repeated: {calls}", 5000) if calls else "",
        clip(f"Its files, which go to the user: {', '.join(files)}", 2000) if files else "",
        "The user has not seen this report. Give them what it says now.",
    ]
    return "\n\n".join(filter(None, parts))


class Tasks:
    def __init__(self, database: Database, records: RunRecords, lifecycle: Lifecycle) -> None:
        self._database = database
        self._records = records
        self._lifecycle = lifecycle

    def under_way(self, conversation_id: str) -> list[RunRecord]:
        """The oldest first."""
        query = select(runs).where(tasks_of(conversation_id), runs.c.status.in_(UNFINISHED))
        return self._records.found_by(query.order_by(runs.c.position))

    def latest(self, conversation_id: str) -> list[RunRecord]:
        """Those under way, and then the last ones that have ended since the conversation was cleared."""
        started = select(runs.c.id).where(runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)
        query = select(runs).where(runs.c.parent_id.in_(started), runs.c.kind == "task")
        ended = query.where(runs.c.status.not_in(UNFINISHED)).order_by(runs.c.position.desc()).limit(_LISTED)
        return [*self.under_way(conversation_id), *self._records.found_by(ended)]

    def start(self, parent_id: str, key: str, task: Assignment) -> tuple[str, str]:
        """Returns its id and its queue."""
        task_id = _id_for(parent_id, task.node, key)
        with self._database.transaction():
            parent = self._records.get(parent_id, locked=True)
            queue = f"{parent.conversation_id}#{task_id}"
            own: dict[str, Any] = {"conversation_id": queue, "trigger": f"#{task.node}", "subagent": task.subagent}
            own |= {"stop_request": parent.stop_request}  # Whoever has just asked for that could not see this task.
            own |= {"exposure": task.exposure.as_stored()}
            is_new = self._add(parent, task_id, "task", task.text, Files(task.files), own)
            if is_new and len(self.under_way(parent.conversation_id)) > limits.BACKGROUND_TASKS:
                raise LimitError(
                    f"this conversation has {limits.BACKGROUND_TASKS} background tasks under way, which is the limit. "
                    "Wait for a report, or cancel one."
                )
            self._lifecycle.start_task(parent_id)
        return task_id, queue

    def report(self, task: Run) -> None:
        """In the transaction that ends it. Whoever stopped it on purpose wants no report."""
        record = self._records.get(task.run_id)
        if record.stop_request:
            return
        files = self._records.files(record.id, record.trigger.removeprefix("#")).all()
        results = self._records.results.of_run(record.id).values()
        # A task that was cut off has left no record of what it read.
        exposure = next(filter(None, (saved.result.exposure for saved in results)), Exposure.to("a task's report"))
        own = {
            "conversation_id": record.users_conversation_id,
            "trigger": record.trigger,
            "exposure": exposure.as_stored(),
        }
        self._add(record, _id_for(record.id, "report"), "report", _report_for_the_agent(task, files), files, own)

    def _add(self, parent: RunRecord, run_id: str, kind: Kind, text: str, files: Files, own: dict[str, Any]) -> bool:
        is_new = self._lifecycle.accept(
            run_id, kind, parent_id=parent.id, text=well_formed(text), deliver_at=time.time(), **parent.heritage, **own
        )
        if is_new:
            self._records.attach(run_id, files)
        return is_new

    def assignment(self, saved: SavedRun) -> tuple[Assignment, Message]:
        """With the message that started the task, which expressions go on seeing."""
        record, given = saved.record, saved.message
        task = record if record.kind == "task" else self._records.get(str(record.parent_id))
        first = self._records.load(str(task.parent_id))
        outputs = {node_id: result.ports for node_id, result in first.results.items()}
        node_id, exposure = given.trigger.removeprefix("#"), Exposure.from_stored(record.exposure)
        return Assignment(node_id, record.subagent, given.text, given.files, outputs, exposure), first.message
