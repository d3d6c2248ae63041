"""What the routes that take, give or check a workflow file share."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from deepnode.http_common.services import Services
from deepnode.spec.errors import ConfigError, InputError, Problem
from deepnode.workflow.folders import folder_problems
from deepnode.workflow.library import StoredWorkflow, drawable, migrated, with_tidy_settings
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.pasted_keys import pasted_keys, removed_keys
from deepnode.workflow.public import unpublished
from deepnode.workflow.validation import ValidWorkflow, validate

# The body is read as a workflow file is, so YAML and any usual encoding work too.
WORKFLOW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Workflow"}}},
    }
}


class Saved(BaseModel):
    id: str
    revision: str = Field(description="Also sent as the ETag.")


async def _named_revision(
    if_match: Annotated[str | None, Header(description="It is done only if this is still the revision.")] = None,
) -> str | None:
    return if_match.removeprefix("W/").strip('"') if if_match else None


IfMatch = Annotated[str | None, Depends(_named_revision)]


def as_file(stored: StoredWorkflow) -> Response:
    return JSONResponse(migrated(stored.document), headers={"etag": f'"{stored.revision}"'})


def as_imported(document: dict[str, Any]) -> Response:
    """Blocking."""
    return JSONResponse(with_tidy_settings(unpublished(migrated(document))))


async def document_in(request: Request, convert: Callable[[Any], Any] = lambda given: given) -> dict[str, Any]:
    content = await request.body()
    expect_json = "json" in request.headers.get("content-type", "")
    return await asyncio.to_thread(lambda: drawable(convert(parse_document(content, expect_json=expect_json))))


async def document_to_save(request: Request, workflow_id: str | None = None) -> dict[str, Any]:
    document = await document_in(request)
    if problems := await asyncio.to_thread(list, pasted_keys(document)):
        raise ConfigError(problems)
    if workflow_id not in (None, document["id"]):
        raise InputError(
            f"The workflow's id is '{document['id']}', but the URL has '{workflow_id}'. Make them the same."
        )
    return document


async def examine(services: Services, document: Mapping[str, Any]) -> tuple[ValidWorkflow | None, list[Problem]]:
    """The workflow if it is valid, and all errors and warnings, with those that show only on this server."""
    home, workflow = services.storage.home, None
    found = await asyncio.to_thread(list, removed_keys(document))
    try:
        workflow = valid = await asyncio.to_thread(validate, document)
        found += valid.warnings
        found += await asyncio.to_thread(
            lambda: [each for node in valid.nodes.values() for each in folder_problems(node, home)]
        )
        await services.runs.build(valid, home)
    except ConfigError as error:
        found += [*error.problems, *error.warnings]
    return workflow, found
