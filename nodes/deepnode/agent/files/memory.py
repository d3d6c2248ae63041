"""Keeps an agent from erasing what another conversation has added to a memory file. Blocking."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import Kind
from deepnode.documents.encoding import decode_text

_SEEN = Kind[str]("memory_seen")
"""By agent and path: the text that it last read or wrote. Until then, it knows the text in its prompt."""
_STALE = "it has changed since you last saw it. Read it again first, or change only a part with edit_file"


def _key(scope: Scope, path: str) -> str:
    return f"{scope.id or ''}:{path}"


def _current(scope: Scope, path: str) -> str:
    return decode_text(scope.execution.workspace.read(path)) or ""


def _knows(scope: Scope, path: str) -> bool:
    seen = scope.execution.journal.get(_SEEN, _key(scope, path))
    return _current(scope, path) == (scope.execution.memories.get(path, "") if seen is None else seen)


def _note_seen(scope: Scope, path: str) -> None:
    scope.execution.journal.note_blocking(_SEEN, _key(scope, path), _current(scope, path))


@contextmanager
def reading(scope: Scope, path: str) -> Iterator[None]:
    """Around a call that shows the model a file. The path is resolved."""
    workspace = scope.execution.workspace
    if not workspace.is_memory(path):
        yield
        return
    with workspace.changing(path):
        yield
        _note_seen(scope, path)


@contextmanager
def changing(scope: Scope, given: str, *, is_whole: bool) -> Iterator[None]:
    """Around a change to a file. All of a memory file can be replaced only by an agent that knows what is in it."""
    workspace = scope.execution.workspace
    path = workspace.resolve(given)
    with workspace.changing(path):
        is_known_memory = workspace.is_memory(path) and _knows(scope, path)
        if is_whole and workspace.is_memory(path) and not is_known_memory:
            raise FileExistsError(errno.EEXIST, _STALE)
        yield
        if is_known_memory:
            _note_seen(scope, path)
