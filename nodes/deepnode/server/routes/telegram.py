"""The URL that Telegram posts a bot's updates to."""

from fastapi import APIRouter, HTTPException, Request, Response

from deepnode.http_common.services import Served
from deepnode.server.routes.triggers import pass_on

webhook_router = APIRouter(include_in_schema=False)


@webhook_router.post("/telegram/{bot_id}")
async def receive_update(bot_id: str, request: Request, services: Served) -> Response:
    await services.triggers.require_started()
    runner = services.triggers.runners.get(f"telegram:{bot_id}")
    if runner is None or not runner.binding.trigger.has_webhook:
        raise HTTPException(403, "This bot is not switched on with a webhook.")
    await pass_on(request, runner)
    return Response()
