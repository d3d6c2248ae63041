"""Outside services, and the URL and key that a node reaches one with."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from deepnode.spec.errors import InputError

# Clients that are given no key look for one in the environment, and would send it anywhere.
PLACEHOLDER_KEY = "no-key"
# A shorter match may be an ordinary part of a setting, such as a port.
_SHORTEST_PASTED_KEY = 26


@dataclass(frozen=True)
class Endpoint:
    """A key, with the one URL that it may be sent to."""

    url: str
    key: str = field(default=PLACEHOLDER_KEY, repr=False)
    renew: Callable[[str], Awaitable[str]] | None = field(default=None, repr=False, compare=False)
    """For a sign-in, whose key expires: returns one that is good now. It is given a key that was refused, or ""."""

    @property
    def has_key(self) -> bool:
        return self.key != PLACEHOLDER_KEY

    def key_header(self, form: str = "") -> dict[str, str]:
        """`form` is such as `X-Api-Key` or `Authorization: Token`. Without it, the key is a bearer token."""
        name, _, scheme = (form or "authorization: Bearer").partition(":")
        return {name.strip().lower(): f"{scheme} {self.key}".strip()}

    @property
    def root(self) -> str:
        """For appending a path to."""
        return self.url.partition("?")[0].rstrip("/")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))


KeyTest = Callable[[Endpoint], Awaitable[str]]
"""Tries a key. It returns a sentence about what it reached, or raises an InputError."""


@dataclass(frozen=True)
class Service:
    """A kind of credential that a node type brings. Its node is given no key that was stored for another service."""

    name: str
    url: str
    """Where its keys go, unless one was stored with a URL of its own."""
    key_name: str = "key"
    """What its users call a key."""
    key_variable: str = ""
    """The environment variable that is read when the node names no credential."""
    url_variable: str = ""
    """The environment variable that replaces `url`."""
    key_pattern: str = ""
    """A regular expression that every key matches."""
    key_advice: str = "Copy it again."
    """What to tell someone whose key does not match."""
    test: KeyTest | None = None
    shortest_key: int = 0
    """For a secret that its user makes up."""

    def check_key(self, key: str) -> None:
        if len(key) < self.shortest_key:
            raise InputError(f"This {self.key_name} is too short. Use {self.shortest_key} or more random characters.")
        if self.key_pattern and not re.fullmatch(self.key_pattern, key):
            raise InputError(f"This is not a {self.key_name}. {self.key_advice}")

    def keys_in(self, text: str) -> list[str]:
        found = re.finditer(self.key_pattern, text) if self.key_pattern else ()
        return [each[0] for each in found if len(each[0]) >= _SHORTEST_PASTED_KEY]
