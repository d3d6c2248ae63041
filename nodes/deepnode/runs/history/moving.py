"""Puts a workflow's runs, and what they spent, under another id. Blocking."""

from sqlalchemy import delete, select, update

from deepnode.runs.usage.sums import move_spending
from deepnode.storage.conversations import move_rows
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.tables import request_parts, reservations


def move_runs(database: Database, workflow_id: str, new_id: str) -> None:
    """Inside a transaction. All of them have ended."""
    found = database.rows(select(runs.c.conversation_id).filter_by(workflow_id=workflow_id).distinct())
    for table in (runs, request_parts):
        move_rows(database, table, (row.conversation_id for row in found), new_id)
    database.change(
        update(runs).filter_by(workflow_id=workflow_id).values(workflow_id=new_id, revision=runs.c.revision + 1),
        delete(reservations).filter_by(workflow_id=workflow_id),
    )
    move_spending(database, workflow_id, new_id)
