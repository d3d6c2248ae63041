"""Signing in to an MCP server with OAuth."""

import asyncio
import hmac
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr, ValidationError

from deepnode.catalog.mcp_extra import require_mcp_extra
from deepnode.credentials.new_keys import describe_credential
from deepnode.credentials.services import SIGN_IN
from deepnode.credentials.store import Credential, Credentials
from deepnode.http_common.services import Served
from deepnode.spec.errors import ConflictError, InputError

router = APIRouter(tags=["credentials"])


class NewSignIn(BaseModel):
    name: str = Field(description="Of the credential to store it as. A sign-in of this name and URL is replaced.")
    url: str = Field(description="The MCP server's.")
    redirect_uri: str = Field(description="Where the browser comes back to.")
    client_id: str = Field(default="", description="For a server that does not register clients by itself.")
    client_secret: SecretStr = SecretStr("")
    scopes: str = Field(default="", description="Scopes beside those that the server suggests, with spaces between.")


class BegunSignIn(BaseModel):
    address: str = Field(description="For the person to visit.")
    state: str = Field(description="Comes back with the browser.")
    ticket: str = Field(description="To be sent back with the code.")


class SignInReturn(BaseModel):
    ticket: str
    state: str
    code: SecretStr = SecretStr("")
    iss: str | None = Field(default=None, description="Who issued the code. Pass it on whenever the browser has it.")
    error: str = Field(default="", description="What the browser came back with in place of a code.")
    error_description: str = ""


class _Ticket(BaseModel):
    credential: Credential
    state: str
    pending: str


async def _flow() -> ModuleType:
    require_mcp_extra()
    return await asyncio.to_thread(import_module, "deepnode.credentials.mcp_sign_in")


def _opened(credentials: Credentials, sealed: str) -> _Ticket | None:
    with suppress(ValidationError):
        return _Ticket.model_validate_json(credentials.take_back(sealed) or "")
    return None


async def _require_free_name(services: Served, credential: Credential) -> None:
    stored = await services.call(Credentials(services.storage).all)
    if any(each.name == credential.name and each != credential for each in stored):
        raise ConflictError(f"Another key is named '{credential.name}'. Choose another name.")


@router.post("/sign-ins")
async def begin_sign_in(body: NewSignIn, services: Served) -> BegunSignIn:
    """Begins a sign-in to an MCP server. Stores nothing yet."""
    flow, url = await _flow(), body.url.strip()
    credential = replace(describe_credential(body.name, "http", url), provider=SIGN_IN, base_url=url)
    await _require_free_name(services, credential)
    client = (body.client_id.strip(), body.client_secret.get_secret_value().strip())
    pending = await flow.begin(url, body.redirect_uri, *client, body.scopes.replace(",", " ").split())
    ticket = _Ticket(credential=credential, state=pending.state, pending=pending.model_dump_json()).model_dump_json()
    sealed = await asyncio.to_thread(Credentials(services.storage).hand_out, ticket)
    return BegunSignIn(address=pending.url, state=pending.state, ticket=sealed)


@router.post("/sign-in-returns")
async def finish_sign_in(body: SignInReturn, services: Served) -> Credential:
    """Finishes a sign-in with the code that the browser came back with, and stores it encrypted."""
    credentials = Credentials(services.storage)
    ticket = await asyncio.to_thread(_opened, credentials, body.ticket)
    if ticket is None or not hmac.compare_digest(ticket.state.encode(), body.state.encode()):
        raise InputError("This sign-in was not begun here. Begin it again.")
    await _require_free_name(services, ticket.credential)
    returned = body.model_dump(exclude={"ticket"}, exclude_defaults=True) | {"code": body.code.get_secret_value()}
    sign_in = await (await _flow()).finish(ticket.credential.base_url, ticket.pending, returned)
    await asyncio.to_thread(credentials.add, ticket.credential, sign_in.model_dump_json(), replace=True)
    return ticket.credential
