"""The two halves of signing in to an MCP server. Between them the browser holds the state, so any process can finish.

The MCP SDK finds the authorization server and registers with it. Its flow is broken off at the request for a token,
which is sent later with the real code.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
from mcp.client.auth import OAuthClientProvider, OAuthRegistrationError
from mcp.shared.auth import OAuthClientInformationFull, OAuthClientMetadata

from deepnode.credentials.sign_ins import SignIn
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError

_SECONDS = 30
_NO_CODE_YET = "no-code-yet"
_OF_THIS_GRANT = ("grant_type", "code_verifier", "redirect_uri")
_PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


class _Reached(Exception):  # noqa: N818
    pass


class _Flow:
    """Also the SDK's token storage, which has nothing stored but a client that was registered by hand."""

    def __init__(self, url: str, client: OAuthClientInformationFull | None) -> None:
        self._url = url
        self._client = client
        self.address = ""
        self.token_request: httpx.Request | None = None

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self._client

    async def get_tokens(self) -> None: ...

    async def set_tokens(self, tokens: Any) -> None: ...

    async def set_client_info(self, client_info: Any) -> None: ...

    async def note_address(self, address: str) -> None:
        self.address = address

    async def pretend_callback(self) -> tuple[str, str]:
        return _NO_CODE_YET, dict(parse_qsl(urlsplit(self.address).query))["state"]

    async def stop_at_token_request(self, request: httpx.Request) -> None:
        if self.address:
            self.token_request = request
            raise _Reached

    async def stop_if_open(self, response: httpx.Response) -> None:
        if response.is_success and response.url == self._url:
            raise _Reached


async def begin(url: str, redirect_uri: str, client_id: str, client_secret: str) -> tuple[str, SignIn, dict[str, str]]:
    """Returns the address for the person to visit, the sign-in without tokens, and the grant without its code."""
    about: dict[str, Any] = {"client_name": "deepnode", "redirect_uris": [redirect_uri]}
    method = "client_secret_post" if client_secret else "none"
    own = {"client_id": client_id, "client_secret": client_secret or None, "token_endpoint_auth_method": method}
    flow = _Flow(url, OAuthClientInformationFull.model_validate(about | own) if client_id else None)
    hooks: Any = {"request": [flow.stop_at_token_request], "response": [flow.stop_if_open]}
    try:
        auth = OAuthClientProvider(url, OAuthClientMetadata(**about), flow, flow.note_address, flow.pretend_callback)
        async with asyncio.timeout(_SECONDS), httpx.AsyncClient(auth=auth, event_hooks=hooks) as client:
            with suppress(_Reached):
                await client.post(url, json=_PING, headers={"accept": "application/json, text/event-stream"})
                await client.get(url, headers={"accept": "text/event-stream"})  # The older transport.
    except OAuthRegistrationError:
        raise InputError(
            f"This server does not let deepnode register itself. Register an app with it, with {redirect_uri} as the "
            "redirect URL, and enter its client ID."
        ) from None
    except Exception as error:
        cause = clip(redact(str(error) or type(error).__name__).partition("\n")[0].rstrip("."), 200)
        raise InputError(f"The sign-in could not begin: {cause}. Check the URL.") from None
    if (request := flow.token_request) is None:
        raise InputError("This server does not ask for a sign-in. Check the URL, or use it without one.")
    form = {name: value for name, value in parse_qsl(request.content.decode()) if name != "code"}
    grant = {name: form.pop(name) for name in _OF_THIS_GRANT}
    headers = {name: value for name, value in request.headers.items() if name == "authorization"}
    return flow.address, SignIn(token_url=str(request.url), client_form=form, client_headers=headers), grant
