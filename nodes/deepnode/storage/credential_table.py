"""The rows that hold encrypted credentials. `credentials/store.py` encrypts and decrypts them."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update

from deepnode.storage.database import Database
from deepnode.storage.locks import FileLocks
from deepnode.storage.sqlite import explaining_failures
from deepnode.storage.tables import credentials

_SALTS = select(credentials.c.salt).order_by(credentials.c.name)
_DESCRIPTIONS = select(credentials.c.name, credentials.c.provider, credentials.c.base_url).order_by("name")


class CredentialTable:
    """Blocking."""

    def __init__(self, database: Database, key_file: Path, passphrase: str | None) -> None:
        self._database = database
        self._key_file = key_file
        self._given_passphrase = passphrase

    def passphrase(self) -> str:
        """What the rows are encrypted with."""
        return self._given_passphrase or generated_secret(self._key_file)

    def version(self) -> bytes:
        """Changes whenever a credential does, for caches of what was built with them."""
        return b"".join(row.salt for row in self._database.rows(_SALTS))

    def descriptions(self) -> Sequence[Any]:
        """The name, provider and URL of each."""
        return self._database.rows(_DESCRIPTIONS)

    def row(self, name: str) -> Any:
        return self._database.first(select(credentials).filter_by(name=name))

    def put(self, row: Mapping[str, Any], *, replace: bool) -> bool:
        return bool(self._database.put(credentials, dict(row), replace=replace))

    def reseal(self, name: str, salt: bytes, sealed: bytes) -> None:
        """Does nothing if the credential has been replaced since `salt` was read."""
        self._database.change(update(credentials).filter_by(name=name, salt=salt).values(sealed=sealed))

    def delete(self, name: str) -> bool:
        return bool(self._database.change(delete(credentials).filter_by(name=name)))


def generated_secret(file: Path) -> str:
    """The random secret in this private file, which is made on first use."""
    with explaining_failures(file), FileLocks(file.parent / "locks").take(f"secret:{file.name}"):
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            file.write_text(secrets.token_urlsafe(32))
        return file.read_text().strip()
