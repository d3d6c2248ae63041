"""Which runs a conversation shows, and at which revision, without reading them. Blocking."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, select

from deepnode.runs.record import Kind
from deepnode.runs.tasks import Tasks
from deepnode.spec.endings import Ending
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs


class OutlinedRun(NamedTuple):
    position: int
    id: str
    revision: int
    kind: Kind
    ending: Ending | None
    joined_to: str | None

    @property
    def has_ended(self) -> bool:
        return self.ending is not None


_LATEST = (
    select(*(runs.c[name] for name in OutlinedRun._fields))
    .where(runs.c.conversation_id == bindparam("conversation"), ~runs.c.is_cleared | runs.c.is_one_off)
    .order_by(runs.c.position.desc())
    .limit(bindparam("count"))
)


def outline_of(database: Database, tasks: Tasks, conversation_id: str, count: int) -> list[OutlinedRun]:
    """Its latest runs and tasks, the oldest first. The tasks that are under way come last."""
    shown = [OutlinedRun(*row) for row in database.rows(_LATEST, conversation=conversation_id, count=count)]
    for task in tasks.latest(conversation_id):
        shown.append(OutlinedRun(*(getattr(task, name) for name in OutlinedRun._fields)))
    return sorted(shown, key=lambda run: (run.kind == "task" and not run.has_ended, run.position))


def version_of(outline: Iterable[OutlinedRun]) -> str:
    """It changes with any of its runs."""
    return hashlib.blake2b(ascii([(run.id, run.revision) for run in outline]).encode(), digest_size=5).hexdigest()
