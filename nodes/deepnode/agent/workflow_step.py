"""The node as a step of a workflow."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.agent.build import as_tools, build_agent
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.admission import Admission
from deepnode.agent.files.areas import FileAreas
from deepnode.agent.tools.traits import from_node
from deepnode.credentials.store import Credentials
from deepnode.providers.model import Model, adopt_model
from deepnode.spec.connections import ConnectedTools
from deepnode.spec.control import Control
from deepnode.spec.node import BuildContext, Step
from deepnode.spec.steps import StepResult
from deepnode.storage.storage import storage_behind


def build_step(config: AgentConfig, context: BuildContext) -> Step:
    (wired_model,), wired = context.wired["llm"], context.wired["tool"]
    storage = storage_behind(context.storage)
    model = (
        wired_model if isinstance(wired_model, Model) else adopt_model(wired_model, lambda: Credentials(storage), {})
    )
    areas = FileAreas(config, context.workflow_id, context.node_id, context.base_dir).checked(
        storage.real.home.resolve()
    )

    def admission_with(built: Sequence[Any], *, is_complete: bool = True) -> Admission:
        by_node = zip(context.wired_nodes["tool"], built, strict=True)
        tools = [from_node(tool, node) for node, entry in by_node for tool in as_tools([entry], context.node_id)]
        agent = build_agent(config, model, tools, context.node_id, knows_all_tools=is_complete)
        return Admission(agent, areas, storage)

    is_fixed = not any(isinstance(entry, ConnectedTools) for entry in wired)
    without_connections: list[Any] = [[] if isinstance(entry, ConnectedTools) else entry for entry in wired]
    unconnected = admission_with(without_connections, is_complete=is_fixed)
    if is_fixed:
        return unconnected.execute

    async def connect_and_execute(state: Mapping[str, Any], control: Control) -> StepResult:
        async def connect() -> list[Any]:
            return [
                await control.connections.tools(each) if isinstance(each, ConnectedTools) else each for each in wired
            ]

        if not control.stop.reason:
            tools, stop = asyncio.create_task(connect()), asyncio.create_task(control.stop.wait())
            try:
                await asyncio.wait([tools, stop], return_when=asyncio.FIRST_COMPLETED)
                if tools.done():
                    return await (await asyncio.to_thread(admission_with, tools.result())).execute(state, control)
            finally:
                tools.cancel()
                stop.cancel()
        # Closing a stopped turn calls no tool.
        return await unconnected.execute(state, control)

    return connect_and_execute
