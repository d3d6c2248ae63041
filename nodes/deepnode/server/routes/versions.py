"""A workflow's earlier versions. To restore one, save it as the draft, or release it."""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from deepnode.http_common.services import Served
from deepnode.workflow.library import migrated
from deepnode.workflow.model import Workflow

router = APIRouter(tags=["workflows"])


class Version(BaseModel):
    revision: str
    saved_at: float = Field(description="Seconds since 1970.")
    live_until: float | None = Field(description="When it was replaced, if it was live while the workflow was in use.")


@router.get("/workflows/{id}/versions")
async def list_versions(id: str, services: Served) -> list[Version]:
    """The workflow's earlier versions, the newest first."""
    return [Version(**row._asdict()) for row in await services.call(services.workflows.versions.of, id)]


@router.post("/workflows/{id}/versions", status_code=204)
async def keep_version(id: str, services: Served) -> None:
    """Keeps the draft as it is now among its versions."""
    await services.call(lambda: services.workflows.versions.keep(services.drafts.get(id)))


@router.get("/workflows/{id}/versions/{revision}", response_model=Workflow)
async def get_version(id: str, revision: str, services: Served) -> Response:
    """One earlier version, as a workflow file."""
    return JSONResponse(migrated(await services.call(services.workflows.versions.document, id, revision)))
