"""Keeping, checking, importing and exporting workflows."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from deepnode.agent.config import AgentConfig
from deepnode.http_common.errors import WorkflowProblem
from deepnode.http_common.services import Served
from deepnode.publishing.terms import terms_of
from deepnode.spec.config import NodeConfig, parse_config
from deepnode.spec.errors import ConfigError, InputError, NotFoundError, Problem
from deepnode.spec.node import NodeSpec
from deepnode.spec.registry import node_types
from deepnode.spec.tool_settings import ToolConfig
from deepnode.triggers.bindings import listening_nodes
from deepnode.workflow.folders import folder_problems
from deepnode.workflow.foreign import with_mcp_servers_as_nodes
from deepnode.workflow.library import drawable, migrated, with_tidy_settings
from deepnode.workflow.model import Workflow
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.pasted_keys import pasted_keys, without_pasted_keys
from deepnode.workflow.public import public_chat, unpublished
from deepnode.workflow.validation import validate

router = APIRouter(tags=["workflows"])

# The body is read as a workflow file is, so YAML and any usual encoding work too.
WORKFLOW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Workflow"}}},
    }
}


class WorkflowSummary(BaseModel):
    id: str
    name: str
    description: str
    node_types: list[str]
    active: bool
    public: bool = Field(description="Whether it has a public page.")
    updated_at: float


class DeletedSummary(BaseModel):
    id: str = Field(description="What it left is kept under this id, which changes if another workflow takes it.")
    name: str
    deleted_at: float


class Saved(BaseModel):
    id: str
    revision: str = Field(description="Also sent as the ETag.")


class Check(BaseModel):
    problems: list[WorkflowProblem]
    warnings: list[WorkflowProblem] = Field(description="These do not keep it from running.")
    tools: dict[str, list[str]] = Field(description="By node: the tools that it provides, or has of its own.")
    arguments: dict[str, dict[str, list[str]]] = Field(
        description="By node: those that a rule can test, if its settings tell."
    )
    terms: list[str] = Field(description="What its users can spend, and how long their data is kept.")


async def _document(request: Request, convert: Callable[[Any], Any] = lambda given: given) -> dict[str, Any]:
    content = await request.body()
    expect_json = "json" in request.headers.get("content-type", "")
    return await asyncio.to_thread(lambda: drawable(convert(parse_document(content, expect_json=expect_json))))


@router.get("/workflows")
async def list_workflows(services: Served) -> list[WorkflowSummary]:
    """The most recently changed first."""
    return [
        WorkflowSummary(
            id=stored.id,
            name=stored.document.get("name") or stored.id,
            description=stored.document.get("description", ""),
            node_types=[node["type"] for node in stored.document["nodes"]],
            active=bool(stored.document.get("active") and listening_nodes(stored.document)),
            public=public_chat(stored.document) is not None,
            updated_at=stored.updated_at,
        )
        for stored in await services.call(services.workflows.all)
    ]


@router.get("/workflows/{id}", response_model=Workflow)
async def get_workflow(id: str, services: Served) -> Response:
    """The workflow file, with its revision as the ETag."""
    stored = await services.call(services.workflows.get, id)
    return JSONResponse(migrated(stored.document), headers={"etag": f'"{stored.revision}"'})


@router.put("/workflows/{id}", openapi_extra=WORKFLOW_BODY)
async def save_workflow(
    id: str,
    request: Request,
    response: Response,
    services: Served,
    if_match: Annotated[str | None, Header(description="Saves only over this revision.")] = None,
    if_none_match: Annotated[str | None, Header(description="With `*`, saves only a new workflow.")] = None,
) -> Saved:
    """Saves a workflow, which may be unfinished."""
    document = await _document(request)
    if problems := await asyncio.to_thread(list, pasted_keys(document)):
        raise ConfigError(problems)
    if document["id"] != id:
        raise InputError(f"The workflow's id is '{document['id']}', but the URL has '{id}'. Make them the same.")
    over = if_match.removeprefix("W/").strip('"') if if_match else None
    if over is None:
        await services.deleting.free_id(id)
    stored = await services.call(services.workflows.save, document, over=over, only_new=if_none_match == "*")
    await services.triggers.notice_change()
    response.headers["etag"] = f'"{stored.revision}"'
    return Saved(id=id, revision=stored.revision)


@router.delete("/workflows/{id}", status_code=204)
async def delete_workflow(
    id: str,
    services: Served,
    conversations: Annotated[
        bool, Query(description="Also erases its runs, conversations and files. It works after the deletion too.")
    ] = False,
) -> None:
    """Deletes a workflow and its versions. Its runs are stopped. By default they and its conversations stay."""
    try:
        await (services.deleting.delete_and_erase(id) if conversations else services.deleting.delete(id))
    finally:
        await services.triggers.notice_change()


@router.get("/deleted-workflows")
async def list_deleted_workflows(services: Served) -> list[DeletedSummary]:
    """Those whose runs, conversations or files are still kept, the latest first."""
    found = await services.storage.call_slow(services.deleting.with_leftovers)
    return [DeletedSummary(id=each.id, name=each.name, deleted_at=each.deleted_at) for each in found]


@router.delete("/deleted-workflows/{id}", status_code=204)
async def erase_deleted_workflow(id: str, services: Served) -> None:
    """Erases all that a deleted workflow left. It never touches a workflow that has taken the id since."""
    await services.deleting.erase_leftovers(id)


@router.delete("/workflows/{id}/nodes/{node}/initial-files")
async def reset_initial_files(id: str, node: str, services: Served) -> int:
    """Deletes every user's copy of an agent's initial files, and says how many. The next message writes them anew."""

    def reset() -> int:
        from deepnode.agent.files.areas import FileAreas

        for each in services.workflows.get(id).document["nodes"]:
            if (each["id"], each["type"]) == (node, "deep_agent"):
                config = parse_config(AgentConfig, each.get("config"), node)
                return FileAreas(config, id, node, services.storage.home).reset_initial_files(services.storage)
        raise NotFoundError("The workflow has no such agent.")

    return await services.storage.call_slow(reset)


@router.post("/workflow-checks", openapi_extra=WORKFLOW_BODY)
async def check_workflow(request: Request, services: Served) -> Check:
    """Lists what would keep a workflow from running here, a missing key included. Saves nothing."""
    document = await _document(request)
    home, found, terms = services.storage.home, list[Problem](), list[str]()
    try:
        workflow = await asyncio.to_thread(validate, document)
        terms = await asyncio.to_thread(terms_of, workflow)
        found += workflow.warnings
        found += await asyncio.to_thread(
            lambda: [each for node in workflow.nodes.values() for each in folder_problems(node, home)]
        )
        await services.runs.build(workflow, home)
    except ConfigError as error:
        found += [*error.problems, *error.warnings]
    problems, warnings = (
        [WorkflowProblem(**vars(each)) for each in found if each.severity == kind] for kind in ("error", "warning")
    )
    tools, arguments = await asyncio.to_thread(_tools_and_arguments, document)
    return Check(problems=problems, warnings=warnings, tools=tools, arguments=arguments, terms=terms)


def _settings_so_far(spec: NodeSpec, given: object) -> NodeConfig:
    """Leaves out a step's wrong settings, so that its own tools can be chosen in a rule that is still unfinished."""
    try:
        return parse_config(spec.config, given)
    except ConfigError as error:
        if spec.kind != "step" or not isinstance(given, dict):
            raise
        wrong = {re.split(r"[.\[]", problem.setting or "")[0] for problem in error.problems}
        return parse_config(spec.config, {key: value for key, value in given.items() if key not in wrong})


