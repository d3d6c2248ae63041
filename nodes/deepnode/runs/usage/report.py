"""Sums up what was spent. Blocking."""

import csv
from collections.abc import Sequence
from datetime import date
from io import StringIO
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from deepnode.plumbing.text import well_formed
from deepnode.storage.database import Database
from deepnode.storage.tables import SPENDING_COUNTS, spending

Grouping = Literal["day", "user", "workflow", "model"]

_COLUMNS = {"day": "day", "user": "user_id", "workflow": "workflow_id", "model": "model"}


class UsageRow(BaseModel):
    key: str = Field(description="The day, the user, the workflow's id or the model.")
    messages: int = Field(description="Always 0 for a model.")
    input_tokens: int
    output_tokens: int
    total_tokens: int
    llm_calls: int
    unpriced_calls: int
    unreported_calls: int
    cost_usd: float | None = Field(
        description="That of the priced calls; null when there were calls and none had a price."
    )


def usage_by(
    database: Database, by: Grouping, workflow_id: str | None, since: date | None, until: date | None
) -> list[UsageRow]:
    """Days come in order, and all else by its cost."""
    key = spending.c[_COLUMNS[by]]
    query = select(key, *(func.sum(spending.c[name]) for name in (*SPENDING_COUNTS, "cost_usd"))).group_by(key)
    query = query.where(spending.c.day.between(str(since or date.min), str(until or date.max)), key != "")
    rows = []
    for name, *sums, cost in database.rows(query.filter_by(workflow_id=workflow_id) if workflow_id else query):
        counts = dict(zip(SPENDING_COUNTS, map(int, sums), strict=True))
        is_unknown = 0 < counts["llm_calls"] == counts["unpriced_calls"]
        total = counts["input_tokens"] + counts["output_tokens"]
        rows.append(UsageRow(key=name, **counts, total_tokens=total, cost_usd=None if is_unknown else round(cost, 12)))
    return sorted(
        rows, key=lambda row: (0, 0, row.key) if by == "day" else (-(row.cost_usd or 0), -row.total_tokens, row.key)
    )


def as_csv(rows: Sequence[UsageRow], by: Grouping) -> bytes:
    """With the mark by which Excel knows UTF-8."""
    writer = csv.writer(file := StringIO())
    writer.writerow([by, *list(UsageRow.model_fields)[1:]])
    for row in rows:
        key, *figures, cost = row.model_dump().values()
        # A spreadsheet would run a text that starts like a formula.
        is_plain = key[:1].isalnum() or key[:1] == "("
        writer.writerow([key if is_plain else f"'{key}", *figures, "" if cost is None else f"{cost:.8f}"])
    return str(well_formed(file.getvalue())).encode("utf-8-sig")
