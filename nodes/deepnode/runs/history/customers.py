"""Who a conversation is with, for the people who look after it. Blocking."""

from typing import Any

from pydantic import Field

from deepnode.plumbing.redaction import redact
from deepnode.runs.history.objects import Output
from deepnode.spec.user import User
from deepnode.storage.access_keys import AccessKeys, key_id_of
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

CUSTOMER_COLUMNS = (runs.c.user_id, runs.c.sender_name, runs.c.claims, runs.c.is_guest)


class Customer(Output):
    name: str = Field(description="Their `name` claim, or what their channel calls them. It may be empty.")
    is_verified: bool = Field(description="Whether your site or program has vouched for them.")
    claims: dict[str, Any]
    is_guest: bool
    key_name: str | None = Field(description="That of the access key through which they write, until it is revoked.")


class Customers:
    """For one request, as it looks each key up once."""

    def __init__(self, database: Database) -> None:
        self._keys = AccessKeys(database)
        self._key_names: dict[str | None, str | None] = {None: None}

    def of(self, run: Any) -> Customer:
        """From a run's record, or a row with its `CUSTOMER_COLUMNS`."""
        if (key_id := key_id_of(run.user_id)) not in self._key_names:
            key = self._keys.of_user(run.user_id)
            self._key_names[key_id] = key.name if key else None
        user = User.of({"user_context": {"name": run.sender_name, "claims": run.claims}})
        return Customer(
            name=redact(user.name),
            is_verified=user.is_verified,
            claims=dict(user.claims),
            is_guest=run.is_guest,
            key_name=self._key_names[key_id],
        )
