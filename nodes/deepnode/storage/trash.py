"""What was deleted or replaced in a root folder that the owner named. Blocking.

The copies stay inside that folder. So none is moved to another disk, every worker that has the folder has them, and a
user's own folder takes them along when it is erased.
"""

import errno
import os
import re
import secrets
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

TRASH = ".deepnode-trash"
KEPT_DAYS = 30

_TIME = "%Y%m%dT%H%M%S%fZ"
_ID = re.compile(r"[0-9]{8}T[0-9]{12}Z-[0-9a-f]{6}")


class OldCopy(BaseModel):
    """A file or a folder as it was before it was deleted or replaced."""

    id: str
    path: str
    change: Literal["deleted", "replaced"]
    is_folder: bool
    changed_at: float = Field(description=f"It can be restored for {KEPT_DAYS} days from then.")


class Trash:
    """Each copy is in a folder of its own, under its old name. A note beside that folder says where it was."""

    def __init__(self, root: Path) -> None:
        self.folder = root / TRASH

    def make(self) -> None:
        if self.folder.is_symlink():
            raise PermissionError(errno.EACCES, f"{TRASH} in the root folder is a link, so no copy can be kept")
        if not self.folder.exists():
            self.folder.mkdir(exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")

    def take(self, file: Path, path: str) -> None:
        """Moves a file, a link or a folder in."""
        shutil.move(file, self._place_for(file, path, "deleted"))

    def copy(self, file: Path, path: str) -> None:
        """For a file that another is about to replace."""
        place = self._place_for(file, path, "replaced")
        try:
            place.hardlink_to(file)
        except OSError:
            shutil.copy2(file, place)

    def _place_for(self, file: Path, path: str, change: Literal["deleted", "replaced"]) -> Path:
        self.make()
        self.delete_expired()
        now, is_folder = datetime.now(UTC), file.is_dir() and not file.is_symlink()
        copy_id = f"{now.strftime(_TIME)}-{secrets.token_hex(3)}"
        old = OldCopy(id=copy_id, path=path, change=change, is_folder=is_folder, changed_at=now.timestamp())
        # The note comes first, so that a crash never leaves a copy which nothing lists.
        self._note(copy_id).write_text(old.model_dump_json(), encoding="utf-8")
        (self.folder / copy_id).mkdir()
        return self.location(old)

    def _note(self, copy_id: str) -> Path:
        return self.folder / f"{copy_id}.json"

    def location(self, old: OldCopy) -> Path:
        return self.folder / old.id / old.path.rpartition("/")[2]

    def _ids(self) -> list[str]:
        """The latest first."""
        if self.folder.is_symlink() or not self.folder.is_dir():
            return []
        return sorted(filter(_ID.fullmatch, (note.stem for note in self.folder.glob("*.json"))), reverse=True)

    def find(self, copy_id: str) -> OldCopy | None:
        with suppress(OSError, ValidationError):
            if _ID.fullmatch(copy_id) and not _has_expired(copy_id):
                old = OldCopy.model_validate_json(self._note(copy_id).read_bytes())
                return old if old.id == copy_id and os.path.lexists(self.location(old)) else None
        return None

    def listed(self) -> list[OldCopy]:
        """The latest first."""
        return [old for old in map(self.find, self._ids()) if old]

    def remove(self, copy_id: str) -> None:
        shutil.rmtree(self.folder / copy_id, ignore_errors=True)
        if not (self.folder / copy_id).exists():
            self._note(copy_id).unlink(missing_ok=True)

    def delete_expired(self) -> None:
        for copy_id in filter(_has_expired, self._ids()):
            self.remove(copy_id)


def _has_expired(copy_id: str) -> bool:
    return copy_id < (datetime.now(UTC) - timedelta(days=KEPT_DAYS)).strftime(_TIME)
