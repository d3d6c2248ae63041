"""`enable_filesystem`: the file tools. With it off, `read_file` alone, and only when there is something to read."""

import asyncio
import mimetypes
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
from deepnode.agent.files.backend import WorkspaceBackend, current_writer
from deepnode.agent.files.paths import normalise
from deepnode.agent.history import IMAGES
from deepnode.agent.tool_names import FILE_TOOLS
from deepnode.spec.documents import image_type
from deepnode.spec.text import clip

_PAGING = "It returns 100 lines at a time; page on with `offset` and `limit`."
_DESCRIPTIONS = {
    "ls": "Lists the files and folders in a folder.",
    "read_file": f"Reads a text file, a PDF or an image. {_PAGING}",
    "write_file": "Creates a text file, or replaces all that is in it. Folders are created as needed.",
    "edit_file": "Replaces exact text in a file. Read the file first, and copy `old_string` from it.",
    "delete": "Deletes a file, or a folder with all that is in it.",
    "glob": "Finds files by a name pattern, such as *.py or src/**/*.md.",
    "grep": "Finds literal text, not a regular expression, in files.",
}
_SCOPED_READ = f"Reads an attachment, a skill or a saved tool result, by the path that you were given. {_PAGING}"
_SCOPED_EDIT = "Replaces exact text in one of the memory files."
_READ_ONLY = ("ls", "read_file", "glob", "grep")
_LIFETIMES = {
    "state": "Files that you write are handed to the user with your answer, and are gone by the next message.",
    "filesystem": "Files that you write stay, and other users see them too.",
    "store": "Files that you write stay for this user's later conversations.",
}


class FileAccess(Middleware):
    def __init__(self, *, always_offered: bool, page_characters: int) -> None:
        self._page_characters = page_characters
        self._always_offered = always_offered

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        if not (self._always_offered or current_lane.get().execution.workspace.has_readables):
            offered = [tool for tool in request.tools if getattr(tool, "name", None) != "read_file"]
            request = request.override(tools=offered)
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call = request.tool_call
        if call["name"] != "read_file":
            return await handler(request)
        if image := await asyncio.to_thread(_image_at, str(call["args"].get("file_path"))):
            return ToolMessage(f"{image} is an image.", tool_call_id=call["id"], response_metadata={IMAGES: [image]})
        outcome = await handler(request)
        if isinstance(outcome, ToolMessage) and "read_file_media_type" in outcome.additional_kwargs:
            # The tool goes by the name's ending, and takes the text that it was given for a PDF's or an image's bytes.
            text = "".join(str(block.get("base64", "")) for block in outcome.content_blocks)
            page = clip(text, self._page_characters)
            more = (
                "\n[For more, read again with a higher offset.]"
                if text.count("\n") + 1 >= call["args"].get("limit", 100) or page != text
                else ""
            )
            return ToolMessage(page + more, tool_call_id=call["id"])
        return outcome


def _image_at(path: str) -> str | None:
    if not (mimetypes.guess_type(path)[0] or "").startswith("image/"):
        return None
    try:
        return (
            normalise(path) if image_type(current_lane.get().execution.workspace.read(path, current_writer())) else None
        )
    except OSError:
        return None  # The tool words the error.


def files(config: AgentConfig, window: int) -> Capability:
    is_on = config.enable_filesystem
    page_tokens = result_tokens(window)
    # Its tools alone are used: its hooks offload by fixed sizes, whatever the window.
    library: FilesystemMiddleware[Any, Any] = FilesystemMiddleware(
        backend=WorkspaceBackend(longest_line=page_tokens * 2),
        tools=list(FILE_TOOLS) if is_on else ["read_file", "edit_file"] if config.memory_files else ["read_file"],
        custom_tool_descriptions=_DESCRIPTIONS if is_on else {"read_file": _SCOPED_READ, "edit_file": _SCOPED_EDIT},
        tool_token_limit_before_evict=page_tokens,
    )
    prompt = (
        f"You have file tools. Paths start at /. {_LIFETIMES[config.filesystem_backend]} "
        "Use /scratch/ for working notes that the user does not need."
    )
    return Capability(
        [flagged(tool, read_only=tool.name in _READ_ONLY) for tool in library.tools],
        prompt if is_on else "",
        FileAccess(always_offered=is_on, page_characters=page_tokens * 4),
    )
