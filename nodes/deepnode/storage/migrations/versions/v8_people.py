"""Database format 8: who a run waits for, messages that join a run, and spending by day."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Table, column, insert, select, table

from deepnode.storage.columns import AnyJson, AnyText

revision = "8"
down_revision = "7"

_COUNTS = ("messages", "input_tokens", "output_tokens", "llm_calls", "unpriced_calls", "unreported_calls")


def _texts(*names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, AnyText, **options) for name in names]


def upgrade() -> None:
    flags = (Column(name, Boolean) for name in ("is_guest", "awaits_owner"))
    for added in (*flags, Column("expires_at", Float), *_texts("sender_name", "joined_to", "joined_node", "answers")):
        op.add_column("runs", added)
    op.create_table(
        "reservations",
        Column("call_id", AnyText, primary_key=True),
        Column("run_id", AnyText, index=True),
        Column("workflow_id", AnyText, nullable=False, index=True),
        *_texts("user_id", "day", nullable=False),
        *(Column(name, Float, nullable=False) for name in ("cost_usd", "at")),
    )
    spending = op.create_table(
        "spending",
        *_texts("run_id", "node_id", "model", "day", primary_key=True),
        *_texts("workflow_id", "user_id", nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in _COUNTS),
        Column("cost_usd", Float, nullable=False),
    )
    op.create_index("ix_spending_day", "spending", ["workflow_id", "day", "user_id"])
    _book_earlier_runs(spending)


def _book_earlier_runs(spending: Table) -> None:
    texts = (column(name, AnyText) for name in ("id", "workflow_id", "user_id", "workflow_version"))
    runs = table("runs", *texts, column("created_at"))
    versions = table("workflow_versions", column("digest", AnyText), column("document", AnyJson))
    usage = table("node_usage", column("run_id", AnyText), column("node_id", AnyText), column("usage", AnyJson))
    connection = op.get_bind()
    zones = {row.digest: _zone_of(row.document) for row in connection.execute(select(versions))}
    for run in connection.execute(select(runs)).all():
        day = datetime.fromtimestamp(run.created_at, zones.get(run.workflow_version, ZoneInfo("UTC"))).date()
        shared = {"run_id": run.id, "workflow_id": run.workflow_id, "user_id": run.user_id, "day": day.isoformat()}
        parts: list[tuple[str, str, dict[str, Any]]] = [("", "", {"messages": 1})]
        for node in connection.execute(select(usage).where(usage.c.run_id == run.id)):
            by_model = node.usage.get("by_model") or {"unknown": node.usage}
            parts += [(node.node_id, model, tally) for model, tally in by_model.items()]
        for node_id, model, tally in parts:
            counts = {name: tally.get(name) or 0 for name in (*_COUNTS, "cost_usd")}
            connection.execute(insert(spending), {**shared, "node_id": node_id, "model": model, **counts})


def _zone_of(document: dict[str, Any]) -> ZoneInfo:
    try:
        return ZoneInfo(document.get("timezone") or "UTC")
    except (ValueError, LookupError, OSError):
        return ZoneInfo("UTC")
