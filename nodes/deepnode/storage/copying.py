"""Copies all that an embedded storage holds into an empty PostgreSQL, in a single transaction. Blocking."""

from collections import Counter
from itertools import groupby
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from sqlalchemy import Table, func, insert, select, text

from deepnode.spec.errors import ConflictError
from deepnode.storage import tables
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage

_ROWS_AT_ONCE = 50
# They put the results of parallel calls in order, and a saver does not hand them out.
_TASK_PATHS = text("SELECT task_id, task_path FROM writes WHERE thread_id = :thread")


def copy_storage(source: Storage, target: Storage) -> Counter[str]:
    """Returns how many rows of each table were copied."""
    copied: Counter[str] = Counter()
    # The source's transaction keeps other processes from writing to it meanwhile.
    with source.database.transaction(), target.database.unhurried():
        for table in tables.metadata.sorted_tables:
            target.database.exclude_writers(table)
            if target.database.first(select(*table.primary_key).limit(1)):
                raise ConflictError(
                    f"Nothing was copied: {target.database.name} is in use, with rows in '{table.name}'. "
                    "Copy into an empty database, before any server uses it."
                )
            copied[table.name] = _copy_rows(source.database, target.database, table)
        sequence = func.pg_get_serial_sequence(runs.name, runs.c.position.name)
        target.database.rows(select(func.setval(sequence, func.max(runs.c.position))))
        for row in source.database.rows(select(tables.executions.c.id)):
            paths = dict(map(tuple, source.database.rows(_TASK_PATHS, thread=row.id)))
            _copy_thread(source.backend.saver, target.backend.saver, row.id, paths)
        for row in source.database.rows(select(tables.threads.c.id)):
            _copy_thread(source.backend.conversations.saver, target.backend.conversations.saver, row.id, {})
    return copied


def _copy_rows(source: Database, target: Database, table: Table) -> int:
    count = 0
    with source.connection() as reading, target.connection() as writing:
        for rows in reading.execute(select(table)).partitions(_ROWS_AT_ONCE):
            writing.execute(insert(table), [row._asdict() for row in rows])
            count += len(rows)
    return count


def _copy_thread(
    source: BaseCheckpointSaver[Any], target: BaseCheckpointSaver[Any], thread_id: str, paths: dict[str, str]
) -> None:
    """Every checkpoint and write, subagents' too: a graph's messages are the sum of them all."""
    saved = list(source.list({"configurable": {"thread_id": thread_id}}))
    for each in reversed(saved):
        parent = each.parent_config or RunnableConfig(
            configurable={**each.config["configurable"], "checkpoint_id": None}
        )
        stored = target.put(parent, each.checkpoint, each.metadata, each.checkpoint["channel_versions"])
        for task_id, writes in groupby(each.pending_writes or (), lambda write: write[0]):
            target.put_writes(
                stored, [(channel, value) for _, channel, value in writes], task_id, paths.get(task_id, "")
            )