def _tools_and_arguments(document: dict[str, Any]) -> tuple[dict[str, list[str]], dict[str, dict[str, list[str]]]]:
    tools, arguments = {}, {}
    for node in document["nodes"]:
        spec = node_types().get(node["type"])
        if spec and spec.tool_names:
            with suppress(ConfigError):
                config = _settings_so_far(spec, node.get("config"))
                tools[node["id"]] = list(spec.tool_names(config) or ())
                if isinstance(config, ToolConfig):
                    named = {tool: config.argument_names(tool) for tool in tools[node["id"]]}
                    if known := {tool: list(names) for tool, names in named.items() if names is not None}:
                        arguments[node["id"]] = known
    return tools, arguments


@router.post("/workflow-imports", response_model=Workflow, openapi_extra=WORKFLOW_BODY)
async def import_workflow(request: Request) -> Response:
    """Reads a workflow file, JSON or YAML, into clean JSON. A list of MCP servers becomes nodes. Saves nothing."""
    document = await _document(request, with_mcp_servers_as_nodes)
    return await asyncio.to_thread(lambda: JSONResponse(with_tidy_settings(unpublished(migrated(document)))))


@router.post("/workflow-exports", response_model=Workflow, openapi_extra=WORKFLOW_BODY)
async def export_workflow(request: Request) -> Response:
    """Makes a workflow fit to pass on: each key that was pasted into a setting becomes `[secret]`. Saves nothing."""
    document = await _document(request)
    return await asyncio.to_thread(lambda: JSONResponse(without_pasted_keys(document)))
