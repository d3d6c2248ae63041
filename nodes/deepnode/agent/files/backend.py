"""Serves deepagents' tools that write, edit, delete and find files from the current execution's workspace."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from deepagents.backends.protocol import BackendProtocol, DeleteResult, EditResult, GlobResult, WriteResult
from deepagents.backends.utils import perform_string_replacement

from deepnode.agent.execution.context import current_scope
from deepnode.agent.files import memory
from deepnode.agent.files.calls import file_call
from deepnode.agent.files.editing import edited
from deepnode.agent.files.finding import Finder
from deepnode.agent.files.near_misses import explained, similar_line
from deepnode.agent.files.workspace import Workspace, Writer
from deepnode.documents.errors import UnreadableError
from deepnode.spec.events import FileChanged

_EDIT_AGAIN = "Call edit_file again, with old_string copied from the file."
_OVERWRITE = "To replace all of it, use write_file."

Method = TypeVar("Method", bound=Callable[..., Any])


class _NoEditError(Exception):
    pass


def _explained(result: Callable[..., Any], verb: str) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        @wraps(method)
        def explaining(self: Any, subject: str, *args: Any, **kwargs: Any) -> Any:
            try:
                return method(self, subject, *args, **kwargs)
            except OSError as error:
                return result(error=explained(error, verb, subject, current_workspace()))
            except UnreadableError as error:
                return result(error=f"Cannot {verb} '{subject}': {error}.")
            except _NoEditError as error:
                return result(error=str(error))

        return cast(Method, explaining)

    return decorate


def current_workspace() -> Workspace:
    return current_scope.get().execution.workspace


def current_writer() -> Writer:
    scope = current_scope.get()
    use = scope.tool_use
    return Writer(scope.id or "", (scope.delegation or use).reply_id, use.reply_id, use.key)


def _replaced(text: str, old: str, new: str, counts: list[int], *, everywhere: bool) -> str:
    line_end = "\r\n" if "\r\n" in text else "\n"
    if old not in text or "\n" not in old:
        # The model saw the file with plain line ends; the file keeps its own.
        old, new = (each.replace("\r\n", "\n").replace("\n", line_end) for each in (old, new))
    if not old:
        return text + (line_end if text and not text.endswith("\n") and not new.startswith(line_end) else "") + new
    if old not in text and not text.endswith(old.removesuffix("\n")):
        near, file_call.get().is_mistake = similar_line(old, text), True
        # After a near miss, a model that hears of write_file overwrites the whole file with its one line.
        advice = f"The closest line is:\n{near}\n{_EDIT_AGAIN}" if near else f"{_EDIT_AGAIN} {_OVERWRITE}"
        raise _NoEditError(f"Error: old_string is not in the file. {advice}")
    replaced = perform_string_replacement(text, old, new, everywhere)
    if isinstance(replaced, str):
        raise _NoEditError(replaced)
    counts.append(replaced[1])
    return replaced[0]


class WorkspaceBackend(BackendProtocol):
    def _store(self, path: str, content: bytes) -> None:
        current_workspace().write(path, content, current_writer())
        current_scope.get().emit(FileChanged, path=current_workspace().resolve(path), size=len(content))

    @_explained(WriteResult, "write")
    def write(self, file_path: str, content: str) -> WriteResult:
        with memory.changing(current_scope.get(), file_path, is_whole=True):
            self._store(file_path, content.encode())
        return WriteResult(path=file_path)

    @_explained(EditResult, "edit")
    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        counts: list[int] = []
        change = partial(_replaced, old=old_string, new=new_string, counts=counts, everywhere=replace_all)
        with memory.changing(current_scope.get(), file_path, is_whole=False):
            self._store(file_path, edited(file_path, current_workspace().read(file_path, current_writer()), change))
        return EditResult(path=file_path, occurrences=sum(counts) or 1)

    @_explained(DeleteResult, "delete")
    def delete(self, file_path: str) -> DeleteResult:
        path = current_workspace().resolve(file_path)
        with memory.changing(current_scope.get(), path, is_whole=True):
            current_workspace().delete(path)
        current_scope.get().emit(FileChanged, path=path, size=None)
        return DeleteResult(path=file_path)

    @_explained(GlobResult, "search for")
    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        found = Finder(current_workspace(), path or "/", pattern)
        return GlobResult(matches=[{"path": each.path, "size": each.size} for each in found], truncated=found.timed_out)
