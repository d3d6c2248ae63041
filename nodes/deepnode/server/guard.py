"""In front of every request: the token, the origin and the size are checked before a body is read."""

import asyncio
import hmac
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deepnode.server.errors import refusal
from deepnode.spec import limits

API = "/api/v1"
HOOKS = "/hooks"
_OPEN_PATHS = (f"{API}/health", f"{API}/ready")
# A message at its limit, with every character escaped in JSON.
_OTHER_BYTES = 13 * limits.MEGABYTE

_DISCARDING_SECONDS = 10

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
    elif path.startswith(f"{API}/workflows/") and path.endswith("/file") and "/nodes/" in path:
        size, what = limits.READ_BYTES, "file"
    elif path.startswith(f"{HOOKS}/"):
        size, what = limits.WEBHOOK_BYTES, "body"
    elif path.startswith(f"{API}/workflow") and not path.endswith("/runs"):
        size, what = limits.WORKFLOW_BYTES, "workflow"
    return size, f"The {what} is larger than the limit of {size // limits.MEGABYTE} MB."


async def _discard_body(receive: Receive) -> None:
    """Many clients send all before they read. Closing now would reset the connection, and hide the refusal."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            while (await receive()).get("more_body"):
                pass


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
        given = Headers(scope=scope)
        received, has_more, is_refused = (
            0,
            given.get("content-length", "0") != "0" or "transfer-encoding" in given,
            False,
        )

        async def counted_receive() -> Message:
            nonlocal received, has_more
            message = await receive()
            has_more = message.get("more_body", False)
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def guarded_send(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start":
                is_refused = message["status"] >= 400
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                is_versioned = scope["path"].startswith("/assets/") and message["status"] == 200
                headers["cache-control"] = "max-age=31536000, immutable" if is_versioned else "no-store"
            elif is_refused and has_more and not message.get("more_body"):
                await send({**message, "more_body": True})
                await _discard_body(receive)
                message = {"type": "http.response.body"}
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
