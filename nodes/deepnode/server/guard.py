"""In front of every request: the token, the origin and the size are checked before a body is read."""

import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deepnode.server.errors import refusal
from deepnode.spec import limits

API = "/api/v1"
HOOKS = "/hooks"
_OPEN_PATHS = (f"{API}/health",)
# A message at its limit, with every character escaped in JSON.
_OTHER_BYTES = 13 * limits.MEGABYTE

_FORM = "application/x-www-form-urlencoded"

_HEADERS = {
    # The page can load nothing from, and send nothing to, any other host. Inline styles position the nodes.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
}


def _size_limit(path: str) -> tuple[int, str]:
    size, what = _OTHER_BYTES, f"request (a message has up to {limits.MESSAGE_CHARACTERS:,} characters)"
    if path == f"{API}/uploads":
        size, what = limits.ATTACHMENT_BYTES, "attachment"
    elif path.startswith(f"{HOOKS}/"):
        size, what = limits.WEBHOOK_BYTES, "body"
    elif path.startswith(f"{API}/workflow") and not path.endswith("/runs"):
        size, what = limits.WORKFLOW_BYTES, "workflow"
    return size, f"The {what} is larger than the limit of {size // limits.MEGABYTE} MB."


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if Headers(scope=scope).get("content-type", _FORM) == _FORM and scope["path"].endswith(("/runs", "/decisions")):
            MutableHeaders(scope=scope)["content-type"] = "application/json"  # What `curl -d` means here.
        limit, too_large = _size_limit(scope["path"])
        received = 0

        async def counted_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_versioned = scope["path"].startswith("/assets/") and message["status"] == 200
                headers["cache-control"] = "max-age=31536000, immutable" if is_versioned else "no-store"
            await send(message)

        answer = self._refusal(scope, limit, too_large) or self._app
        return await answer(scope, counted_receive, guarded_send)

    def _refusal(self, scope: Scope, limit: int, too_large: str) -> Response | None:
        if not scope["path"].startswith("/api/") or scope["path"] in _OPEN_PATHS:
            return None
        headers = Headers(scope=scope)
        origin = headers.get("origin")
        if origin and origin.partition("://")[2] not in (headers.get("host"), headers.get("x-forwarded-host")):
            return refusal(403, "Other web pages cannot use this server.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode("latin-1"), self._token):
            detail = "The token is missing or wrong. Open the link that `deepnode serve` printed."
            return refusal(401, detail, headers={"www-authenticate": "Bearer"})
        length = headers.get("content-length", "")
        return refusal(413, too_large) if length.isdigit() and int(length) > limit else None
