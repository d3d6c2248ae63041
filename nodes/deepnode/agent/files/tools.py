"""The file tools, in few words. Every request pays for these, and a small model reads short ones better.

Those that change files, and `glob`, are deepagents'. Its others show no sizes or context, and take a document for
a binary file.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, Field

from deepnode.agent.execution.context import current_scope
from deepnode.agent.files import memory
from deepnode.agent.files.backend import WorkspaceBackend, current_workspace, current_writer
from deepnode.agent.files.calls import file_call
from deepnode.agent.files.finding import Finder
from deepnode.agent.files.near_misses import explained
from deepnode.agent.files.reading import Wanted, listing, read_page
from deepnode.agent.files.searching import OutputMode, Search
from deepnode.agent.tools.names import READING_TOOLS
from deepnode.documents.errors import UnreadableError
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.spec.events import SkillLoaded


class _Folder(BaseModel):
    path: str = "/"


class _File(BaseModel):
    file_path: str


class _Read(_File):
    offset: int = Field(0, description="Lines to skip.")
    limit: int = Field(0, description="Lines to read. 0 reads a page.")
    raw: bool = False
    encoding: str = ""


class _Write(_File):
    content: str


class _Edit(_File):
    old_string: str = Field(description="Text that is in the file now, or '' to add to its end.")
    new_string: str
    replace_all: bool = False


class _Glob(BaseModel):
    pattern: str
    path: str = "/"


class _Grep(_Glob):
    glob: str = Field("", description="Only files like this, such as *.py.")
    output_mode: OutputMode = "content"
    ignore_case: bool = False
    context: int = Field(-1, description="Lines around each match.")


_TOOLS: dict[str, tuple[type[BaseModel], str]] = {
    "ls": (_Folder, "Lists the files and folders in a folder."),
    "read_file": (_Read, "Reads a file and returns what is in it: text, a PDF, an Office file or an image."),
    "write_file": (_Write, "Writes a whole file: creates it, or overwrites everything in it."),
    "edit_file": (_Edit, "Changes part of a file: replaces old_string with new_string."),
    "delete": (_File, "Deletes a file, or a folder with all that is in it."),
    "glob": (_Glob, "Finds files by their name, such as *.py or src/**/*.md."),
    "grep": (_Grep, "Finds the files and lines that contain a word or phrase."),
}
# With file tools off, these two can still be offered.
_SCOPED = {
    "read_file": "Reads an attachment, a document or a saved tool result by the path that you were given.",
    "edit_file": "Changes a memory file: replaces old_string with new_string.",
}


@contextmanager
def _explaining(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolException(f"Error: {explained(error, verb, path, current_workspace())}") from None


def _ls(path: str = "/") -> str:
    with _explaining("list", path):
        return listing(current_workspace(), path)


async def _grep(pattern: str, path: str, glob: str, output_mode: OutputMode, ignore_case: bool, context: int) -> str:
    def report() -> str:
        with _explaining("search", path):
            workspace = current_workspace()
            finder = Finder(workspace, path, glob)
            return Search(
                workspace, finder, pattern, ignore_case=ignore_case, mode=output_mode, context=context
            ).report()

    return await read_in_thread(report)


async def _read_file(file_path: str, wanted: Wanted) -> str:
    scope, workspace = current_scope.get(), current_workspace()

    def read() -> str:
        with _explaining("read", file_path):
            path = workspace.resolve(file_path)
            with memory.reading(scope, path):
                page = read_page(workspace, path, wanted, current_writer())
        file_call.get().read, file_call.get().images = path, page.images
        for skill in workspace.skills.values():
            if skill.path == path and not wanted.offset:
                scope.emit(SkillLoaded, name=skill.name)
        return page.text

    try:
        return await read_in_thread(read)
    except UnreadableError as error:
        await scope.warn(trouble := f"Cannot read '{file_path}': {error}.")
        raise ToolException(f"Error: {trouble}") from None


def file_tools(names: Sequence[str], page_characters: Callable[[], int], *, is_scoped: bool) -> list[BaseTool]:
    # Its tools alone are used: the size at which it would save a result is fixed, whatever the window.
    library: FilesystemMiddleware[Any, Any] = FilesystemMiddleware(
        backend=WorkspaceBackend(),
        tools=["read_file", "write_file", "edit_file", "delete", "glob"],
        tool_token_limit_before_evict=None,
    )

    async def read_file(file_path: str, offset: int = 0, limit: int = 0, raw: bool = False, encoding: str = "") -> str:
        return await _read_file(file_path, Wanted(offset, limit, page_characters(), raw, encoding))

    own = partial(StructuredTool, args_schema=_File, handle_tool_error=True)
    tools = {tool.name: tool for tool in library.tools} | {
        "ls": own(name="ls", func=_ls),
        "grep": own(name="grep", coroutine=_grep),
        "read_file": own(name="read_file", coroutine=read_file),
    }
    return [
        tools[name].model_copy(
            update={
                "args_schema": _TOOLS[name][0],
                "description": (is_scoped and _SCOPED.get(name)) or _TOOLS[name][1],
                "metadata": {"read_only": name in READING_TOOLS},
            }
        )
        for name in names
    ]
