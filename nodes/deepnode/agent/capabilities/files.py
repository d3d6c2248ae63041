"""`enable_filesystem`: the file tools. With it off, `read_file` alone, and only when there is something to read."""

import asyncio
import mimetypes
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.files.backend import current_writer
from deepnode.agent.files.near_misses import NearMiss, near_miss
from deepnode.agent.files.paths import SCRATCH, normalise
from deepnode.agent.files.permissions import Permissions, writable_patterns
from deepnode.agent.files.tools import READ_ONLY, file_tools
from deepnode.agent.messages.history import IMAGES, correctable
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler, ToolHandler, ToolOutcome
from deepnode.agent.middleware.offloading import result_tokens
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.agent.tools.names import FILE_TOOLS
from deepnode.documents.formats import image_type

_CHARACTERS_PER_TOKEN = 4
_HOW = (
    "Do what the user asks with your tools. File paths start at /. Read a file before you answer about it or change it."
)
_LIFETIMES = {
    "state": "Files that you write are handed to the user with your answer, and are gone by the next message.",
    "filesystem": "Files that you write stay, and other users see them too.",
    "store": "Files that you write stay for this user's later conversations.",
}


class FileAccess(Middleware):
    def __init__(self, *, always_reads: bool, ever_writes: bool) -> None:
        self._always_reads = always_reads
        self._unusable = set() if ever_writes else set(FILE_TOOLS) - set(READ_ONLY)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        can_read = self._always_reads or current_scope.get().execution.workspace.has_readables
        if hidden := self._unusable | (set() if can_read else {"read_file"}):
            request = request.override(tools=[t for t in request.tools if getattr(t, "name", None) not in hidden])
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call = request.tool_call
        if call["name"] not in FILE_TOOLS:
            return await handler(request)
        if call["name"] == "read_file" and (
            image := await asyncio.to_thread(_image_at, str(call["args"]["file_path"]))
        ):
            return ToolMessage(f"{image} is an image.", tool_call_id=call["id"], response_metadata={IMAGES: [image]})
        near_miss.set(findings := NearMiss())
        outcome = await handler(request)
        if not isinstance(outcome, ToolMessage):
            return outcome
        if findings.is_mistake:
            return correctable(outcome, findings.paths)
        if findings.note:
            return outcome.model_copy(update={"content": f"{findings.note}\n{outcome.text}"})
        if "read_file_media_type" in outcome.additional_kwargs:
            # The tool goes by the name's ending, and takes the text that it was given for a PDF's or an image's bytes.
            page = "".join(str(block.get("base64", "")) for block in outcome.content_blocks)
            offset = max(int(call["args"].get("offset", 0)), 0) + page.count("\n")
            more = f"[For more, read again with the offset {offset}.]" if page.endswith("\n") else ""
            return ToolMessage(page + more, tool_call_id=call["id"])
        return outcome


def _image_at(path: str) -> str | None:
    if not (mimetypes.guess_type(path)[0] or "").startswith("image/"):
        return None
    try:
        return (
            normalise(path)
            if image_type(current_scope.get().execution.workspace.find(path, current_writer()).start())
            else None
        )
    except OSError:
        return None  # The tool words the error.


def _prompt(config: AgentConfig, writable: list[str] | None) -> str:
    """It names only what the permissions allow."""
    sentences = [_HOW]
    if writable is None:
        sentences.append(_LIFETIMES[config.filesystem_backend])
    else:
        sentences.append(f"You can write only to {', '.join(writable)}." if writable else "The files are read-only.")
    # Only long work needs notes, and a small model that hears of the folder puts the user's files there.
    if config.enable_todos and Permissions(config.permissions).mode("write", f"{SCRATCH}/notes.md") != "deny":
        sentences.append(f"Your own notes can go in {SCRATCH}/.")
    return " ".join(sentences)


def files(config: AgentConfig, models: ModelChoice) -> Capability:
    is_on, writable = config.enable_filesystem, writable_patterns(config.permissions)
    names = FILE_TOOLS if is_on else ["read_file", "edit_file"] if config.memory_files else ["read_file"]
    return Capability(
        file_tools(names, lambda: result_tokens(models) * _CHARACTERS_PER_TOKEN, is_scoped=not is_on),
        _prompt(config, writable) if is_on else "",
        FileAccess(always_reads=is_on, ever_writes=writable != []),
    )
