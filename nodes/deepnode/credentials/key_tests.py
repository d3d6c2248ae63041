"""Tests a key against the service that it is for."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

import httpx

from deepnode.credentials.services import SHARED_SECRETS, SIGN_IN
from deepnode.plumbing.redaction import redact
from deepnode.spec.errors import InputError
from deepnode.spec.registry import declared_services
from deepnode.spec.services import Endpoint

_SECONDS = 15


@dataclass(frozen=True)
class Sending:
    """How a node sends the key."""

    credential_header: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


BuiltInTest = Callable[[Endpoint, Sending], Awaitable[tuple[bool, str]]]


async def try_key(
    provider: str, endpoint: Endpoint, sending: Sending, built_in_tests: Mapping[str, BuiltInTest]
) -> tuple[bool, str]:
    """Whether it is now known to work, and what was found. Raises an InputError if it does not work."""
    try:
        return await _try(provider, endpoint, sending, built_in_tests)
    except InputError as error:
        said = redact(str(error), tried=endpoint.key)
        raise InputError(said if said.startswith("http") else said[:1].upper() + said[1:]) from None


async def _try(
    provider: str, endpoint: Endpoint, sending: Sending, built_in_tests: Mapping[str, BuiltInTest]
) -> tuple[bool, str]:
    service = declared_services().get(provider)
    if service and service.test:
        return True, await service.test(endpoint)
    if provider in SHARED_SECRETS:
        return False, f"Give the same secret to {SHARED_SECRETS[provider]}."
    if provider in built_in_tests:
        return await built_in_tests[provider](endpoint, sending)
    if provider in ("http", SIGN_IN):
        return await _try_url(endpoint, sending)
    return False, "This key cannot be tested by itself. Use Test on a node that has it."


async def _try_url(endpoint: Endpoint, sending: Sending) -> tuple[bool, str]:
    plain = {name.lower(): value for name, value in sending.headers.items()}

    async def status_with(key: str) -> int:
        return await _status(endpoint.url, plain | replace(endpoint, key=key).key_header(sending.credential_header))

    key = await endpoint.renew("") if endpoint.renew else endpoint.key
    without, status = await _status(endpoint.url, plain), await status_with(key)
    if status == 401 and endpoint.renew:
        status = await status_with(await endpoint.renew(key))
    if status == 401:
        (header,) = endpoint.key_header(sending.credential_header)
        fix = "Check the key." if endpoint.renew else f"Check the key, and that it belongs in the header '{header}'."
        raise InputError(f"{endpoint.url} refused it, with the status 401. {fix}")
    if without == 401 and status != 403 and status < 500:
        return True, "It works."
    return False, f"{endpoint.url} answered {status}, which says nothing about the key. Use Test on a node that has it."


async def _status(url: str, headers: dict[str, str]) -> int:
    try:
        async with httpx.AsyncClient(timeout=_SECONDS) as client, client.stream("GET", url, headers=headers) as answer:
            return answer.status_code
    except httpx.HTTPError as error:
        raise InputError(f"{url} cannot be reached ({type(error).__name__}). Check that it is up.") from None
