"""The state of a workflow's triggers, and the door to their webhooks."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from deepnode.catalog.trigger_webhook import WebhookConfig
from deepnode.catalog.webhooks.bodies import read_body
from deepnode.catalog.webhooks.senders import event_of
from deepnode.conversations.views import RunWithView, with_view
from deepnode.expressions import cron
from deepnode.http_common.access import HOOKS
from deepnode.http_common.services import Served
from deepnode.runs.intake import NewRun
from deepnode.schedules.nodes.schedule import ScheduleConfig
from deepnode.spec.errors import DeepNodeError, NotFoundError, PausedError
from deepnode.triggers.bindings import cause_of
from deepnode.triggers.runner import TriggerRunner
from deepnode.triggers.supervisor import TriggerStatus

router = APIRouter(tags=["triggers"])
# Outside the API, so that a proxy can open this path alone. Each trigger checks its senders itself.
webhook_router = APIRouter(include_in_schema=False)


@router.get("/workflows/{id}/triggers")
async def list_triggers(id: str, services: Served) -> list[TriggerStatus]:
    """The state of each trigger that the server starts while the workflow is active."""
    return await services.triggers.statuses(id)


@router.post("/workflows/{id}/triggers/{node}/runs", status_code=202)
async def run_trigger(id: str, node: str, request: Request, services: Served) -> RunWithView:
    """Runs a live Schedule or Webhook now, also in a workflow that is off. A webhook takes this request's body."""
    workflow = await services.runs.builds.validate((await services.call(services.workflows.get, id)).document)
    config = workflow.nodes[node].config if node in workflow.nodes else None
    if isinstance(config, ScheduleConfig):
        message = config.message(node, workflow.timezone, cron.now())
    elif isinstance(config, WebhookConfig):
        body = await asyncio.to_thread(read_body, await request.body(), request.headers.get("content-type", ""))
        message = await asyncio.to_thread(
            config.message, node, workflow.timezone, body, event_of(request.headers, body)
        )
    else:
        raise NotFoundError("The live version has no Schedule or Webhook with this id. If it is new, go live first.")
    run_id = await services.conversations.send(NewRun(workflow, services.storage.home, message))
    return with_view(await services.runs.get(run_id))


@webhook_router.post(HOOKS + "/{workflow}/{node}", status_code=202)
async def receive(workflow: str, node: str, request: Request, services: Served) -> Response:
    await services.triggers.require_started()
    runner = services.triggers.runner_at((workflow, node))
    if runner is None or not runner.binding.trigger.has_webhook:
        with suppress(NotFoundError):
            if (await services.call(services.workflows.get, workflow)).document.get("paused"):
                raise PausedError  # Its sender then tries again later.
        raise NotFoundError("No active workflow has a webhook at this URL.")
    answer = await pass_on(request, runner)
    if isinstance(answer, Response):
        return answer
    return JSONResponse(answer, 202) if isinstance(answer, Mapping) else Response(status_code=202)


async def pass_on(request: Request, runner: TriggerRunner) -> Mapping[str, Any] | Response | None:
    try:
        return await runner.binding.trigger.receive(request)
    except (DeepNodeError, HTTPException):
        raise
    except Exception as error:
        # The sender may be anyone, so the cause is for the log.
        runner.warn(f"Its webhook failed. {cause_of(error)}")
        raise HTTPException(500, "The trigger failed. The cause is in the server's log.") from None
