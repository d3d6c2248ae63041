"""The state of a workflow's triggers, and the door to their webhooks."""

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from deepnode.server.guard import HOOKS
from deepnode.server.services import Served
from deepnode.spec.errors import DeepNodeError, NotFoundError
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


@webhook_router.post(HOOKS + "/{workflow}/{node}", status_code=202)
async def receive(workflow: str, node: str, request: Request, services: Served) -> Response:
    runner = services.triggers.runner_at((workflow, node))
    if runner is None or not runner.binding.trigger.has_webhook:
        raise NotFoundError("No active workflow has a webhook at this URL.")
    await pass_on(request, runner)
    return Response(status_code=202)


async def pass_on(request: Request, runner: TriggerRunner) -> None:
    try:
        await runner.binding.trigger.receive(request)
    except (DeepNodeError, HTTPException):
        raise
    except Exception as error:
        # The sender may be anyone, so the cause is for the log.
        runner.warn(f"Its webhook failed. {cause_of(error)}")
        raise HTTPException(500, "The trigger failed. The cause is in the server's log.") from None
