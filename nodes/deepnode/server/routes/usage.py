"""What has been spent, and how that stands to the daily limits."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from heapq import nlargest
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from deepnode.http_common.services import Served
from deepnode.http_common.transfers import as_download
from deepnode.plumbing.content import Content
from deepnode.runs.usage.report import Grouping, UsageRow, as_csv, usage_by
from deepnode.runs.usage.spending import FORGOTTEN, today_in
from deepnode.workflow.daily_limits import DailyLimit, LimitName, limits_that_apply
from deepnode.workflow.library import StoredWorkflow
from deepnode.workflow.model import DailyLimits

router = APIRouter(tags=["usage"])

Day = Annotated[date | None, Query(description="A day in each workflow's own time zone. It is included.")]


class LimitUse(BaseModel):
    workflow_id: str
    name: LimitName = Field(description="Those for guests are the defaults, which apply while no total is set.")
    limit: float
    used: float = Field(description="Today. For a limit on each user, by the one who has used the most.")
    user: str | None
    estimated: float = Field(description="How much of `used` is an estimate, for model calls that were cut off.")


def _use_of(workflow_id: str, limit: DailyLimit, users: Sequence[UsageRow]) -> LimitUse:
    counts_messages, user = limit.unit == "messages", None

    def used(row: UsageRow) -> float:
        return row.messages if counts_messages else row.cost_with_estimate

    if not limit.is_total:
        users = nlargest(1, (row for row in users if row.key != FORGOTTEN), key=used)
        user = users[0].key if users else None
    estimated = 0 if counts_messages else sum(row.estimated_cost_usd for row in users)
    total = sum(map(used, users))
    return LimitUse(
        workflow_id=workflow_id, name=limit.name, limit=limit.most, used=total, user=user, estimated=estimated
    )


@router.get("/usage", response_model=list[UsageRow])
async def get_usage(
    services: Served,
    by: Grouping = "day",
    workflow: str | None = None,
    since: Day = None,
    until: Day = None,
    format: Literal["json", "csv"] = "json",
    limit: Annotated[int | None, Query(ge=1, le=10**9, description="Without it, all rows come.")] = None,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> list[UsageRow] | Response:
    """Messages, tokens and cost, summed. Pruning runs does not change them."""
    storage = services.storage
    rows = await storage.call_slow(usage_by, storage.database, by, workflow, since, until, count=limit, offset=offset)
    return as_download(f"usage-by-{by}.csv", Content.of(as_csv(rows, by))) if format == "csv" else rows


@router.get("/usage/limits")
async def get_limits(services: Served) -> list[LimitUse]:
    """Each daily limit, with how much of it is used today. A default is listed once a guest has written that day."""

    def read(stored: StoredWorkflow) -> Iterator[LimitUse]:
        given = DailyLimits.model_validate(stored.document.get("limits") or {})
        today = date.fromisoformat(today_in(stored.document.get("timezone", "UTC")))
        used_by = partial(usage_by, services.storage.database, "user", stored.id, today, today)
        users = used_by() if given.model_dump(exclude_none=True) else []
        guests = used_by(only_guests=True)
        for limit in limits_that_apply(given, has_priced_model=any(row.cost_with_estimate for row in guests)):
            if guests or not limit.is_default:
                yield _use_of(stored.id, limit, guests if limit.is_default else users)

    return await services.storage.call_slow(lambda: [use for each in services.workflows.all() for use in read(each)])
