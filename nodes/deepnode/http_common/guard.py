"""In front of every request: who sends it and its size are checked before its body is read."""

import asyncio
import json
import re
from contextlib import closing, nullcontext, suppress

from anyio import BrokenResourceError
from starlette.datastructures import Headers, MutableHeaders, State
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deepnode.http_common.access import API, HOOKS, NO_KEY, NO_PAGE, Access
from deepnode.http_common.bodies import Body
from deepnode.http_common.errors import openai_error, refusal_for
from deepnode.http_common.permits import Permit, Permits
from deepnode.languages.notices import Notice
from deepnode.plumbing.concurrency import cancel
from deepnode.spec import limits
from deepnode.spec.errors import DeepNodeError, NotFoundError, TooLargeError, UnauthorizedError

# A message at its limit, with every character escaped in JSON.
_OTHER_BYTES = 13 * limits.MEGABYTE
_VISITORS_BYTES = limits.VISITOR_FILES_BYTES * 3 // 2

_DISCARDING_SECONDS = 10
# Most requests are over by then, and need nobody to watch their permit.
_UNWATCHED_SECONDS = 0.25

_FORM = "application/x-www-form-urlencoded"
_WEBHOOKS_BODY = re.compile(rf"{HOOKS}/.*|{API}/workflows/[^/]+/triggers/[^/]+/runs")

# A page can load nothing from, and send nothing to, any other host. Inline styles position the nodes.
PAGE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'"
)
_HEADERS = {
    "content-security-policy": f"{PAGE_POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
}


def _size_limit(path: str, content_type: str) -> tuple[int, str | Notice]:
    """In bytes, and what a larger request is told."""
    if path == f"{API}/uploads":
        return limits.ATTACHMENT_BYTES, Notice("upload_over_limit", megabytes=_megabytes(limits.ATTACHMENT_BYTES))
    if path.startswith("/v1/"):
        return limits.COMPLETION_BYTES, Notice("request_over_limit", megabytes=_megabytes(limits.COMPLETION_BYTES))
    if path.startswith("/c/"):
        return _VISITORS_BYTES, Notice("message_over_limit", megabytes=_megabytes(_VISITORS_BYTES))
    if path.startswith(f"{API}/openapi-files/"):
        # As a JSON string, a file is up to twice its size.
        return 2 * limits.OPENAPI_BYTES, _larger_than(limits.OPENAPI_BYTES, "file")
    if path.startswith(f"{API}/workflows/") and path.endswith("/file") and "/nodes/" in path:
        return limits.READ_BYTES, _larger_than(limits.READ_BYTES, "file")
    if re.fullmatch(rf"{API}/(workflow-archives|workflows/[^/]+/documents)", path):
        return limits.UNPACKED_BYTES, _larger_than(limits.UNPACKED_BYTES, "archive")
    if path.startswith(f"{HOOKS}/") and content_type.lower().startswith("multipart/form-data"):
        return limits.WEBHOOK_FORM_BYTES, _larger_than(limits.WEBHOOK_FORM_BYTES, "form")
    if path.startswith((f"{HOOKS}/", "/telegram/")):
        return limits.WEBHOOK_BYTES, _larger_than(limits.WEBHOOK_BYTES, "body")
    if re.fullmatch(rf"{API}/workflows/[^/]+/cases", path):
        return limits.CASES_BYTES, _larger_than(limits.CASES_BYTES, "case file")
    if path.startswith(f"{API}/workflow") and not path.endswith("/runs"):
        return limits.WORKFLOW_BYTES, _larger_than(limits.WORKFLOW_BYTES, "workflow")
    return _OTHER_BYTES, _larger_than(
        _OTHER_BYTES, f"request (a message has up to {limits.MESSAGE_CHARACTERS:,} characters)"
    )


def _takes_only_json(path: str) -> bool:
    return path.endswith(("/runs", "/decisions", "/feedback")) and not _WEBHOOKS_BODY.fullmatch(path)


def _megabytes(size: int) -> int:
    return size // limits.MEGABYTE


