"""How much more a guest may store. Blocking."""

import errno
from collections.abc import Callable, Mapping

from deepnode.spec import limits
from deepnode.storage.disk import DiskFiles
from deepnode.storage.disk_space import survey
from deepnode.storage.files import TableFiles

StoredFiles = Callable[[], Mapping[str, int]]
"""By the hash of their bytes: the sizes of a user's files in the database."""


def past_the_limit() -> str:
    return f"the limit is {limits.GUEST_BYTES // limits.MEGABYTE} MB for all that this user has stored"


class Allowance:
    def __init__(self, stored: StoredFiles, of_execution: TableFiles, own_folder: DiskFiles | None) -> None:
        self._stored = stored
        self._of_execution = of_execution
        self.own_folder = own_folder
        self._room = 0
        self._is_exact = False

    def room(self) -> int:
        """It measures anew."""
        sizes = {**self._stored(), **{each.digest: each.size for each in self._of_execution.all().data.values()}}
        folder = self.own_folder
        on_disk = survey(folder.root, without=folder.not_its_own).total if folder else 0
        self._room, self._is_exact = limits.GUEST_BYTES - sum(sizes.values()) - on_disk, True
        return self._room

    def take(self, growth: int) -> None:
        """Raises an OSError if it does not fit. A command can leave thousands of files, so it rarely measures."""
        if growth > max(self._room, 0) and (self._is_exact or growth > self.room()):
            raise OSError(errno.EDQUOT, past_the_limit())
        self._room, self._is_exact = self._room - growth, False

    def note_deletion(self) -> None:
        self._is_exact = False
