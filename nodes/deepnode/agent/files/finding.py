"""Finds files by their names, within a time limit."""

import time
from collections.abc import Iterator

from wcmatch import glob as wildcard

from deepnode.agent.files.paths import composed
from deepnode.agent.files.workspace import Workspace
from deepnode.storage.files import Entry

_SECONDS = 8
_FLAGS = wildcard.BRACE | wildcard.GLOBSTAR | wildcard.MATCHBASE | wildcard.FORCEUNIX


class Finder:
    """The files below a folder that fit a pattern. One without a slash fits names at any depth."""

    def __init__(self, workspace: Workspace, folder: str, pattern: str, seconds: float = _SECONDS) -> None:
        self._workspace = workspace
        self._deadline = time.monotonic() + seconds
        self._folder = workspace.resolve(folder)
        self._pattern = composed(pattern)
        self.timed_out = False

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _is_passed_over(self, entry: Entry) -> bool:
        name = entry.path.rpartition("/")[2]
        return entry.is_folder and name.startswith(".") and name not in self._pattern

    def _files(self) -> Iterator[Entry]:
        """A hidden folder at the top, such as .git or a sandbox's system files, would use up the time."""
        for entry in sorted(self._workspace.list(self._folder)):
            if not self._is_passed_over(entry):
                yield from self._workspace.walk(entry.path) if entry.is_folder else [entry]

    def __iter__(self) -> Iterator[Entry]:
        for entry in self._files():
            if self.seconds_left < 0:
                self.timed_out = True
                return
            relative = composed(entry.path.removeprefix(self._folder.rstrip("/") + "/").lstrip("/"))
            subject = f"/{relative}" if self._pattern.startswith("/") else relative
            if not self._pattern or wildcard.globmatch(subject, self._pattern, flags=_FLAGS):
                yield entry
