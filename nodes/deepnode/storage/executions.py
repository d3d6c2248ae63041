"""Executions that have not ended, each with a journal of what it has done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Select, bindparam, delete, select

from deepnode.storage.database import Database
from deepnode.storage.encoding import pack, unpack
from deepnode.storage.files import TableFiles, delete_owned
from deepnode.storage.tables import executions, journal

_IN_SLOT = select(executions).where(
    executions.c.slot == bindparam("slot"),
    (executions.c.status != "superseded") | (executions.c.host_id == bindparam("host_id")),
)
_DELETE = (
    delete(executions).where(executions.c.id == bindparam("execution")),
    delete(journal).where(journal.c.execution_id == bindparam("execution")),
)


@dataclass
class ExecutionRecord:
    id: str
    slot: str
    """Executions of one slot run one at a time: the thread with memory on, else the execution alone."""
    host_id: str
    """The `execution_id` that the host knows it by."""
    status: Literal["running", "waiting", "postponed", "superseded"]
    paused_at: float | None
    data: dict[str, Any]


class Executions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _records(self, query: Select[Any], **values: str) -> list[ExecutionRecord]:
        rows = self._database.rows(query, **values)
        return [ExecutionRecord(**{**row._asdict(), "data": unpack(row.data)}) for row in rows]

    def in_slot(self, slot: str, host_id: str) -> list[ExecutionRecord]:
        """The slot's unfinished execution, and any that the host knows by this id."""
        return self._records(_IN_SLOT, slot=slot, host_id=host_id)

    def known_as(self, host_ids: Sequence[str]) -> list[ExecutionRecord]:
        return self._records(select(executions).where(executions.c.host_id.in_(host_ids)))

    def slots_starting(self, prefix: str) -> list[str]:
        query = select(executions.c.slot).where(executions.c.slot.between(prefix, f"{prefix}\U0010ffff"))
        return [row.slot for row in self._database.rows(query)]

    def ids_in(self, slot: str, status: str | None = None) -> list[str]:
        query = select(executions.c.id, executions.c.status).where(executions.c.slot == slot)
        return [row.id for row in self._database.rows(query) if status in (None, row.status)]

    def with_entry(self, kind: str, key: str) -> ExecutionRecord | None:
        owners = select(journal.c.execution_id).where(journal.c.kind == kind, journal.c.key == key)
        return next(iter(self._records(select(executions).where(executions.c.id.in_(owners)))), None)

    def save(self, record: ExecutionRecord) -> None:
        self._database.put(executions, {**vars(record), "data": pack(record.data)})

    def files(self, execution_id: str) -> TableFiles:
        return TableFiles(self._database, _file_owner(execution_id))

    def unclaimed_files(self, execution_id: str) -> TableFiles:
        """Those of a superseded execution's result."""
        return TableFiles(self._database, f"{_file_owner(execution_id)}:result")

    def entries(self, execution_id: str) -> list[tuple[str, str, Any]]:
        query = select(journal.c.kind, journal.c.key, journal.c.value)
        return [tuple(row) for row in self._database.rows(query.where(journal.c.execution_id == execution_id))]

    def note(self, execution_id: str, kind: str, key: str, value: Any) -> None:
        self._database.put(journal, {"execution_id": execution_id, "kind": kind, "key": key, "value": value})

    def delete(self, execution_id: str) -> None:
        with self._database.transaction():
            self._database.change(*_DELETE, execution=execution_id)
            delete_owned(self._database, _file_owner(execution_id))


def _file_owner(execution_id: str) -> str:
    return f"execution:{execution_id}"
