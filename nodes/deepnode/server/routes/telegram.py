"""Telegram's own two routes. They are released, and only translate to those of all triggers."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from deepnode.channels.telegram.declaration import NO_EXTRA, SPEC, has_extra
from deepnode.gateway.services import Served
from deepnode.server.routes.triggers import pass_on
from deepnode.spec.triggers import TriggerState

router = APIRouter(tags=["telegram"])
webhook_router = APIRouter(include_in_schema=False)


class Stranger(BaseModel):
    id: int
    name: str
    username: str = Field(description="Without the @; empty if they have none.")
    at: float = Field(description="When they last wrote, in seconds since 1970.")


class BotStatus(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    state: TriggerState
    detail: str = Field(default="", description="The cause of a problem.")
    username: str | None = Field(default=None, description="Without the @. Null until the bot has connected.")
    strangers: list[Stranger] = Field(default=[], description="Who was turned away lately, the latest first.")


@router.get("/workflows/{id}/telegram")
async def read_bot(id: str, services: Served) -> BotStatus:
    """The name and state of the workflow's first Telegram bot, and the strangers who wrote to it."""
    bot = next((each for each in await services.triggers.statuses(id) if each.type == SPEC.type), None)
    if not has_extra():
        return BotStatus(state="problem", detail=NO_EXTRA)
    if bot is None:
        return BotStatus(state="off")
    return BotStatus(state=bot.state, detail=bot.detail, username=bot.name and bot.name.lstrip("@"), **bot.facts)


@webhook_router.post("/telegram/{bot_id}")
async def receive_update(bot_id: str, request: Request, services: Served) -> Response:
    runner = services.triggers.runners.get(f"telegram:{bot_id}")
    if runner is None or not runner.binding.trigger.has_webhook:
        raise HTTPException(403, "This bot is not switched on with a webhook.")
    await pass_on(request, runner)
    return Response()
