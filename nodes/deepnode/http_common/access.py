"""Who may use which route. Whatever is not listed here needs the server's token."""

import hashlib
import hmac
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.types import Scope

from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.http_common import identity as signed
from deepnode.http_common.guests_language import choose_language
from deepnode.http_common.identity import Identity
from deepnode.http_common.origins import is_for_programs
from deepnode.http_common.permits import Permit
from deepnode.http_common.rates import Rate, address_of
from deepnode.http_common.services import Services
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import clip
from deepnode.runs.records import no_such_run
from deepnode.spec import limits
from deepnode.spec.audience import Audience
from deepnode.spec.errors import ForbiddenError, NotFoundError, UnauthorizedError
from deepnode.storage.access_keys import KEY_PREFIX, REVOCATIONS, AccessKey
from deepnode.storage.allowances import Allowance
from deepnode.workflow.library import topic_of_workflow
from deepnode.workflow.public import VISITOR, chat_with_sign_in, public_chat

API = "/api/v1"
HOOKS = "/hooks"

# Each is matched against the method and the path. In those for keys and staff, a group whose name starts with
# "workflow" has to be the key's workflow, and any other named group a run that it may see.
_OPEN = re.compile(
    rf"(GET|HEAD) (/|/assets/.+|/c/_/assets/.+|{API}/(health|ready)|/c/[^/]+/embed\.js)"
    # These check a secret of their own.
    rf"|POST ({HOOKS}/[^/]+/[^/]+|/telegram/[^/]+)|GET /v1/files/.+"
)
_FOR_KEYS = re.compile(
    rf"\w+ (/v1/.*|/mcp)|POST {API}/(uploads|workflows/(?P<workflow>[^/]+)/(runs|conversation/commands))"
    rf"|GET {API}/runs/(?P<read>[^/]+)(/events|/replies|/files|/file-text)?"
    rf"|POST {API}/runs/(?P<changed>[^/]+)/(stop|decisions|answers|feedback)"
)
_FOR_STAFF = re.compile(
    rf"GET {API}/(me|inbox|inbox/changes)|POST {API}/uploads"
    rf"|GET {API}/workflows/(?P<workflow>[^/]+)/(conversations|conversation(/needs|/changes|/handover)?)"
    rf"|POST {API}/workflows/(?P<workflow_replied_in>[^/]+)/conversation/replies"
    rf"|DELETE {API}/workflows/(?P<workflow_given_back>[^/]+)/conversation/handover"
    rf"|GET {API}/runs/(?P<read>[^/]+)(/earlier|/events|/files|/file-text)?"
    rf"|POST {API}/runs/(?P<decided>[^/]+)/decisions|DELETE {API}/runs/(?P<dismissed>[^/]+)/review"
)
_FOR_VISITORS = re.compile(r"\w+ /c/(?P<workflow>[^/]+)(?:/?|/(?P<own>.+))")
_SIGNED = "signed/"
_VISITOR_SECRET = re.compile(r"[A-Za-z0-9]{32,128}")
# All of a visitor's message but its files' contents, with every character escaped in JSON.
_WORDS_BYTES = 12 * (limits.VISITOR_CHARACTERS + 250 * limits.ATTACHMENTS)
NO_PAGE = Notice("no_page")
_NO_TOKEN = "The token is missing or wrong. Open the link that `deepnode serve` printed."
_NOT_FOR_KEYS = "A key can only message its workflow, and follow, answer, rate and stop its own runs."
_NOT_FOR_STAFF = "A staff key can only look after its workflow's Inbox and conversations."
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
    identity: Identity | None = None
    language: Language = ENGLISH
    page: dict[str, Any] | None = None
    """For a visitor: the page's workflow, as it was when they were admitted."""

    @property
    def claims(self) -> dict[str, Any]:
        return self.identity.claims if self.identity else {}

    def user_named(self, name: str) -> str:
        """The id of a message's user. A signed token decides that alone, and nothing else can name its holder."""
        if self.identity:
            return f"{self.user_prefix}{_SIGNED}{self.identity.subject}"
        if self.key and name.startswith(_SIGNED):
            raise ForbiddenError(f"Only a signed token can name a user whose id starts with '{_SIGNED}'.")
        return self.user_prefix + name

    @property
    def user_prefix(self) -> str:
        """It keeps a key's users apart from all others."""
        return self.key.user_prefix if self.key else ""

    @property
    def staff_of(self) -> str | None:
        """With a staff key: the workflow that they look after."""
        return self.key.workflow_id if self.key and self.key.role == "staff" else None

    @property
    def name(self) -> str:
        if self.key and self.staff_of:
            return self.key.name
        return f"the key '{self.key.name}'" if self.key else self.visitor or "owner"

    @property
    def audience(self) -> Audience:
        return self.key.audience if self.key else "guest" if self.visitor else "owner"

    def require_workflow(self, workflow_id: str) -> None:
        if self.key and self.key.workflow_id != workflow_id:
            raise NotFoundError(f"There is no workflow '{clip(workflow_id, 60)}' for this key.")

    async def require_run(self, services: Services, run_id: str) -> None:
        """Another's run looks like none."""
        if self.key:
            record = await services.runs.record(run_id)
            may_see_user = self.staff_of or self._speaks_for(self.key, record.user_id)
            if record.workflow_id != self.key.workflow_id or not may_see_user:
                raise no_such_run(run_id)

    def _speaks_for(self, key: AccessKey, user: str) -> bool:
        if self.identity:
            return user == self.user_named("")
        return user.startswith(key.user_prefix) and not is_signed_user(key, user)


