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
from deepnode.storage.tables import SPENDING_COSTS, SPENDING_COUNTS, spending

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
    interrupted_calls: int = Field(description="Calls that were cut off. They are not in `llm_calls`.")
    estimated_tokens: int = Field(description="An estimate for those calls. It is not in `total_tokens`.")
    estimated_cost_usd: float = Field(description="An estimate for those calls. It is not in `cost_usd`.")

    @property
    def cost_with_estimate(self) -> float:
        return round((self.cost_usd or 0) + self.estimated_cost_usd, 12)


def usage_by(
    database: Database,
    by: Grouping,
    workflow_id: str | None,
    since: date | None,
    until: date | None,
    *,
    only_guests: bool = False,
) -> list[UsageRow]:
    """Days come in order, and all else by its cost."""
    key = spending.c[_COLUMNS[by]]
    query = select(key, *(func.sum(spending.c[name]) for name in (*SPENDING_COUNTS, *SPENDING_COSTS))).group_by(key)
    query = query.where(spending.c.day.between(str(since or date.min), str(until or date.max)), key != "")
    query = query.where(spending.c.is_guest) if only_guests else query
    rows = []
    for name, *sums, cost, estimate in database.rows(
        query.filter_by(workflow_id=workflow_id) if workflow_id else query
    ):
        counts = dict(zip(SPENDING_COUNTS, map(int, sums), strict=True))
        is_unknown = 0 < counts["llm_calls"] == counts["unpriced_calls"]
        total = counts["input_tokens"] + counts["output_tokens"]
        costs = {"cost_usd": None if is_unknown else round(cost, 12), "estimated_cost_usd": round(estimate, 12)}
        rows.append(UsageRow(key=name, **counts, total_tokens=total, **costs))
    return sorted(
        rows, key=lambda row: (0, 0, row.key) if by == "day" else (-row.cost_with_estimate, -row.total_tokens, row.key)
    )


def _cell(figure: float | None) -> object:
    return f"{figure:.8f}" if isinstance(figure, float) else figure


def as_csv(rows: Sequence[UsageRow], by: Grouping) -> bytes:
    """With the mark by which Excel knows UTF-8."""
    writer = csv.writer(file := StringIO())
    writer.writerow([by, *list(UsageRow.model_fields)[1:]])
    for row in rows:
        key, *figures = row.model_dump().values()
        # A spreadsheet would run a text that starts like a formula.
        is_plain = key[:1].isalnum() or key[:1] == "("
        writer.writerow([key if is_plain else f"'{key}", *map(_cell, figures)])
    return str(well_formed(file.getvalue())).encode("utf-8-sig")
