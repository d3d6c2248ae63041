"""deepagents' file tools, in fewer words. Every request pays for these, and a small model reads short ones better."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from deepnode.agent.files.backend import WorkspaceBackend

READ_ONLY = ("ls", "read_file", "glob", "grep")


class _Folder(BaseModel):
    path: str = "/"


class _File(BaseModel):
    file_path: str


class _Read(_File):
    offset: int = Field(0, description="Lines to skip.")
    limit: int = Field(100, description="Lines to read.")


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
    output_mode: Literal["content", "files_with_matches", "count"] = "content"


_TOOLS: dict[str, tuple[type[BaseModel], str]] = {
    "ls": (_Folder, "Lists the files and folders in a folder."),
    "read_file": (_Read, "Reads a file and returns what is in it: text, a PDF or an image."),
    "write_file": (_Write, "Writes a whole file: creates it, or overwrites everything in it."),
    "edit_file": (_Edit, "Changes part of a file: replaces old_string with new_string."),
    "delete": (_File, "Deletes a file, or a folder with all that is in it."),
    "glob": (_Glob, "Finds files by their name, such as *.py or src/**/*.md."),
    "grep": (_Grep, "Finds the files and lines that contain a word or phrase."),
}
# With file tools off, these two can still be offered.
_SCOPED = {
    "read_file": "Reads an attachment, a skill or a saved tool result by the path that you were given.",
    "edit_file": "Changes a memory file: replaces old_string with new_string.",
}


def file_tools(names: Sequence[Any], page_characters: Callable[[], int], *, is_scoped: bool) -> list[BaseTool]:
    # Its tools alone are used, and the backend does the paging: their sizes are fixed, whatever the window.
    library: FilesystemMiddleware[Any, Any] = FilesystemMiddleware(
        backend=WorkspaceBackend(page_characters), tools=list(names), tool_token_limit_before_evict=None
    )
    return [
        tool.model_copy(
            update={
                "args_schema": _TOOLS[tool.name][0],
                "description": _SCOPED[tool.name] if is_scoped else _TOOLS[tool.name][1],
                "metadata": {"read_only": tool.name in READ_ONLY},
            }
        )
        for tool in library.tools
    ]