def is_signed_user(key: AccessKey, user: str) -> bool:
    return user.startswith(key.user_prefix + _SIGNED)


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
        origin, hosts = headers.get("origin"), (headers.get("host"), headers.get("x-forwarded-host"))
        is_foreign = bool(origin and origin.partition("://")[2] not in hosts)
        if is_foreign and not is_for_programs(scope["path"]):
            raise ForbiddenError("Other web pages cannot use this server.")
        if page := _FOR_VISITORS.fullmatch(route):
            return await self._visitor(scope, headers, page)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        # Another site's page must not be able to try out guesses at the token.
        if given and not is_foreign and hmac.compare_digest(given.encode("latin-1"), self._token):
            if signed.HEADER in headers:
                raise ForbiddenError("X-Deepnode-Identity goes with an access key, and not with the server's token.")
            return Caller()
        if not given.startswith(KEY_PREFIX):
            raise UnauthorizedError(NO_KEY if is_for_programs(scope["path"]) else _NO_TOKEN)
        caller = await _key_holder(scope, given, route, headers)
        if route == f"POST {API}/uploads" and caller.allowance:
            await _require_room(scope, _announced_bytes(headers), caller.allowance)
        return caller

    async def _visitor(self, scope: Scope, headers: Headers, page: re.Match[str]) -> Caller:
        services: Services = scope["app"].state.services
        choose_language(scope)  # For a refusal that comes before the chat's settings are read.
        address, token = address_of(scope), headers.get(signed.HEADER)
        rate = self._messages if page["own"] in ("messages", "handover") else self._requests
        # A token's holder is known only once it has been checked, and that is work, so it counts for the address.
        visitor = _anonymous_visitor(headers) if page["own"] and token is None else ""
        (rate if token is None else self._requests).count(visitor, address)
        document, chat = await public_page(services, page["workflow"])
        language = choose_language(scope, chat)
        if identity := await _identify(services, chat, token, is_guest=True) if page["own"] else None:
            visitor = f"{VISITOR}{identity.signer}/{identity.subject}"
            rate.count(visitor, address if rate is self._messages else "")
        allowance = Allowance.of_address(address, self._token)
        if page["own"] == "messages":
            least_size = (_announced_bytes(headers) - _WORDS_BYTES) * 3 // 4  # Files come in base64.
            await _require_room(scope, least_size, allowance, Allowance.of_guests(page["workflow"]))
        topic = topic_of_workflow(page["workflow"])
        permit = Permit(topic, topic, partial(_is_public, services, page["workflow"]))
        return Caller(
            visitor=visitor,
            address=address,
            permit=permit,
            allowance=allowance,
            identity=identity,
            language=language,
            page=document,
        )


