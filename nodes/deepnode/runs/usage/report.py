"""Sums up what was spent. Blocking."""

import csv
from collections.abc import Sequence
from datetime import date
from io import StringIO
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Select, Table, func, select, union_all

from deepnode.plumbing.text import well_formed
from deepnode.runs.usage.sums import FIGURES, IS_UNSUMMED
from deepnode.storage.database import Database
from deepnode.storage.seeking import distinct_values
from deepnode.storage.tables import SPENDING_COUNTS, spending, spending_sums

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
    count: int | None = None,
    offset: int = 0,
) -> list[UsageRow]:
    """Days come in order, and all else by its cost."""
    workflow_ids = [workflow_id] if workflow_id else distinct_values(database, spending.c.workflow_id)

    def rows_of(table: Table) -> Select[Any]:
        key, in_period = table.c[_COLUMNS[by]], table.c.day.between(str(since or date.min), str(until or date.max))
        query = select(key.label("name"), *(table.c[name] for name in FIGURES))
        return query.where(table.c.workflow_id.in_(workflow_ids), in_period, key != "")

    if only_guests:
        spent = rows_of(spending).where(spending.c.is_guest).subquery()
    elif by == "user":
        spent = rows_of(spending).subquery()
    else:
        spent = union_all(rows_of(spending_sums), rows_of(spending).where(IS_UNSUMMED)).subquery()
    sums = {name: func.sum(spent.c[name]) for name in FIGURES}
    most_first = (-(sums["cost_usd"] + sums["estimated_cost_usd"]), -(sums["input_tokens"] + sums["output_tokens"]))
    query = select(spent.c.name, *sums.values()).group_by(spent.c.name)
    query = query.order_by(*(() if by == "day" else most_first), spent.c.name).limit(count).offset(offset)
    return [_usage_row(*row) for row in database.rows(query)]


def _usage_row(key: str, *figures: float) -> UsageRow:
    *sums, cost, estimate = figures
    counts = dict(zip(SPENDING_COUNTS, map(int, sums), strict=True))
    is_unknown = 0 < counts["llm_calls"] == counts["unpriced_calls"]
    costs = {"cost_usd": None if is_unknown else round(cost, 12), "estimated_cost_usd": round(estimate, 12)}
    return UsageRow(key=key, **counts, total_tokens=counts["input_tokens"] + counts["output_tokens"], **costs)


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
