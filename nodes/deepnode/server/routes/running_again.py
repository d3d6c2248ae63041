"""Running again what a webhook or a schedule started, after it failed."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from deepnode.conversations.running_again import run_again, run_all_again
from deepnode.http_common.services import Served

router = APIRouter(tags=["runs"])


class Started(BaseModel):
    run_ids: list[str] = Field(description="Of the new runs.")


@router.post("/runs/{id}/again", status_code=202)
async def run_one_again(id: str, services: Served) -> Started:
    """Sends the message of a run with `can_run_again` to its workflow as it is now."""
    return Started(run_ids=[await run_again(services.conversations, id)])


@router.post("/workflows/{id}/failed-runs/again", status_code=202)
async def run_failed_again(id: str, services: Served) -> Started:
    """Does so for each such run of this workflow that is in the Inbox."""
    return Started(run_ids=await run_all_again(services.conversations, id))
