"""Serves deepagents' file tools from the current execution's workspace."""

import time
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    FileInfo,
    GlobResult,
    GrepMatch,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)
from deepagents.backends.utils import perform_string_replacement
from wcmatch import glob as wildcard

from deepnode.agent.execution.context import current_scope
from deepnode.agent.files.lines import binary_file, lines_of, pages_of
from deepnode.agent.files.near_misses import LineTest, line_tests, near_miss, similar_line, similar_paths
from deepnode.agent.files.paths import normalise
from deepnode.agent.files.workspace import Workspace, Writer
from deepnode.spec.events import FileChanged, SkillLoaded
from deepnode.spec.text import clip, detect_encoding
from deepnode.storage.files import Entry

_SEARCH_SECONDS = 8
_LARGEST_SEARCHED = 30 * 1024 * 1024
_MOST_MATCHES = 200
_MATCH_CHARACTERS = 500
_EDIT_AGAIN = "Call edit_file again, with old_string copied from the file. To replace all of it, use write_file."

Method = TypeVar("Method", bound=Callable[..., Any])


def _explained(result: Callable[..., Any], verb: str) -> Callable[[Method], Method]:
    """Turns a refused path into an error for the model that shows nothing of the host's own paths."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def explained(self: Any, subject: str, *args: Any, **kwargs: Any) -> Any:
            try:
                return method(self, subject, *args, **kwargs)
            except OSError as error:
                hint = _did_you_mean(subject) if isinstance(error, FileNotFoundError) and verb != "delete" else ""
                return result(error=f"Cannot {verb} '{subject}': {error.strerror}.{hint}")

        return cast(Method, explained)

    return decorate


def _did_you_mean(path: str) -> str:
    try:
        near = similar_paths(normalise(path), (entry.path for entry in _Search("/", None, seconds=1)))
    except OSError:
        return ""
    near_miss.get().is_mistake, near_miss.get().paths = bool(near), near
    return f" Did you mean {' or '.join(near)}? If so, call again with that path." if near else ""


def _workspace() -> Workspace:
    return current_scope.get().execution.workspace


def current_writer() -> Writer:
    scope = current_scope.get()
    use = scope.tool_use
    return Writer(scope.id or "", (scope.delegation or use).reply_id, use.reply_id, use.key)


def _appended(text: str, more: str) -> str:
    line_end = "\r\n" if "\r\n" in text else "\n"
    return text + (line_end if text and not text.endswith("\n") and not more.startswith(line_end) else "") + more


def _info(entry: Entry) -> FileInfo:
    return {
        "path": entry.path + ("/" if entry.is_folder else ""),
        "is_dir": entry.is_folder,
        "size": entry.size,
    }


class WorkspaceBackend(BackendProtocol):
    def __init__(self, page_characters: Callable[[], int]) -> None:
        self._page_characters = page_characters

    @_explained(LsResult, "list")
    def ls(self, path: str) -> LsResult:
        return LsResult(entries=[_info(entry) for entry in sorted(_workspace().list(path))])

    @_explained(ReadResult, "read")
    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        pages = pages_of(file_path, _workspace().readable(file_path, current_writer()), self._page_characters())
        for skill in _workspace().skills.values():
            if skill.path == normalise(file_path) and not offset:
                current_scope.get().emit(SkillLoaded, name=skill.name)
        return pages.read(offset, limit)

    def _store(self, path: str, content: bytes) -> None:
        _workspace().write(path, content, current_writer())
        current_scope.get().emit(FileChanged, path=normalise(path), size=len(content))

    @_explained(WriteResult, "write")
    def write(self, file_path: str, content: str) -> WriteResult:
        self._store(file_path, content.encode())
        return WriteResult(path=file_path)

    @_explained(EditResult, "edit")
    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        with _workspace().changing(file_path):
            content = _workspace().read(file_path, current_writer())
            encoding = detect_encoding(content)
            if encoding is None:
                raise binary_file(file_path, content)
            text = content.decode(encoding)
            if "\r\n" in text and (old_string not in text or "\n" not in old_string):
                # The model saw the file with plain line ends; the file keeps its own.
                old_string, new_string = (
                    s.replace("\r\n", "\n").replace("\n", "\r\n") for s in (old_string, new_string)
                )
            replaced = perform_string_replacement(text, old_string, new_string, replace_all)
            if not old_string:
                replaced = _appended(text, new_string), 1
            elif old_string not in text and not text.endswith(old_string.removesuffix("\n")):
                near = similar_line(old_string, text)
                hint = f" The closest line is:\n{near}\n" if near else " "
                replaced, near_miss.get().is_mistake = f"Error: old_string is not in the file.{hint}{_EDIT_AGAIN}", True
            if isinstance(replaced, str):
                return EditResult(error=replaced)
            try:
                edited = replaced[0].encode(encoding)
            except UnicodeEncodeError:
                edited = replaced[0].encode()
            self._store(file_path, edited)
        return EditResult(path=file_path, occurrences=replaced[1])

    @_explained(DeleteResult, "delete")
    def delete(self, file_path: str) -> DeleteResult:
        _workspace().delete(file_path)
        current_scope.get().emit(FileChanged, path=normalise(file_path), size=None)
        return DeleteResult(path=file_path)

    @_explained(GlobResult, "search for")
    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        search = _Search(path, pattern)
        return GlobResult(matches=[_info(entry) for entry in search], truncated=search.timed_out)

    @_explained(GrepResult, "search for")
    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        """Gives the matches of the strictest reading of the pattern that has any."""
        tests, most = list(line_tests(pattern)), max_count or _MOST_MATCHES
        matches: list[GrepMatch] = []
        search = _Search(path, glob)
        for entry in search:
            try:
                # A search must not show what a person would have been asked about.
                is_open = entry.size <= _LARGEST_SEARCHED and _workspace().mode("read", entry.path) == "allow"
                lines = lines_of(entry.path, _workspace().read(entry.path), self._page_characters()) if is_open else []
            except OSError:
                continue
            for place, (note, test) in enumerate(tests):
                if found := search.matching(lines, test):
                    if place < len(tests) - 1:
                        matches, tests = [], tests[: place + 1]
                    matches += [{"path": entry.path, "line": at, "text": _excerpt(line, pattern)} for at, line in found]
                    matches, near_miss.get().note = matches[: most + 1], note
                    break
            # A later file may still hold a match for a stricter reading.
            if len(matches) > most and len(tests) == 1:
                break
        return GrepResult(matches=matches[:most], truncated=search.timed_out or len(matches) > most)


def _excerpt(line: str, pattern: str) -> str:
    start = max(line.find(pattern) - _MATCH_CHARACTERS // 2, 0) if len(line) > _MATCH_CHARACTERS else 0
    return clip(f"…{line[start:]}" if start else line, _MATCH_CHARACTERS)


class _Search:
    """The files below a folder that fit a pattern. One without a slash fits names at any depth."""

    def __init__(self, folder: str | None, pattern: str | None, seconds: float = _SEARCH_SECONDS) -> None:
        self._deadline = time.monotonic() + seconds
        self._folder = normalise(folder or "/")
        self._pattern = pattern
        self.timed_out = False

    def matching(self, lines: list[str], test: LineTest) -> list[tuple[int, str]]:
        found = []
        try:
            for number, line in enumerate(lines, 1):
                if time.monotonic() > self._deadline:
                    raise TimeoutError
                if test(line):
                    found.append((number, line))
        except TimeoutError:
            self.timed_out = True
        return found

    def _is_passed_over(self, entry: Entry) -> bool:
        name = entry.path.rpartition("/")[2]
        return entry.is_folder and name.startswith(".") and name not in (self._pattern or "")

    def _files(self) -> Iterator[Entry]:
        """A hidden folder at the top, such as .git or a sandbox's system files, would use up the time."""
        top = list(_workspace().list(self._folder))
        wanted = [entry.path for entry in top if not self._is_passed_over(entry)]
        for path in wanted if len(wanted) < len(top) else [self._folder]:
            yield from _workspace().walk(path)

    def __iter__(self) -> Iterator[Entry]:
        flags = wildcard.BRACE | wildcard.GLOBSTAR | wildcard.MATCHBASE | wildcard.FORCEUNIX
        for entry in self._files():
            if time.monotonic() > self._deadline:
                self.timed_out = True
                return
            relative = entry.path.removeprefix(self._folder.rstrip("/") + "/").lstrip("/")
            subject = f"/{relative}" if self._pattern and self._pattern.startswith("/") else relative
            if not self._pattern or wildcard.globmatch(subject, self._pattern, flags=flags):
                yield entry
