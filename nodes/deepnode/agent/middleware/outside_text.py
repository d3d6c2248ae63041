"""Notes what each call brings into the conversation: outside text, and URLs that may be followed."""

from collections.abc import Collection

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolCall

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.files.paths import ARCHIVE, RESULTS, SCRATCH, UPLOADS, top_folder
from deepnode.agent.files.workspace import WRITTEN
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, result_of
from deepnode.agent.policy.calls import path_argument
from deepnode.agent.policy.file_marks import FileMarks
from deepnode.agent.tools.names import FILE_TOOLS
from deepnode.agent.tools.traits import Traits, traits_of
from deepnode.documents.urls import without_fragment
from deepnode.spec.exposure import Exposure
from deepnode.storage.files import is_within
from deepnode.storage.marks import Marks


class OutsideText(Middleware):
    def __init__(self, untrusted_folders: Collection[str]) -> None:
        self._untrusted_folders = untrusted_folders

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call, traits = current_scope.get(), request.tool_call, traits_of(request.tool)
        if traits.is_built_in and call["name"] not in (*FILE_TOOLS, "execute"):
            return await handler(request)
        scope.execution.exposure.note_sent(scope.tool_use.key, call["args"])
        if traits.is_built_in:
            return await self._file_call(scope, request, handler)
        return await _wired_call(scope, traits, request, handler)

    async def _file_call(self, scope: Scope, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        execution, use, call = scope.execution, scope.tool_use, request.tool_call
        exposure, name = execution.exposure, call["name"]
        marks = FileMarks(Marks(execution.storage.database), execution.workspace)

        def look() -> tuple[str, bool]:
            path = _path_of(scope, call)
            return path, marks.is_any_marked(path)

        path, is_marked = await execution.storage.call_slow(look)
        is_untrusted = any(is_within(path, each) or is_within(each, path) for each in self._untrusted_folders)
        if (is_marked or is_untrusted) and name not in ("write_file", "delete"):
            exposure.note(use.key, Exposure.to("a file" if path == "/" else f"the text in {path}"), use.reply_id)
        if name in ("write_file", "edit_file") and exposure.outside():
            await execution.storage.call(marks.add, [path])  # First, so that no crash leaves it unmarked.
        try:
            outcome = await handler(request)
        finally:
            if name == "execute" and exposure.outside():
                await execution.storage.call_slow(marks.add, list(execution.journal[WRITTEN]))
        if (result := result_of(outcome)) is None or result.status == "error":
            return outcome
        if name == "write_file" and is_marked and not exposure.outside():
            await execution.storage.call(marks.remove, path)
        if name == "read_file" and not is_marked and not _may_be_the_models(scope, path):
            exposure.note_returned(use.key, str(result.text))
        return outcome


async def _wired_call(scope: Scope, traits: Traits, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
    exposure, use, call = scope.execution.exposure, scope.tool_use, request.tool_call
    url = without_fragment(str(call["args"].get("url") or ""))
    if not traits.is_trusted:
        # Before the call, because an error can quote outside text too.
        exposure.note(use.key, Exposure.to(url or f"the result of {call['name']}"), use.reply_id)
    if url and traits.made_up_url:
        exposure.note_requested(use.key, url)
    outcome = await handler(request)
    if (result := result_of(outcome)) and result.status != "error":
        exposure.note_returned(use.key, str(result.text))
    return outcome


def _path_of(scope: Scope, call: ToolCall) -> str:
    """Blocking. A command can read every file."""
    given = "/" if call["name"] == "execute" else call["args"].get(path_argument(call["name"]))
    try:
        return scope.execution.workspace.resolve(str(given or "/"))
    except OSError:
        return SCRATCH  # The tool refuses the path, and nothing there is ever marked.


def _may_be_the_models(scope: Scope, path: str) -> bool:
    """A URL that the model wrote is no better for being read back."""
    execution, workspace = scope.execution, scope.execution.workspace
    if workspace.has_written(path) or workspace.is_memory(path) or top_folder(path) in (RESULTS, ARCHIVE):
        return True
    was_handed_over = top_folder(path) == UPLOADS or workspace.area(path) is workspace.layout.scratch
    return was_handed_over and execution.exposure.has_model_input


def outside_text(untrusted_folders: Collection[str]) -> Capability:
    return Capability(middleware=OutsideText(untrusted_folders))