def _larger_than(size: int, what: str) -> str:
    return f"The {what} is larger than the limit of {_megabytes(size)} MB."


async def _discard_body(receive: Receive) -> None:
    """Many clients send all before they read. Closing now would reset the connection, and hide the refusal."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_DISCARDING_SECONDS):
            while (await receive()).get("more_body"):
                pass


class Guard:
    def __init__(self, app: ASGIApp, state: State) -> None:
        self._app = app
        self._access = Access(state.token)
        self._permits = Permits()
        self._one_large_message = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        content_type = Headers(scope=scope).get("content-type", _FORM)
        if content_type == _FORM and _takes_only_json(scope["path"]):
            MutableHeaders(scope=scope)["content-type"] = "application/json"  # What `curl -d` means here.
        limit, too_large = _size_limit(scope["path"], content_type)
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
                raise TooLargeError(too_large)
            return message

        async def guarded_send(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start":
                is_refused = message["status"] >= 400 and message["status"] != 408
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                is_versioned = scope["path"].startswith(("/assets/", "/c/_/assets/")) and message["status"] == 200
                headers["cache-control"] = "max-age=31536000, immutable" if is_versioned else "no-store"
            elif is_refused and has_more and not message.get("more_body"):
                await send({**message, "more_body": True})
                await _discard_body(receive)
                message = {"type": "http.response.body"}
            await send(message)

        try:
            scope["caller"] = caller = await self._access.admit(scope)
            length = given.get("content-length", "")
            if length.isdigit() and int(length) > limit:
                raise TooLargeError(too_large)
        except DeepNodeError as error:
            return await refusal_for(scope, error)(scope, counted_receive, guarded_send)
        if caller.permit is None:
            return await self._answer(scope, counted_receive, guarded_send)
        ending = UnauthorizedError(NO_KEY) if caller.key else NotFoundError(NO_PAGE)
        return await self._while_allowed(caller.permit, ending, scope, counted_receive, guarded_send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in ("POST", "PUT", "PATCH"):  # No other route reads a body.
            return await self._route(scope, receive, send)
        with closing(Body(receive, scope["app"].state.services.storage.home)) as body:
            try:
                await body.take_in()
            except ClientDisconnect:
                return None
            except DeepNodeError as error:
                body.close()
                return await refusal_for(scope, error)(scope, receive, send)
            scope["body"] = body
            # While it is parsed, a visitor's message takes five times its size. Its route only saves it.
            is_large_message = scope["path"].startswith("/c/") and body.content.size > limits.MEGABYTE
            async with self._one_large_message if is_large_message else nullcontext():
                return await self._route(scope, body.receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except* BrokenResourceError:
            pass  # A reader of events has hung up, and FastAPI closes their stream before it stops writing to it.

    async def _while_allowed(
        self,
        permit: Permit,
        ending: DeepNodeError,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        """Breaks a request off once its key is revoked or its page is switched off, in whichever process that was."""
        sent: dict[str, Message] = {}

        async def noting_send(message: Message) -> None:
            sent[message["type"]] = message
            await send(message)

        work = asyncio.ensure_future(self._answer(scope, receive, noting_send))
        try:
            if not (await asyncio.wait([work], timeout=_UNWATCHED_SECONDS))[0]:
                with self._permits.withdrawal(
                    permit, scope["app"].state.services.storage.database.changes
                ) as withdrawn:
                    await asyncio.wait([work, withdrawn], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
        finally:
            await cancel(work)
        if (start := sent.get("http.response.start")) is None:
            return await refusal_for(scope, ending)(scope, receive, send)
        is_stream = "event-stream" in Headers(raw=start["headers"]).get("content-type", "")
        if is_stream and sent.get("http.response.body", {"more_body": True}).get("more_body"):
            # OpenAI's clients take a stream that just ends for a whole answer. This event fits both of its protocols.
            event = {"type": "error", "sequence_number": 0, **openai_error(401, str(ending))}
            last = f"data: {json.dumps(event)}\n\n" if scope["path"].startswith("/v1/") else ""
            await send({"type": "http.response.body", "body": last.encode()})
        return None
