"""Trying a tool node by itself, without a model."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from importlib import import_module
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from deepnode.http_common.services import Served
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.config import parse_config
from deepnode.spec.connections import ConnectedTools
from deepnode.spec.errors import ConfigError, InputError, suggest
from deepnode.spec.registry import node_types
from deepnode.spec.tool_settings import FIXED_NAMES
from deepnode.spec.user import User, calling_user
from deepnode.workflow.building import build_context
from deepnode.workflow.model import Node

router = APIRouter(tags=["catalog"])

_CALL_SECONDS = 60
_SHOWN_CHARACTERS = 4000


class ToolTest(BaseModel):
    workflow: str = Field(default="test", description="The id of the workflow that the node is in.")
    node: Node
    tool: str = Field(default="", description="One of its tools to call, for real. Leave it out to only list them.")
    args: dict[str, Any] = {}
    claims: dict[str, Any] = Field(default={}, description="Those of the user whom the call is for.")


class OfferedTool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any] = Field(description="The JSON Schema of its arguments.")
    fixed: list[str] = Field(description="Its other arguments, which the settings fix.")


class ToolTrial(BaseModel):
    tools: list[OfferedTool]
    ok: bool = Field(description="False if the call failed.")
    result: str = Field(description="The start of what a model would be given.")


@router.post("/tool-tests")
async def test_tool(body: ToolTest, services: Served) -> ToolTrial:
    """Builds or connects a tool node and lists its tools. It can also make one call."""
    node, storage = body.node, services.storage
    spec = node_types().get(node.type)
    if spec is None or spec.kind != "tool":
        raise InputError(f"'{clip(node.type, 60)}' is not a tool node.")

    def build() -> Any:
        config = parse_config(spec.config, spec.migrated(node.config, node.version))
        if problems := [each for each in (spec.check(config, {}) if spec.check else ()) if each.severity == "error"]:
            raise ConfigError(problems)
        return spec.build(config, build_context(node.id, body.workflow, storage.home, storage, {}))

    try:
        built = await asyncio.to_thread(build)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"It cannot be built: {error}") from None
    agent = await asyncio.to_thread(import_module, "deepnode.agent.build")
    async with AsyncExitStack() as stack:
        wired = await stack.enter_async_context(built.connect()) if isinstance(built, ConnectedTools) else built
        tools = agent.as_tools([wired], node.id)
        ok, result = await _call(tools, body) if body.tool else (True, "")
    return ToolTrial(
        tools=list(map(_offered, tools)), ok=ok, result=well_formed(clip(redact(result), _SHOWN_CHARACTERS))
    )


def _offered(tool: Any) -> OfferedTool:
    schema = tool.tool_call_schema
    parameters = schema if isinstance(schema, dict) else schema.model_json_schema()
    return OfferedTool(
        name=tool.name,
        description=tool.description,
        parameters=parameters,
        fixed=(tool.metadata or {}).get(FIXED_NAMES, []),
    )


async def _call(tools: Sequence[Any], test: ToolTest) -> tuple[bool, str]:
    by_name = {tool.name: tool for tool in tools}
    if test.tool not in by_name:
        return False, f"There is no such tool. {suggest(test.tool, by_name)}"
    calling_user.set(User.of({"user_context": {"claims": test.claims}}))
    try:
        async with asyncio.timeout(_CALL_SECONDS):
            call = {"type": "tool_call", "id": "test", "name": test.tool, "args": test.args}
            answer = await by_name[test.tool].ainvoke(call)
    except TimeoutError:
        return False, f"It did not answer within {_CALL_SECONDS} s."
    except Exception as error:
        return False, str(error) or type(error).__name__
    return getattr(answer, "status", "") != "error", str(getattr(answer, "text", answer)) or "(no output)"
