"""`enable_execute`: a shell in a sandbox, on the agent's root folder."""

import asyncio

from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.files.backend import current_writer
from deepnode.agent.files.bubblewrap import MOUNT, run_command
from deepnode.agent.middleware.base import OFF, Capability
from deepnode.spec.events import FileChanged
from deepnode.storage.disk import DiskFiles

_USUAL_SECONDS = 60
_MOST_SECONDS = 600


async def _execute(command: str, timeout_seconds: int = _USUAL_SECONDS) -> str:
    scope = current_scope.get()
    workspace = scope.execution.workspace
    disk = workspace.main
    assert isinstance(disk, DiskFiles)
    before = await asyncio.to_thread(disk.stamps)
    output, ending = await run_command(command, disk.root, disk.hidden, min(max(timeout_seconds, 1), _MOST_SECONDS))
    for path, (size, changed_at) in (await asyncio.to_thread(disk.stamps)).items():
        if before.get(path) != (size, changed_at):
            await asyncio.to_thread(workspace.note_written, path, current_writer())
            scope.emit(FileChanged, path=path, size=size)
    report = f"{output.rstrip()}\n\n{ending}".lstrip()
    if ending != "Exit code 0.":
        raise ToolException(report)
    return report


def shell(config: AgentConfig) -> Capability:
    if not config.enable_execute:
        return OFF
    description = (
        f"Runs a shell command, with no network. It starts in {MOUNT}, which is the / of your file tools, so use "
        "relative paths. /uploads and /scratch are not there."
    )
    return Capability(
        [
            StructuredTool.from_function(
                coroutine=_execute, name="execute", description=description, handle_tool_error=True
            )
        ]
    )
