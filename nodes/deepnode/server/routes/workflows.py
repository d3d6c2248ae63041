"""Keeping, checking, importing and exporting workflows."""

import asyncio
import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from deepnode.agent.config import AgentConfig
from deepnode.http_common.errors import WorkflowProblem
from deepnode.http_common.services import Served
from deepnode.publishing.terms import terms_of
from deepnode.server.workflow_files import (
    WORKFLOW_BODY,
    IfMatch,
    Saved,
    as_file,
    as_imported,
    document_in,
    document_to_save,
    examine,
)
from deepnode.spec.config import NodeConfig, parse_config
from deepnode.spec.errors import ConfigError, NotFoundError
from deepnode.spec.node import NodeSpec
from deepnode.spec.registry import node_types
from deepnode.spec.tool_settings import ToolConfig
from deepnode.triggers.bindings import listening_nodes
from deepnode.workflow.foreign import with_mcp_servers_as_nodes
from deepnode.workflow.model import Workflow
from deepnode.workflow.pasted_keys import without_pasted_keys
from deepnode.workflow.public import public_chat

router = APIRouter(tags=["workflows"])


class WorkflowSummary(BaseModel):
    id: str
    name: str
    description: str
    node_types: list[str]
    active: bool
    public: bool = Field(description="Whether it has a public page.")
    paused: bool
    has_draft: bool = Field(description="Whether its draft has changes that are not live.")
    updated_at: float


class DeletedSummary(BaseModel):
    id: str = Field(description="What it left is kept under this id, which changes if another workflow takes it.")
    name: str
    deleted_at: float


class Check(BaseModel):
    problems: list[WorkflowProblem]
    warnings: list[WorkflowProblem] = Field(description="These do not keep it from running.")
    tools: dict[str, list[str]] = Field(description="By node: the tools that it provides, or has of its own.")
    arguments: dict[str, dict[str, list[str]]] = Field(
        description="By node: those that a rule can test, if its settings tell."
    )
    terms: list[str] = Field(description="What its users can spend, and how long their data is kept.")


@router.get("/workflows")
async def list_workflows(services: Served) -> list[WorkflowSummary]:
    """The most recently changed first. The name, the description and the node types are the draft's."""
    return [
        WorkflowSummary(
            id=draft.id,
            name=draft.document.get("name") or draft.id,
            description=draft.document.get("description", ""),
            node_types=[node["type"] for node in draft.document["nodes"]],
            active=bool(draft.live.document.get("active") and listening_nodes(draft.live.document)),
            public=public_chat(draft.live.document) is not None,
            paused=bool(draft.live.document.get("paused")),
            has_draft=draft.differs,
            updated_at=draft.updated_at,
        )
        for draft in await services.call(services.drafts.all)
    ]


@router.get("/workflows/{id}", response_model=Workflow)
async def get_workflow(id: str, services: Served) -> Response:
    """The live version, with its revision as the ETag."""
    return as_file(await services.call(services.workflows.get, id))


@router.put("/workflows/{id}", openapi_extra=WORKFLOW_BODY)
async def save_workflow(
    id: str,
    request: Request,
    response: Response,
    services: Served,
    over: IfMatch,
    if_none_match: Annotated[str | None, Header(description="With `*`, saves only a new workflow.")] = None,
) -> Saved:
    """Makes a workflow, or replaces its live version at once. It may be unfinished."""
    document = await document_to_save(request, id)
    if over is None:
        await services.deleting.free_id(id)
    revision = await services.call(services.drafts.replace_live, document, over=over, only_new=if_none_match == "*")
    await services.triggers.notice_change()
    response.headers["etag"] = f'"{revision}"'
    return Saved(id=id, revision=revision)


@router.delete("/workflows/{id}", status_code=204)
async def delete_workflow(
    id: str,
    services: Served,
    conversations: Annotated[
        bool, Query(description="Also erases its runs, conversations and files. It works after the deletion too.")
    ] = False,
) -> None:
    """Deletes a workflow, its draft and its versions, and stops its runs. By default its history stays."""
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

        draft = services.drafts.get(id)
        for each in (*draft.live.document["nodes"], *draft.document["nodes"]):
            if (each["id"], each["type"]) == (node, "deep_agent"):
                config = parse_config(AgentConfig, each.get("config"), node)
                return FileAreas(config, id, node, services.storage.home).reset_initial_files(services.storage)
        raise NotFoundError("The workflow has no such agent.")

    return await services.storage.call_slow(reset)


@router.post("/workflow-checks", openapi_extra=WORKFLOW_BODY)
async def check_workflow(request: Request, services: Served) -> Check:
    """Lists what would keep a workflow from running here, a missing key included. Saves nothing."""
    document = await document_in(request)
    workflow, found = await examine(services, document)
    terms = await asyncio.to_thread(terms_of, workflow) if workflow else []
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
    return await asyncio.to_thread(as_imported, await document_in(request, with_mcp_servers_as_nodes))


@router.post("/workflow-exports", response_model=Workflow, openapi_extra=WORKFLOW_BODY)
async def export_workflow(request: Request) -> Response:
    """Makes a workflow fit to pass on: each key that was pasted into a setting becomes `[secret]`. Saves nothing."""
    document = await document_in(request)
    return await asyncio.to_thread(lambda: JSONResponse(without_pasted_keys(document)))
