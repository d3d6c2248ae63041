"""`enable_filesystem`: the file tools. With it off, `read_file` alone, and only when there is something to read."""

from typing import Any

from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.capabilities.base import (
    Capability,
    Middleware,
    ModelHandler,
    ToolHandler,
    ToolOutcome,
    flagged,
)
from deepnode.agent.capabilities.offloading import result_tokens
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution import current_lane
from deepnode.agent.files.backend import WorkspaceBackend
from deepnode.agent.history import error_result
from deepnode.agent.tool_names import FILE_TOOLS

_PAGING = "It returns 100 lines at a time; page on with `offset` and `limit`."
_DESCRIPTIONS = {
    "ls": "Lists the files and folders in a folder.",
    "read_file": f"Reads a text file. {_PAGING}",
    "write_file": "Creates a text file, or replaces all that is in it. Folders are created as needed.",
    "edit_file": "Replaces exact text in a file. Read the file first, and copy `old_string` from it.",
    "delete": "Deletes a file, or a folder with all that is in it.",
    "glob": "Finds files by a name pattern, such as *.py or src/**/*.md.",
    "grep": "Finds literal text, not a regular expression, in files.",
}
_SCOPED_READ = f"Reads an attachment or a saved tool result, by the path that you were given. {_PAGING}"
_READ_ONLY = ("ls", "read_file", "glob", "grep")
_LIFETIMES = {
    "state": "Files that you write are handed to the user with your answer, and are gone by the next message.",
    "filesystem": "Files that you write stay, and other users see them too.",
    "store": "Files that you write stay for this user's later conversations.",
}


class FileAccess(Middleware):
    def __init__(self, *, always_offered: bool) -> None:
        self._always_offered = always_offered

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        if not (self._always_offered or current_lane.get().execution.workspace.has_readables):
            offered = [tool for tool in request.tools if getattr(tool, "name", None) != "read_file"]
            request = request.override(tools=offered)
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        outcome = await handler(request)
        is_read = request.tool_call["name"] == "read_file" and isinstance(outcome, ToolMessage)
        if is_read and "read_file_media_type" in getattr(outcome, "additional_kwargs", {}):
            # The tool goes by the name's ending, and would send text named like an image as a broken image.
            return error_result(request.tool_call, "Error: a file of this type cannot be read as text.")
        return outcome


def files(config: AgentConfig, window: int) -> Capability:
    is_on = config.enable_filesystem
    page_tokens = result_tokens(window)
    # Its tools alone are used: its hooks offload by fixed sizes, whatever the window.
    library: FilesystemMiddleware[Any, Any] = FilesystemMiddleware(
        backend=WorkspaceBackend(longest_line=page_tokens * 2),
        tools=list(FILE_TOOLS) if is_on else ["read_file"],
        custom_tool_descriptions=_DESCRIPTIONS if is_on else {"read_file": _SCOPED_READ},
        tool_token_limit_before_evict=page_tokens,
    )
    prompt = (
        f"You have file tools. Paths start at /. {_LIFETIMES[config.filesystem_backend]} "
        "Use /scratch/ for working notes that the user does not need."
    )
    return Capability(
        [flagged(tool, read_only=tool.name in _READ_ONLY) for tool in library.tools],
        prompt if is_on else "",
        FileAccess(always_offered=is_on),
    )
