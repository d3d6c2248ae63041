"""A workflow's Telegram bot, and the door for Telegram's webhook."""

from fastapi import APIRouter, HTTPException, Request, Response

from deepnode.server.services import Served
from deepnode.telegram.bindings import WEBHOOK_PATH
from deepnode.telegram.bots import BotStatus

router = APIRouter(tags=["telegram"])
# Outside the API, so that a proxy can open this path alone. Telegram has the secret header, not the token.
webhook_router = APIRouter(include_in_schema=False)


@router.get("/workflows/{id}/telegram")
async def read_bot(id: str, services: Served) -> BotStatus:
    """The name and state of the workflow's Telegram bot, and the strangers who wrote to it."""
    return await services.bots.status(id)


@webhook_router.post(WEBHOOK_PATH + "/{bot_id}")
async def receive_update(bot_id: str, request: Request, services: Served) -> Response:
    bot = services.bots.webhook_for(bot_id, request.headers.get("x-telegram-bot-api-secret-token", ""))
    if bot is None:
        raise HTTPException(403, "The secret is missing or wrong, or this bot is not switched on with a webhook.")
    await services.bots.save_update(bot, await request.body())
    return Response()
