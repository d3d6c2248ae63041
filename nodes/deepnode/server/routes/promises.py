"""What Publish says about a workflow."""

from fastapi import APIRouter

from deepnode.http_common.services import Served
from deepnode.workflow.promises import Promise, promises_of

router = APIRouter(tags=["workflows"])


@router.get("/workflows/{id}/promises")
async def list_promises(id: str, services: Served) -> list[Promise]:
    """What is certain whatever the model does, and what is not."""
    workflow = await services.runs.builds.validate((await services.call(services.workflows.get, id)).document)
    return await services.storage.call_slow(promises_of, workflow)
