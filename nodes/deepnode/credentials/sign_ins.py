"""OAuth sign-ins, which are stored as credentials and renewed when their token expires."""

import asyncio
import time
from typing import Literal, Self

from pydantic import BaseModel

from deepnode.credentials.store import Credential, Credentials
from deepnode.plumbing.redaction import remember_secret
from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError
from deepnode.spec.services import Endpoint
from deepnode.storage.storage import Storage

_SECONDS = 20
_EARLY_SECONDS = 30


class SignIn(BaseModel, frozen=True):
    """The tokens of a sign-in, and how to renew them. It is stored, so a change needs a new `format`."""

    format: Literal[1] = 1
    token_url: str
    client_form: dict[str, str]
    """What every request for a token says about this client and the server that the token is for."""
    client_headers: dict[str, str]
    access_token: str = ""
    refresh_token: str = ""
    expires_at: float | None = None

    def renewed(self) -> Self:
        """Blocking. Asks for new tokens."""
        import httpx

        grant = {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        try:
            headers = {**self.client_headers, "accept": "application/json"}
            answer = httpx.post(self.token_url, data={**self.client_form, **grant}, headers=headers, timeout=_SECONDS)
            body = dict(answer.json())
        except (httpx.HTTPError, ValueError, TypeError) as error:
            raise InputError(f"{self.token_url} gave no usable answer ({type(error).__name__}). Try again.") from None
        if not (answer.is_success and body.get("access_token")):
            cause = clip(str(body.get("error") or answer.status_code), 60)
            raise InputError(f"the server refused the sign-in ({cause}). Sign in again, under Keys.")
        tokens = {
            "access_token": str(body["access_token"]),
            "refresh_token": str(body.get("refresh_token") or self.refresh_token),
            "expires_at": time.time() + float(body["expires_in"]) if body.get("expires_in") else None,
        }
        return self.model_copy(update=tokens).remembered()

    def remembered(self) -> Self:
        for secret in (self.access_token, self.refresh_token, self.client_form.get("client_secret", "")):
            remember_secret(secret)
        return self

    def is_good(self, refused: str) -> bool:
        is_expiring = self.expires_at is not None and self.expires_at < time.time() + _EARLY_SECONDS
        return self.access_token != refused and not (is_expiring and self.refresh_token)


def _stored(storage: Storage, credential: Credential) -> SignIn:
    return SignIn.model_validate_json(Credentials(storage).secret(credential)).remembered()


def _good_token(storage: Storage, credential: Credential, refused: str) -> str:
    if (sign_in := _stored(storage, credential)).is_good(refused):
        return sign_in.access_token
    # A refresh token may work only once, so one process at a time uses it.
    with storage.locks.take(f"sign-in:{credential.name}"):
        if not (sign_in := _stored(storage, credential)).is_good(refused):
            if not sign_in.refresh_token:
                raise InputError("the sign-in has expired. Sign in again, under Keys.")
            sign_in = sign_in.renewed()
            Credentials(storage).renew(credential, sign_in.model_dump_json())
    return sign_in.access_token


def signed_in_endpoint(storage: Storage, credential: Credential, url: str) -> Endpoint:
    async def renew(refused: str) -> str:
        return await asyncio.to_thread(_good_token, storage, credential, refused)

    return Endpoint(url, _stored(storage, credential).access_token, renew)
