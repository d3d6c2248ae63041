"""Who may use which route. Whatever is not listed here needs the server's token."""

import hashlib
import hmac
import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.types import Scope

from deepnode.http_common.permits import Permit
from deepnode.http_common.rates import Rate, address_of
from deepnode.http_common.services import Services
from deepnode.plumbing.text import clip
from deepnode.runs.records import no_such_run
from deepnode.spec import limits
from deepnode.spec.audience import Audience
from deepnode.spec.errors import ForbiddenError, NotFoundError, UnauthorizedError
from deepnode.storage.access_keys import KEY_PREFIX, REVOCATIONS, AccessKey
from deepnode.storage.allowances import Allowance
from deepnode.workflow.library import topic_of_workflow
from deepnode.workflow.public import VISITOR, public_chat

API = "/api/v1"
HOOKS = "/hooks"

# Each is matched against the method and the path.
_OPEN = re.compile(
    rf"(GET|HEAD) (/|/assets/.+|/c/_/assets/.+|{API}/(health|ready))"
    # These check a secret of their own.
    rf"|POST ({HOOKS}/[^/]+/[^/]+|/telegram/[^/]+)|GET /v1/files/.+"
)
_FOR_KEYS = re.compile(
    rf"\w+ (/v1/.*|/mcp)|POST {API}/(uploads|workflows/(?P<workflow>[^/]+)/runs)"
    rf"|GET {API}/runs/(?P<read>[^/]+)(/events|/files|/file-text)?"
    rf"|POST {API}/runs/(?P<changed>[^/]+)/(stop|decisions|answers|feedback)"
)
_FOR_VISITORS = re.compile(r"\w+ /c/(?P<workflow>[^/]+)(?:/?|/embed\.js|/(?P<own>.+))")
_VISITOR_SECRET = re.compile(r"[A-Za-z0-9]{32,128}")
# All of a visitor's message but its files' contents, with every character escaped in JSON.
_WORDS_BYTES = 12 * (limits.VISITOR_CHARACTERS + 250 * limits.ATTACHMENTS)
NO_PAGE = "There is no chat at this address. It may have been switched off."
_NO_TOKEN = "The token is missing or wrong. Open the link that `deepnode serve` printed."
NO_KEY = "The key is missing, wrong or revoked. Make one under Publish, on the canvas."


@dataclass(frozen=True)
class Caller:
    """With neither a key nor a visitor, it is the owner, or anyone on a route that is open."""

    key: AccessKey | None = None
    visitor: str = ""
    """Their user id."""
    address: str = ""
    """A visitor's."""
    permit: Permit | None = None
    allowance: Allowance | None = None

    @property
    def user_prefix(self) -> str:
        """It keeps a key's users apart from all others."""
        return self.key.user_prefix if self.key else ""

    @property
    def name(self) -> str:
        return f"the key '{self.key.name}'" if self.key else self.visitor or "owner"

    @property
    def audience(self) -> Audience:
        return self.key.role if self.key else "guest" if self.visitor else "owner"

    def require_workflow(self, workflow_id: str) -> None:
        if self.key and self.key.workflow_id != workflow_id:
            raise NotFoundError(f"There is no workflow '{clip(workflow_id, 60)}' for this key.")

    async def require_run(self, services: Services, run_id: str) -> None:
        """Another's run looks like none."""
        if self.key:
            record = await services.runs.record(run_id)
            if record.workflow_id != self.key.workflow_id or not record.user_id.startswith(self.user_prefix):
                raise no_such_run(run_id)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Calling = Annotated[Caller, Depends(_caller)]


class Access:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._requests = Rate(for_visitor=240, for_address=3000)
        self._messages = Rate(for_visitor=12, for_address=60)

    async def admit(self, scope: Scope) -> Caller:
        """Raises for anyone who may not use this route."""
        route, headers = f"{scope['method']} {scope['path']}", Headers(scope=scope)
        if _OPEN.fullmatch(route):
            return Caller()
        origin = headers.get("origin")
        if origin and origin.partition("://")[2] not in (headers.get("host"), headers.get("x-forwarded-host")):
            raise ForbiddenError("Other web pages cannot use this server.")
        if page := _FOR_VISITORS.fullmatch(route):
            return await self._visitor(scope, headers, page)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given, allowed = given.strip() if scheme.lower() == "bearer" else "", _FOR_KEYS.fullmatch(route)
        if given and hmac.compare_digest(given.encode("latin-1"), self._token):
            return Caller()
        if not given.startswith(KEY_PREFIX):
            raise UnauthorizedError(NO_KEY if scope["path"].startswith(("/v1/", "/mcp")) else _NO_TOKEN)
        caller = await _key_holder(scope["app"].state.services, given, allowed)
        if route == f"POST {API}/uploads" and caller.allowance:
            await _require_room(scope, _announced_bytes(headers), caller.allowance)
        return caller

    async def _visitor(self, scope: Scope, headers: Headers, page: re.Match[str]) -> Caller:
        visitor, address = "", address_of(scope)
        if page["own"]:
            if not _VISITOR_SECRET.fullmatch(secret := headers.get("x-visitor", "")):
                raise UnauthorizedError("X-Visitor has to hold 32 to 128 random letters and digits.")
            visitor = VISITOR + hashlib.sha256(secret.encode()).hexdigest()[:24]
        (self._messages if page["own"] == "messages" else self._requests).count(visitor, address)
        is_public = partial(_is_public, scope["app"].state.services, page["workflow"])
        if not await is_public():
            raise NotFoundError(NO_PAGE)
        allowance = Allowance.of_address(address, self._token)
        if page["own"] == "messages":
            least_size = (_announced_bytes(headers) - _WORDS_BYTES) * 3 // 4  # Files come in base64.
            await _require_room(scope, least_size, allowance, Allowance.of_guests(page["workflow"]))
        topic = topic_of_workflow(page["workflow"])
        return Caller(visitor=visitor, address=address, permit=Permit(topic, topic, is_public), allowance=allowance)


def _announced_bytes(headers: Headers) -> int:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


async def _require_room(scope: Scope, size: int, *allowances: Allowance) -> None:
    """So that files which cannot be kept are not read. One that is too large by itself is told so."""
    services: Services = scope["app"].state.services
    if 0 < size <= limits.ATTACHMENT_BYTES:
        await services.call(services.allowances.require, size, *allowances)


async def _is_public(services: Services, workflow_id: str) -> bool:
    try:
        return public_chat((await services.call(services.workflows.get, workflow_id)).document) is not None
    except NotFoundError:
        return False


async def _key_holder(services: Services, secret: str, allowed: re.Match[str] | None) -> Caller:
    key = await services.call(services.keys.by_secret, secret)
    if key is None:
        raise UnauthorizedError(NO_KEY)
    if allowed is None:
        raise ForbiddenError("A key can only message its workflow, and follow, answer, rate and stop its own runs.")

    async def exists() -> bool:
        return await services.call(services.keys.by_id, key.id) is not None

    caller = Caller(key, permit=Permit(key.user_prefix, REVOCATIONS, exists), allowance=Allowance.of_key(key.id))
    caller.require_workflow(allowed["workflow"] or key.workflow_id)
    if run_id := allowed["read"] or allowed["changed"]:
        await caller.require_run(services, run_id)
    return caller
