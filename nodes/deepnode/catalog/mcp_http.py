"""The HTTP client under an MCP connection. It renews a sign-in, keeps to a rate limit, and names each refusal.

The SDK gives most refusals one vague error, and ends a connection of the older transport at the first.
"""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from typing import Any

import httpx2
from mcp.client.oauth import Challenge, OAuthError

from deepnode import Endpoint, InputError
from deepnode.catalog.mcp_limit import limit_result
from deepnode.kit import clip

RATE_LIMIT_TRIES = 3
_USUAL_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 30


class RequestError(OAuthError):
    """Its base is the SDK's only public error that fails one request and leaves the connection open."""

    def __init__(self, message: str, status: int | None = None, *, may_have_run: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.may_have_run = may_have_run


class _Bearer(httpx2.Auth):
    def __init__(self, credential: Endpoint) -> None:
        self._credential = credential

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        renew = self._credential.renew
        key = await renew("") if renew else self._credential.key
        request.headers["authorization"] = f"Bearer {key}"
        if (yield request).status_code == 401 and renew:
            request.headers["authorization"] = f"Bearer {await renew(key)}"
            yield request


class HttpClient(httpx2.AsyncClient):
    def __init__(self, credential: Endpoint | None, headers: Mapping[str, str], *, is_older: bool) -> None:
        super().__init__(
            headers=headers,
            auth=_Bearer(credential) if credential else None,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [limit_result]},
        )
        self._is_older = is_older
        self._not_before = 0.0

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method != "POST" and not self._is_older:
            # A stream that is opened or resumed, or the session's end. No call may look refused because of these.
            return await super().send(request, **options)
        method = json.loads(request.content or "{}").get("method")
        # Whether a tool may be called again is for the caller to say, who knows whether it acts.
        for _ in range(1 if method == "tools/call" else RATE_LIMIT_TRIES):
            response = await self._send_once(request, options)
            if response.status_code != 429:
                break
            self._not_before = time.monotonic() + min(_asked_wait(response), _LONGEST_WAIT_SECONDS)
        if response.is_error and (self._is_older or not _is_for_sdk(response, method)):
            raise _refusal(response)
        return response

    async def _send_once(self, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        await asyncio.sleep(self._not_before - time.monotonic())
        try:
            response = await super().send(request, **options)
            if response.is_error:
                await response.aread()
        except InputError as error:
            raise RequestError(str(error), 401) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise RequestError(f"the URL cannot be reached ({str(error) or type(error).__name__})") from None
        except httpx2.RequestError as error:
            raise RequestError(f"the connection broke ({type(error).__name__})", may_have_run=True) from None
        return response


def _asked_wait(response: httpx2.Response) -> int:
    with suppress(ValueError):
        return max(int(response.headers.get("retry-after", "")), 0)
    return _USUAL_WAIT_SECONDS


def _protocol_error(response: httpx2.Response) -> str:
    """The message of the JSON-RPC error in its body, if it has one."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if (body := response.json())["jsonrpc"]:
            return str(body["error"]["message"])
    return ""


def _is_for_sdk(response: httpx2.Response, method: str | None) -> bool:
    """Whether this refusal is a step of the protocol."""
    status = response.status_code
    if method == "server/discover":
        return status not in (401, 429)  # A server of the last revision refuses it in any way that it likes.
    if status == 404 and "mcp-session-id" in response.request.headers:
        return True
    return status == 400 and bool(_protocol_error(response))


def _refusal(response: httpx2.Response) -> RequestError:
    status, challenge = response.status_code, Challenge.from_response(response, str(response.url))
    message = f"the URL answered {status} {response.reason_phrase}"
    if challenge and challenge.insufficient_scope:
        needed = clip(" ".join(challenge.scopes), 100)
        message += f". It needs a sign-in with more scopes{f': {needed}' if needed else ''}"
    elif status == 401:
        message += ". It needs a key or a sign-in"
    elif status == 429:
        message += f". Try again in {_asked_wait(response)} s"
    elif said := _protocol_error(response):
        message += f": {clip(said, 200)}"
    return RequestError(message, status, may_have_run=response.is_server_error)
