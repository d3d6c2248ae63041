"""Files that were uploaded for a message that is still to come."""

import secrets
import time

from sqlalchemy import delete, select

from deepnode.spec.errors import InputError
from deepnode.spec.text import clip
from deepnode.storage.database import Database
from deepnode.storage.files import TableFiles
from deepnode.storage.tables import files

_KEPT_SECONDS = 24 * 3600


class Uploads:
    """Blocking. An id starts with its time, so that the expired ones are a range of the table's key."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, content: bytes) -> str:
        now = int(time.time())
        expired = files.c.owner.between("upload:", f"upload:{now - _KEPT_SECONDS:010x}")
        self._database.change(delete(files).where(expired))
        upload_id = f"{now:010x}{secrets.token_hex(8)}"
        TableFiles(self._database, f"upload:{upload_id}").write(f"/{name}", content)
        return upload_id

    def get(self, upload_id: str) -> tuple[str, bytes]:
        row = self._database.first(select(files).where(files.c.owner == f"upload:{upload_id}"))
        if row is None:
            raise InputError(f"There is no upload '{clip(upload_id, 40)}'. One is kept for a day; attach it again.")
        return row.path.removeprefix("/"), row.content
