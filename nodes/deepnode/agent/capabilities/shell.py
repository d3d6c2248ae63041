"""`enable_execute`: a shell in a sandbox, on the agent's files."""

import asyncio
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.remembering import note_memory
from deepnode.agent.files.backend import current_writer
from deepnode.agent.files.paths import SCRATCH, SHELL_ROOT, UPLOADS, normalise
from deepnode.agent.files.workspace import Workspace
from deepnode.agent.middleware.base import OFF, Capability
from deepnode.agent.shell.advice import advice_on
from deepnode.agent.shell.bubblewrap import SUCCESS, View, run_command
from deepnode.agent.shell.packages import installed
from deepnode.agent.shell.resources import DISK, stopped_for
from deepnode.agent.shell.staging import Stage
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.plumbing.text import clip
from deepnode.spec.errors import DeepNodeError
from deepnode.spec.events import FileChanged, Notice
from deepnode.storage.disk import DiskFiles

_USUAL_SECONDS = 60
_MOST_SECONDS = 600


async def _packages(scope: Scope) -> Path | None:
    wanted, home = scope.execution.config.shell_packages, scope.execution.workspace.layout.home
    try:
        return (
            await installed(wanted, home, lambda text: scope.emit(Notice, kind="progress", text=text))
            if wanted
            else None
        )
    except DeepNodeError as error:
        await scope.warn(str(error))
        raise


async def _turn_in_root(workspace: Workspace) -> AbstractContextManager[object]:
    """Commands in one folder take turns. Otherwise one could move a secret just as it is being hidden from another."""
    root = workspace.main
    return await workspace.layout.lock(f"shell:{root.name}") if isinstance(root, DiskFiles) else nullcontext()


async def _execute(command: str, timeout_seconds: int = _USUAL_SECONDS) -> str:
    scope = current_scope.get()
    workspace, packages = scope.execution.workspace, await _packages(scope)
    seconds = min(max(timeout_seconds, 1), _MOST_SECONDS)

    def may_remember() -> bool:
        return not scope.execution.exposure.outside(only_new=True)

    with await _turn_in_root(workspace):
        stage = await asyncio.to_thread(Stage, workspace, scope.execution.journal, may_remember)
        try:
            await asyncio.to_thread(stage.fill)
            masks = await asyncio.to_thread(stage.masks)
            view = View(stage.writable, stage.read_only, workspace.layout.home, packages, masks)
            output, ending = await run_command(command, view, seconds, stage.disk_use)
            changes = await asyncio.to_thread(stage.keep, current_writer())
        finally:
            await asyncio.to_thread(stage.close)
    for path, size in changes.sizes.items():
        if size is None or workspace.has_written(path):
            scope.emit(FileChanged, path=path, size=size)
        if workspace.is_memory(path):
            await note_memory(scope, path)
    if changes.is_past_disk_limit:
        ending = stopped_for(DISK)  # A quick command ends before the watch sees it.
    report = f"{output.rstrip()}\n\n{ending}".lstrip()
    if changes.not_kept:
        await scope.warn(loss := f"These files of a command were not kept: {clip('; '.join(changes.not_kept), 1000)}.")
        report += f"\n{loss}"
    report = "\n".join([report, *await read_in_thread(advice_on, output, changes.sizes, workspace)])
    if ending != SUCCESS:
        raise ToolException(report)
    return report


def shell(config: AgentConfig) -> Capability:
    if not config.enable_execute:
        return OFF
    usual = ", ".join([UPLOADS, SCRATCH, *map(normalise, config.read_only_folders)])
    description = (
        f"Runs a shell command, with no network. It starts in {SHELL_ROOT}, which is the / of your file tools, so "
        f"write to relative paths. These keep their usual paths: {usual}."
    )
    if config.shell_packages:
        description += f" python has {', '.join(config.shell_packages)}."
    tool = StructuredTool.from_function(
        coroutine=_execute, name="execute", description=description, handle_tool_error=True
    )
    return Capability([tool])
