"""A workflow's draft, and going live."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from deepnode.http_common.errors import WorkflowProblem
from deepnode.http_common.services import Served, Services
from deepnode.plumbing.text import well_formed
from deepnode.server.routes.versions import Version
from deepnode.server.workflow_files import WORKFLOW_BODY, IfMatch, as_file, document_in, document_to_save, examine
from deepnode.spec.errors import ConfigError, Problem
from deepnode.triggers.bindings import start_problems
from deepnode.workflow import at_once
from deepnode.workflow.drafts import Draft
from deepnode.workflow.library import migrated
from deepnode.workflow.model import Workflow
from deepnode.workflow.promise_changes import certain_only_in
from deepnode.workflow.promises import Promise, promises_of
from deepnode.workflow.validation import ValidWorkflow

router = APIRouter(prefix="/workflows/{id}", tags=["workflows"])


class DraftState(BaseModel):
    id: str
    revision: str = Field(description="The draft's. It changes whenever the draft or the live version does.")
    is_in_use: bool = Field(description="Whether the workflow is active, is public or has an access key.")
    differs: bool = Field(description="Whether the draft has changes that are not live.")
    is_overtaken: bool = Field(description="Whether the live version was replaced after this draft was begun.")
    previous: Version | None = Field(description="The version that was live before this one.")
    access: dict[str, dict[str, Any]] = Field(description="By live node: its settings that act at once.")


class Review(BaseModel):
    revision: str = Field(description="The draft's, for `If-Match`.")
    draft: Workflow
    live: Workflow
    problems: list[WorkflowProblem] = Field(description="What keeps the draft from going live.")
    lost_promises: list[str] = Field(description="What is certain about the live version, and not about the draft.")
    new_promises: list[str] = Field(description="What is certain only about the draft.")


class NewRelease(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: str | None = Field(default=None, description="An earlier version's. By default, the draft goes live.")


def _state(services: Services, draft: Draft) -> DraftState:
    previous = services.workflows.versions.previous(draft.id)
    return DraftState(
        id=draft.id,
        revision=draft.revision,
        is_in_use=services.drafts.is_in_use(draft.live),
        differs=draft.differs,
        is_overtaken=draft.is_overtaken,
        previous=Version(**previous._asdict()) if previous else None,
        access=at_once.by_node(draft.live.document),
    )


async def _changed(services: Services, draft: Draft, response: Response) -> DraftState:
    await services.triggers.notice_change()
    response.headers["etag"] = f'"{draft.revision}"'
    return await services.call(_state, services, draft)


async def _obstacles(services: Services, document: Mapping[str, Any]) -> tuple[ValidWorkflow | None, list[Problem]]:
    workflow, found = await examine(services, document)
    errors = [each for each in found if each.severity == "error"]
    if not errors and document.get("active"):
        errors = await asyncio.to_thread(start_problems, document, services.storage)
    return workflow, errors


async def _require_fit(services: Services, document: Mapping[str, Any]) -> None:
    if errors := (await _obstacles(services, document))[1]:
        raise ConfigError(errors)


@router.get("/draft", response_model=Workflow)
async def get_draft(id: str, services: Served) -> Response:
    """The draft, with its revision as the ETag. If nothing differs, it is the live version."""
    return as_file(await services.call(services.drafts.get, id))


@router.put("/draft", openapi_extra=WORKFLOW_BODY)
async def save_draft(id: str, request: Request, response: Response, services: Served, over: IfMatch) -> DraftState:
    """Saves the draft, which may be unfinished. Until the workflow is in use, it goes live as it is saved."""
    document = await document_to_save(request, id)
    draft = await services.storage.call_slow(lambda: services.drafts.save(document, over=over))
    return await _changed(services, draft, response)


@router.delete("/draft", status_code=204)
async def discard_draft(id: str, services: Served, over: IfMatch) -> None:
    """Makes the draft the same as the live version. What it was is kept among the versions."""
    await services.call(services.drafts.discard, id, over=over)


@router.post("/draft/replacements", response_model=Workflow, openapi_extra=WORKFLOW_BODY)
async def fit_replacement(id: str, request: Request, services: Served) -> Response:
    """Gives a workflow file the draft's id, its settings that act at once, and its pasted keys. Saves nothing."""
    document, draft = await document_in(request), await services.call(services.drafts.get, id)
    return await asyncio.to_thread(lambda: JSONResponse(draft.replaced_with(document) | {"id": id}))


@router.get("/draft/review", response_model=Review)
async def review_draft(id: str, services: Served) -> Response:
    """What going live would change, and what stands in its way."""
    draft = await services.call(services.drafts.get, id)
    workflow, errors = await _obstacles(services, draft.document)
    before: list[Promise] = []
    after: list[Promise] = []
    if workflow:
        after = await services.storage.call_slow(promises_of, workflow)
        with suppress(ConfigError):  # A live version that cannot run promises nothing.
            live = await services.runs.builds.validate(draft.live.document)
            before = await services.storage.call_slow(promises_of, live)
    review = {
        "revision": draft.revision,
        "draft": migrated(draft.document),
        "live": migrated(draft.live.document),
        "problems": [WorkflowProblem(**vars(each)).model_dump() for each in errors],
        "lost_promises": certain_only_in(before, after),
        "new_promises": certain_only_in(after, before),
    }
    return JSONResponse(well_formed(review))


@router.get("/releases")
async def get_draft_state(id: str, services: Served) -> DraftState:
    """Whether the draft differs from the live version, and which version was live before."""
    return await services.call(lambda: _state(services, services.drafts.get(id)))


@router.post("/releases")
async def release(
    id: str, response: Response, services: Served, over: IfMatch, body: NewRelease | None = None
) -> DraftState:
    """Checks the draft or an earlier version, and makes it live. `If-Match` takes the draft's revision."""
    drafts, revision = services.drafts, body.revision if body else None
    draft = await services.call(drafts.get, id)
    draft.require_revision(over)
    if revision is None:
        await _require_fit(services, draft.document)
        return await _changed(services, await services.call(drafts.release, draft), response)
    earlier = await services.call(services.workflows.versions.document, id, well_formed(revision))
    document = await asyncio.to_thread(lambda: draft.live_replaced_with(migrated(earlier)))
    await _require_fit(services, document)
    return await _changed(services, await services.call(drafts.release_earlier, draft, revision, document), response)
