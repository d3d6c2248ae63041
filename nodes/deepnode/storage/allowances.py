"""How many bytes of files an address, a key and a workflow's guests may send in a day, which is UTC's. Blocking."""

import hashlib
import hmac
import time
from dataclasses import dataclass, field

from sqlalchemy import delete, select, update

from deepnode.languages.notices import Notice
from deepnode.spec import limits
from deepnode.spec.errors import LimitError
from deepnode.storage.database import Database
from deepnode.storage.tables import received_bytes

_DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Allowance:
    holder: str = field(repr=False)
    most: int
    whose: Notice

    @classmethod
    def of_address(cls, address: str, secret: bytes) -> "Allowance":
        """There are so few addresses that a hash without a secret would give them away."""
        hidden = hmac.new(secret, address.encode(errors="replace"), "sha256").hexdigest()
        return cls(f"address:{hidden}", limits.ADDRESS_DAILY_BYTES, Notice("allowance_of_address"))

    @classmethod
    def of_key(cls, key_id: str) -> "Allowance":
        return cls(f"key:{key_id}", limits.KEY_DAILY_BYTES, Notice("allowance_of_key"))

    @classmethod
    def of_guests(cls, workflow_id: str) -> "Allowance":
        return cls(f"workflow:{workflow_id}", limits.GUESTS_DAILY_BYTES, Notice("allowance_of_guests"))

    def refusal(self) -> LimitError:
        megabytes = f"{self.most / limits.MEGABYTE:g}"
        return LimitError(Notice("allowance_used", whose=self.whose, megabytes=megabytes))


def _today() -> int:
    return int(time.time()) // _DAY_SECONDS


def _row_key(allowance: Allowance, day: int) -> dict[str, object]:
    """One day's row cannot be matched with another's."""
    return {"day": day, "holder": hashlib.sha256(f"{day}:{allowance.holder}".encode()).hexdigest()[:32]}


class Allowances:
    def __init__(self, database: Database) -> None:
        self._database = database

    def require(self, size: int, *allowances: Allowance) -> None:
        """Counts nothing. It is for a refusal before the files are read."""
        for allowance in allowances:
            row = self._database.first(select(received_bytes.c.size).filter_by(**_row_key(allowance, _today())))
            if (row.size if row else 0) + size > allowance.most:
                raise allowance.refusal()

    def count(self, size: int, allowance: Allowance) -> None:
        """Raises, and counts nothing, if the bytes do not fit."""
        database, day = self._database, _today()
        key, total = _row_key(allowance, day), received_bytes.c.size + size
        with database.transaction():
            if database.put(received_bytes, {**key, "size": 0}, replace=False):
                database.change(delete(received_bytes).where(received_bytes.c.day < day))
            adding = update(received_bytes).filter_by(**key).where(total <= allowance.most).values(size=total)
            if not database.change(adding):
                raise allowance.refusal()