def _anonymous_visitor(headers: Headers) -> str:
    if not _VISITOR_SECRET.fullmatch(secret := headers.get("x-visitor", "")):
        raise UnauthorizedError("X-Visitor has to hold 32 to 128 random letters and digits.")
    return VISITOR + hashlib.sha256(secret.encode()).hexdigest()[:24]


async def _identify(
    services: Services, chat: ChatConfig | None, token: str | None, *, is_guest: bool
) -> Identity | None:
    """Whoever gives a token is who it names or is refused, and never counts as anonymous."""
    if token is not None:
        return await services.call(signed.identify, services.storage, chat, token)
    if is_guest and chat and chat.require_identity:
        raise UnauthorizedError(Notice("sign_in"))
    return None


def _announced_bytes(headers: Headers) -> int:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() else 0


async def _require_room(scope: Scope, size: int, *allowances: Allowance) -> None:
    """So that files which cannot be kept are not read. One that is too large by itself is told so."""
    services: Services = scope["app"].state.services
    if 0 < size <= limits.ATTACHMENT_BYTES:
        await services.call(services.allowances.require, size, *allowances)


async def public_page(services: Services, workflow_id: str) -> tuple[dict[str, Any], ChatConfig]:
    """The workflow, and the settings of its page. One that is not public looks like none."""
    with suppress(NotFoundError):
        document = (await services.call(services.workflows.get, workflow_id)).document
        if chat := public_chat(document):
            return document, chat[1]
    raise NotFoundError(NO_PAGE)


async def public_chat_of(services: Services, workflow_id: str) -> ChatConfig | None:
    try:
        return (await public_page(services, workflow_id))[1]
    except NotFoundError:
        return None


async def _is_public(services: Services, workflow_id: str) -> bool:
    return await public_chat_of(services, workflow_id) is not None


async def _key_holder(scope: Scope, secret: str, route: str, headers: Headers) -> Caller:
    services: Services = scope["app"].state.services
    key = await services.call(services.keys.by_secret, secret)
    if key is None:
        raise UnauthorizedError(NO_KEY)
    routes, refusal = (_FOR_STAFF, _NOT_FOR_STAFF) if key.role == "staff" else (_FOR_KEYS, _NOT_FOR_KEYS)
    if (allowed := routes.fullmatch(route)) is None:
        raise ForbiddenError(refusal)

    async def exists() -> bool:
        return await services.call(services.keys.by_id, key.id) is not None

    identity, is_guest = None, key.role == "guest"
    language = choose_language(scope) if is_guest else ENGLISH
    token, open_webuis = headers.get(signed.HEADER), headers.get(signed.OPEN_WEBUI_HEADER)
    if is_guest or token is not None or open_webuis is not None:
        chat = chat_with_sign_in((await services.call(services.workflows.get, key.workflow_id)).document)
        # Open WebUI sends its token to every server, also to those that do not share its secret.
        token = open_webuis if token is None and chat else token
        identity = await _identify(services, chat, token, is_guest=is_guest)
    permit = Permit(key.user_prefix, REVOCATIONS, exists)
    caller = Caller(key, permit=permit, allowance=Allowance.of_key(key.id), identity=identity, language=language)
    for group, named in allowed.groupdict().items():
        if named and group.startswith("workflow"):
            caller.require_workflow(named)
        elif named:
            await caller.require_run(services, named)
    return caller
