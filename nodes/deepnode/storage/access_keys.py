"""The keys that let a program use one workflow, or a person look after it. Only their hashes are stored. Blocking."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import delete, select, update

from deepnode.plumbing.text import well_formed
from deepnode.spec.audience import Audience
from deepnode.storage.database import Database
from deepnode.storage.tables import access_keys

KEY_PREFIX = "dn-"
REVOCATIONS = "revocations"
"""The topic that is announced when a key is removed."""
_KEYS_USER = re.compile(r"key-([0-9a-f]{12})/")

Role = Literal["member", "guest", "staff"]


@dataclass(frozen=True)
class AccessKey:
    id: str
    digest: str = field(repr=False)
    name: str
    workflow_id: str
    created_at: float
    role: Role
    is_personal: bool
    """Whether one person has it, so that a message which names no user is theirs."""

    @property
    def user_prefix(self) -> str:
        return f"key-{self.id}/"

    @property
    def audience(self) -> Audience:
        return "owner" if self.role == "staff" else self.role


def key_id_of(user: str) -> str | None:
    found = _KEYS_USER.match(user)
    return found[1] if found else None


def is_keys_user(user: str) -> bool:
    return key_id_of(user) is not None


def _digest(secret: str) -> str:
    """A key is random, so it needs no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


class AccessKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, workflow_id: str, role: Role, is_personal: bool) -> tuple[AccessKey, str]:
        key_id, secret = secrets.token_hex(6), KEY_PREFIX + secrets.token_hex(24)
        key = AccessKey(key_id, _digest(secret), well_formed(name), workflow_id, time.time(), role, is_personal)
        self._database.put(access_keys, vars(key))
        return key, secret

    def mark(self, key_id: str, is_personal: bool) -> None:
        self._database.change(update(access_keys).filter_by(id=well_formed(key_id)).values(is_personal=is_personal))

    def listed(self, **wanted: str) -> list[AccessKey]:
        query = select(access_keys).filter_by(**well_formed(wanted)).order_by(access_keys.c.created_at)
        return [AccessKey(**row._asdict()) for row in self._database.rows(query)]

    def by_id(self, key_id: str) -> AccessKey | None:
        return next(iter(self.listed(id=key_id)), None)

    def by_secret(self, secret: str) -> AccessKey | None:
        return next(iter(self.listed(digest=_digest(secret))), None)

    def of_user(self, user: str) -> AccessKey | None:
        key_id = key_id_of(user)
        return self.by_id(key_id) if key_id else None

    def is_revoked(self, user: str) -> bool:
        """Whether the user is that of a key which is gone."""
        return is_keys_user(user) and self.of_user(user) is None

    def remove(self, **wanted: str) -> None:
        with self._database.transaction():
            self._database.change(delete(access_keys).filter_by(**wanted))
            self._database.announce(REVOCATIONS)
