"""Marks the lasting files that were written with outside text in the conversation. Blocking.

A file's folders are marked with it, so that looking at a folder with no such file takes one query.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate, islice

from deepnode.agent.files.workspace import Workspace
from deepnode.storage.marks import Marks, mark_key

_MOST_FILES = 2000


class FileMarks:
    def __init__(self, marks: Marks, workspace: Workspace) -> None:
        self._marks = marks
        self._workspace = workspace

    def _place(self, path: str) -> str | None:
        """On disk it is the file's own path, so agents whose root folders overlap agree. None if it does not last."""
        workspace, layout = self._workspace, self._workspace.layout
        with suppress(OSError):
            if (area := workspace.area(path)) not in (layout.scratch, layout.memory, layout.mounts):
                return (area.name.rstrip("/") + area.real_path(path)).rstrip("/")
        return None

    def add(self, paths: Iterable[str]) -> None:
        places = filter(None, map(self._place, paths))
        above = (accumulate(place.split("/"), lambda folder, name: f"{folder}/{name}") for place in places)
        if keys := {mark_key("file", place) for line in above for place in line}:
            self._marks.add(keys)

    def remove(self, path: str) -> None:
        if place := self._place(path):
            self._marks.remove(mark_key("file", place))

    def is_any_marked(self, path: str) -> bool:
        """Whether the file at this path is, or one below it."""
        place = self._place(path)
        if place is None or not self._marks.has_any([mark_key("file", place)]):
            return False
        # A mark outlasts its file.
        with suppress(OSError):
            found = [entry.path for entry in islice(self._workspace.area(path).walk(path), _MOST_FILES)]
            keys = [mark_key("file", place) for place in map(self._place, found)]
            return len(found) == _MOST_FILES or self._marks.has_any(keys)
        return True
