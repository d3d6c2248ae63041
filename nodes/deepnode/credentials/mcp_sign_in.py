"""The two halves of signing in to an MCP server. The browser holds the state between, so any process can finish."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from mcp.client.oauth import (
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StepContext,
)

from deepnode.credentials.sign_ins import SignIn
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError

_SECONDS = 30
_OF_THIS_GRANT = ("grant_type", "code", "code_verifier", "redirect_uri")
_NOT_ITS_ISSUER = "The browser did not come back from the server that this sign-in was begun with. Begin it again."


def _context(url: str, redirect_uri: str) -> StepContext:
    settings = ServerSettings(
        redirect_uri=redirect_uri,
        # An app that was registered by hand has this one address.
        allow_fixed_redirect_uri=True,
        # The owner has chosen both addresses, which may be on their own network.
        allow_insecure_http=True,
        # PKCE is always used. Some servers that have it leave it out of their metadata.
        assume_pkce_support=True,
    )
    return StepContext(server_url=url, settings=settings, client_name="deepnode")


def _cause(error: Exception) -> str:
    """The SDK's further sentences advise programmers."""
    return clip(redact(str(error) or type(error).__name__).partition("\n")[0].partition(". ")[0].rstrip("."), 200)


async def begin(
    url: str, redirect_uri: str, client_id: str, client_secret: str, more_scopes: Sequence[str]
) -> PendingAuthorization:
    """What it returns holds secrets."""
    steps = OAuthSteps()
    try:
        context = replace(_context(url, redirect_uri), additional_scopes=more_scopes)
        async with asyncio.timeout(_SECONDS):
            discovery = await steps.discover(context)
            scopes = await steps.select_scopes(context, discovery)
            if client_id:
                issuer = discovery.authorization_server.issuer
                client = RegisteredClient(issuer=issuer, client_id=client_id, client_secret=client_secret or None)
            else:
                client = await steps.get_client(context, discovery, scopes)
            return await steps.start_authorization(context, discovery, client, scopes)
    except PreRegistrationRequiredError:
        raise InputError(
            f"This server does not let deepnode register itself. Register an app with it, with {redirect_uri} as the "
            "redirect URL, and enter its client ID."
        ) from None
    except (OAuthError, ValueError, TimeoutError) as error:
        raise InputError(f"The sign-in could not begin: {_cause(error)}. Check the URL.") from None


async def finish(url: str, begun: str, returned: Mapping[str, str]) -> SignIn:
    """`begun` is the JSON of what `begin` gave, and `returned` the query that the browser came back with."""
    pending, sent = PendingAuthorization.model_validate_json(begun), list[httpx2.Request]()

    async def note(request: httpx2.Request) -> None:
        sent.append(request)

    context = replace(
        _context(url, pending.redirect_uri),
        http_client_factory=lambda: httpx2.AsyncClient(event_hooks={"request": [note]}),
    )
    callback = urlsplit(pending.redirect_uri)._replace(query=urlencode(returned)).geturl()
    try:
        tokens = await OAuthSteps().finish_authorization(context, pending, callback)
    except OAuthError as error:
        if error.reason in ("iss_missing", "iss_mismatch"):
            raise InputError(_NOT_ITS_ISSUER) from None
        said = "" if sent else error.description
        cause = f"The server said: {clip(said, 200).rstrip('.')}" if said else _cause(error)
        raise InputError(f"{cause}. Begin the sign-in again.") from None
    # Servers differ in how a client has to name itself, and the SDK tries each way. Renewals use the one that worked.
    accepted = sent[-1]
    return SignIn(
        token_url=str(accepted.url),
        client_form={name: value for name, value in parse_qsl(accepted.content.decode()) if name not in _OF_THIS_GRANT},
        client_headers={name: value for name, value in accepted.headers.items() if name == "authorization"},
        access_token=tokens.access_token,
        refresh_token=tokens.refresh_token or "",
        expires_at=tokens.expires_at,
    ).remembered()
