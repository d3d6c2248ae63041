"""Secrets, encrypted at rest and bound to the URL that they were stored for."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from deepnode.plumbing.redaction import remember_secret
from deepnode.spec.errors import ConflictError, InputError, NotFoundError, StorageError, suggest
from deepnode.storage.storage import Storage

_FORMAT = b"\x01"
_NONCE_BYTES = 12
_SALT_BYTES = 16
_HANDED_OUT = b"handed out"


@dataclass(frozen=True)
class Credential:
    """The description of a stored secret, without the secret itself."""

    name: str
    provider: str
    base_url: str = ""
    """The only URL that the secret goes to. Empty means the provider's own."""

    def binding(self) -> bytes:
        return json.dumps([self.name, self.provider, self.base_url]).encode()


@lru_cache(maxsize=64)
def _cipher(passphrase: str, salt: bytes) -> AESGCM:
    return AESGCM(Scrypt(salt=salt, length=32, n=2**15, r=8, p=1).derive(os.fsencode(passphrase)))


class Credentials:
    """Blocking."""

    def __init__(self, storage: Storage) -> None:
        self._table = storage.credentials

    def add(self, credential: Credential, secret: str, *, replace: bool = False) -> None:
        salt = os.urandom(_SALT_BYTES)
        row = {**vars(credential), "salt": salt, "sealed": self._sealed(secret, salt, credential.binding())}
        if not self._table.put(row, replace=replace):
            raise ConflictError(f"A credential named '{credential.name}' exists. Replace it, or choose another name.")

    def renew(self, credential: Credential, secret: str) -> None:
        """Replaces a secret, such as a refreshed token, without making workflows rebuild."""
        if row := self._table.row(credential.name):
            self._table.reseal(credential.name, row.salt, self._sealed(secret, row.salt, credential.binding()))

    def hand_out(self, secret: str) -> str:
        """Encrypted, for a browser to keep and bring back to any server process."""
        salt = os.urandom(_SALT_BYTES)
        return (salt + self._sealed(secret, salt, _HANDED_OUT)).hex()

    def take_back(self, handed_out: str) -> str | None:
        with suppress(ValueError, InvalidTag):
            given = bytes.fromhex(handed_out)
            return self._opened(given[_SALT_BYTES:], given[:_SALT_BYTES], _HANDED_OUT)
        return None

    def _sealed(self, secret: str, salt: bytes, binding: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + _cipher(self._table.passphrase(), salt).encrypt(nonce, secret.encode(), binding)

    def _opened(self, stored: bytes, salt: bytes, binding: bytes) -> str:
        nonce, sealed = stored[1 : 1 + _NONCE_BYTES], stored[1 + _NONCE_BYTES :]
        return _cipher(self._table.passphrase(), salt).decrypt(nonce, sealed, binding).decode()

    def all(self) -> list[Credential]:
        return [Credential(*row) for row in self._table.descriptions()]

    def get(self, name: str) -> Credential:
        stored = {credential.name: credential for credential in self.all()}
        if name not in stored:
            # The name is left out: people paste the key itself where its name belongs.
            hint = f"{suggest(name, stored)} " if stored else ""
            raise InputError(f"no credential has this name. {hint}Add a key, or choose another.")
        return stored[name]

    def secret(self, credential: Credential) -> str:
        row = self._table.row(credential.name)
        if row is None:
            raise InputError(f"The credential '{credential.name}' was removed. Add it again.")
        if not row.sealed.startswith(_FORMAT):
            raise StorageError(f"A newer deepnode stored the credential '{credential.name}'. Upgrade deepnode.")
        try:
            secret = self._opened(row.sealed, row.salt, credential.binding())
        except InvalidTag:
            raise StorageError(
                f"The credential '{credential.name}' was stored under another key. Set DEEPNODE_SECRET_KEY "
                "as it was then, or replace the credential."
            ) from None
        remember_secret(secret)
        return secret

    def remove(self, name: str) -> None:
        if not self._table.delete(name):
            raise NotFoundError(f"No credential is named '{name}'. {suggest(name, (c.name for c in self.all()))}")
