"""`enable_filesystem`: the file tools. With it off, `read_file` alone, and only when there is something to read."""

import asyncio
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.backend import current_workspace
from deepnode.agent.files.calls import FileCall, file_call
from deepnode.agent.files.paths import ARCHIVE, RESULTS, SCRATCH, SKILLS, normalise, top_folder
from deepnode.agent.files.permissions import Permissions, writable_patterns
from deepnode.agent.files.tools import file_tools
from deepnode.agent.messages.history import IMAGE_COPIES, IMAGES, correctable
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler, ToolHandler, ToolOutcome
from deepnode.agent.middleware.offloading import result_tokens
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.agent.tools.names import FILE_TOOLS, READING_TOOLS, file_tool_names
from deepnode.spec.lookups import Source, as_artifact
from deepnode.storage.user_folders import is_per_user

_CHARACTERS_PER_TOKEN = 4
_HOW = (
    "Do what the user asks with your tools. File paths start at /. Read a file before you answer about it or change it."
)
_LIFETIMES = {
    "state": "Files that you write are handed to the user with your answer, and are gone by the next message.",
    "conversation": "Files that you write are handed to the user, and stay for this conversation.",
    "filesystem": "Files that you write stay, and other users may see them too.",
    "store": "Files that you write stay for this user's later conversations.",
}


class FileAccess(Middleware):
    def __init__(self, *, is_on: bool, ever_writes: bool) -> None:
        self._is_on = is_on
        self._unusable = set() if ever_writes else set(FILE_TOOLS) - set(READING_TOOLS)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        workspace, hidden = current_workspace(), set(self._unusable)
        if not (self._is_on or workspace.has_readables):
            hidden.add("read_file")
        if not (self._is_on or workspace.has_memory):
            hidden.add("edit_file")
        if hidden:
            request = request.override(tools=[t for t in request.tools if getattr(t, "name", None) not in hidden])
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        if request.tool_call["name"] not in FILE_TOOLS:
            return await handler(request)
        file_call.set(found := FileCall())
        outcome = await handler(request)
        if not isinstance(outcome, ToolMessage):
            return outcome
        if found.is_mistake:
            return correctable(outcome, found.suggested)
        if found.read and _is_a_source(found.read):
            source = Source(title=found.read.rpartition("/")[2], path=found.read)
            outcome = outcome.model_copy(update={"artifact": as_artifact([source])})
        if not found.images:
            return outcome
        copies = await asyncio.to_thread(current_workspace().lasting_copies, found.images)
        return outcome.model_copy(update={"response_metadata": {IMAGES: found.images, IMAGE_COPIES: copies}})


def _is_a_source(path: str) -> bool:
    workspace = current_workspace()
    is_its_own = workspace.has_written(path) or workspace.is_memory(path)
    return not is_its_own and top_folder(path) not in (SCRATCH, SKILLS, RESULTS, ARCHIVE)


def _prompt(config: AgentConfig, writable: list[str] | None) -> str:
    """It names only what the permissions allow."""
    sentences = [_HOW]
    if writable is None:
        is_own_folder = config.filesystem_backend == "filesystem" and is_per_user(config.filesystem_root_dir)
        sentences.append(_LIFETIMES["store" if is_own_folder else config.filesystem_backend])
    else:
        sentences.append(f"You can write only to {', '.join(writable)}." if writable else "The files are read-only.")
    # Only long work needs notes, and a small model that hears of the folder puts the user's files there.
    if config.enable_todos and Permissions(config.permissions).mode("write", f"{SCRATCH}/notes.md") != "deny":
        sentences.append(f"Your own notes can go in {SCRATCH}/.")
    return " ".join(sentences)


def files(config: AgentConfig, models: ModelChoice) -> Capability:
    is_on, writable = config.enable_filesystem, writable_patterns(config.permissions)
    folders = ", ".join(map(normalise, config.read_only_folders))
    prompt = [_prompt(config, writable) if is_on else "", folders and f"You can read, but not change: {folders}."]
    return Capability(
        file_tools(file_tool_names(config), lambda: result_tokens(models) * _CHARACTERS_PER_TOKEN, is_scoped=not is_on),
        " ".join(filter(None, prompt)),
        FileAccess(is_on=is_on, ever_writes=writable != []),
    )
