"""Files that were uploaded for a message that is still to come."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select

from deepnode.plumbing.content import Content, Files
from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError, StorageError
from deepnode.storage.database import Database
from deepnode.storage.files import TableFiles, delete_owned
from deepnode.storage.tables import files

_KEPT_SECONDS = 24 * 3600


def _new_id() -> str:
    return f"{int(time.time()):010x}{secrets.token_hex(8)}"


class Uploads:
    """Blocking. An id starts with its time, so that the expired ones are a range of the table's key."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _files(self, upload_id: str) -> TableFiles:
        return TableFiles(self._database, f"upload:{upload_id}")

    def add(self, name: str, content: Content, holder: str = "") -> str:
        """Only the same `holder` can get it."""
        self.delete_expired()
        upload_id = _new_id()
        self._files(upload_id + holder).write(f"/{name}", content)
        return upload_id

    def get(self, upload_id: str, holder: str = "") -> tuple[str, Content]:
        for path, content in self._files(upload_id + holder).all().data.items():
            return path.removeprefix("/"), content
        raise InputError(f"There is no upload '{clip(upload_id, 40)}'. One is kept for a day; attach it again.")

    @contextmanager
    def staged(self, given: Files) -> Iterator[Files]:
        """Stores them ahead of the transaction that takes them up, so that it is short."""
        area = self._files(_new_id())
        try:
            yield Files({name: area.write(f"/{at}", content) for at, (name, content) in enumerate(given.data.items())})
        finally:
            with suppress(StorageError):  # They expire.
                area.delete("/")

    def delete_like(self, attached: Files) -> None:
        """Deletes the uploads that became these attachments, ahead of their time."""
        for content in attached.data.values():
            own = select(files.c.owner).where(files.c.digest == content.digest, files.c.owner.startswith("upload:"))
            for row in self._database.rows(own):
                delete_owned(self._database, row.owner)

    def delete_expired(self) -> None:
        delete_owned(self._database, "upload:", f"upload:{int(time.time()) - _KEPT_SECONDS:010x}")
