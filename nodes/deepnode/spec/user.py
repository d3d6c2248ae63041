"""The person whom a run is for, with what is known of them for certain."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from deepnode.plumbing.text import well_formed
from deepnode.spec.errors import InputError
from deepnode.spec.identity import DEFAULT_USER, Speaker

USER_FIELDS = ("id", "chat_id", "name", "claims", "is_verified", "is_guest")
"""What expressions and conditions can read of `user`."""

_CLAIMS_CHARACTERS = 8000
_CLAIMS_DEPTH = 20
_OF_THE_TOKEN = ("exp", "iat", "nbf", "jti")


@dataclass(frozen=True)
class User:
    id: str = DEFAULT_USER
    chat_id: str | None = None
    name: str = ""
    """Their `name` claim, or else what their channel calls them, which they may have chosen themselves."""
    claims: Mapping[str, Any] = field(default_factory=dict)
    """What the owner's own site or program has vouched for. Neither the person nor a model can set them."""
    is_guest: bool = False
    timezone: str = ""
    """Empty unless they have one of their own."""

    @property
    def is_verified(self) -> bool:
        return bool(self.claims)

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> "User":
        speaker, context = Speaker.of(state), state.get("user_context") or {}
        claims = checked_claims(context.get("claims") or {})
        name = well_formed(str(claims.get("name") or context.get("name") or ""))
        return cls(speaker.user, speaker.chat, name, claims, bool(context.get("is_guest")))

    def as_variable(self) -> dict[str, Any]:
        return _Variable({name: getattr(self, name) for name in USER_FIELDS})


class _Variable(dict[str, Any]):
    """`{{ user }}` is the user's id, and `{{ user.chat_id }}` works too."""

    def __str__(self) -> str:
        return str(self["id"])


def checked_claims(claims: object) -> dict[str, Any]:
    """A copy that every database can store."""
    try:
        if not isinstance(claims, Mapping) or _is_deeper(claims, _CLAIMS_DEPTH):
            raise TypeError
        text = json.dumps(dict(claims), allow_nan=False, ensure_ascii=False)
        text.encode()  # Mending a broken character could make one person's id into another's.
    except (TypeError, ValueError):
        raise InputError('The claims have to be a plain JSON object, such as {"sub": "customer-7"}.') from None
    if len(text) > _CLAIMS_CHARACTERS:
        raise InputError(f"The claims have over {_CLAIMS_CHARACTERS:,} characters. Send only those that are used.")
    return dict(json.loads(text))


def _is_deeper(value: object, levels: int) -> bool:
    inside = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return levels < 0 or any(_is_deeper(each, levels - 1) for each in inside)


def are_same_claims(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """A renewed token says the same of its holder."""
    masked = dict.fromkeys(_OF_THE_TOKEN)
    return {**first, **masked} == {**second, **masked}


calling_user: ContextVar[User] = ContextVar("calling_user")


def current_user() -> User:
    """In a tool: the person whose run has called it. Anywhere else, it is somebody who is not verified."""
    return calling_user.get(User())
