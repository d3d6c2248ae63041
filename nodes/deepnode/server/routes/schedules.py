"""Schedules and reminders."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, Field

from deepnode.expressions import cron
from deepnode.expressions.cron import checked_cron, checked_zone
from deepnode.http_common.services import Served
from deepnode.schedules.timetable import Scheduled
from deepnode.spec.identity import Speaker

router = APIRouter(tags=["schedules"])


class Times(BaseModel):
    cron: Annotated[str, Field(max_length=1000), AfterValidator(checked_cron)]
    timezone: Annotated[str, Field(max_length=100), AfterValidator(checked_zone)] = "UTC"


class Reading(BaseModel):
    in_words: str
    timezone: str
    next_times: list[float] = Field(description="The next three, in seconds since 1970.")


@router.get("/schedules")
async def list_schedules(
    services: Served,
    workflow: str | None = None,
    user: Annotated[str | None, Query(description="With `chat`, only those of this conversation.")] = None,
    chat: str | None = None,
    paused: Annotated[bool, Query(description="Only those that are paused.")] = False,
) -> list[Scheduled]:
    """The schedules of active workflows, and the reminders that agents have set. The next one comes first."""
    speaker = Speaker.named(user, chat) if user else None
    return await services.storage.call_slow(lambda: services.timetable.listed(workflow, speaker, paused=paused))


@router.delete("/schedules/{id}", status_code=204)
async def cancel_reminder(id: str, services: Served) -> None:
    """Cancels a reminder."""
    await services.call(services.timetable.cancel_reminder, id)


@router.post("/schedules/{id}/resume")
async def resume_schedule(id: str, services: Served) -> Scheduled:
    """Lets one that is paused go on, from its next time."""
    return await services.call(services.timetable.resume, id)


@router.post("/schedule-readings")
async def read_schedule(body: Times) -> Reading:
    """A cron expression in words, with its next three times."""
    times = cron.Cron(body.cron, body.timezone or "UTC")
    return Reading(in_words=times.in_words(), timezone=times.timezone, next_times=times.next_times(cron.now(), 3))
