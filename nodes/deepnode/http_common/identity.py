"""Who the owner's site says a guest is, in a token that it has signed."""

import logging
from dataclasses import dataclass
from typing import Any

import jwt

from deepnode.catalog.trigger_chat import IDENTITY, ChatConfig
from deepnode.credentials.node_keys import find_credential
from deepnode.languages.notices import Notice
from deepnode.spec.errors import DeepNodeError, InputError, UnauthorizedError
from deepnode.spec.user import checked_claims
from deepnode.storage.storage import Storage

HEADER = "x-deepnode-identity"
OPEN_WEBUI_HEADER = "x-openwebui-user-jwt"

_LONGEST_SUBJECT = 150
# In seconds, this is over 3,000 years away. In milliseconds, it is long past.
_LATEST_EXPIRY = 10**11

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    signer: str
    """The secret's name. Two sites may give their customers the same ids."""
    claims: dict[str, Any]

    @property
    def subject(self) -> str:
        return str(self.claims["sub"])


def identify(storage: Storage, chat: ChatConfig | None, token: str) -> Identity:
    """Blocking."""
    if not (chat and chat.identity_credential):
        raise _refusal("this chat has no identity secret")
    try:
        secret = find_credential(storage, chat.identity_credential, IDENTITY).key
    except InputError as error:
        _log.error("Nobody can sign in to a chat, as its identity secret cannot be used: %s", error)
        raise DeepNodeError(Notice("out_of_order")) from None
    return Identity(chat.identity_credential, _verified_claims(token, secret))


def _verified_claims(token: str, secret: str) -> dict[str, Any]:
    try:
        # Many sites number their customers, and a site's clock may be a moment ahead of ours.
        claims = jwt.decode(
            token,
            secret,
            algorithms=["HS256"],
            options={"require": ["sub", "exp"], "verify_sub": False, "verify_iat": False, "verify_aud": False},
        )
        claims = checked_claims(claims)
    except jwt.ExpiredSignatureError:
        raise UnauthorizedError(Notice("sign_in_again")) from None
    except jwt.MissingRequiredClaimError as error:
        raise _refusal(f"the token has no '{error.claim}'") from None
    except jwt.InvalidSignatureError:
        raise _refusal("the token was signed with another secret") from None
    except jwt.ImmatureSignatureError:
        raise _refusal("the token is not valid yet") from None
    except (jwt.InvalidTokenError, ArithmeticError, TypeError):
        raise _refusal("the token is not a JWT that was signed with HS256") from None
    except InputError as error:
        raise _refusal(str(error)) from None
    if not _is_an_id(claims["sub"]):
        raise _refusal(f"'sub' has to be a whole number, or a text of 1 to {_LONGEST_SUBJECT} characters")
    if int(claims["exp"]) > _LATEST_EXPIRY:
        raise _refusal("'exp' has to be in seconds, not in milliseconds")
    return claims


def _is_an_id(subject: object) -> bool:
    text = str(subject)
    return type(subject) in (str, int) and bool(text.strip()) and text.isprintable() and len(text) <= _LONGEST_SUBJECT


def _refusal(cause: str) -> UnauthorizedError:
    """The cause is for the site's developer."""
    return UnauthorizedError(Notice("sign_in_failed", cause=cause))
