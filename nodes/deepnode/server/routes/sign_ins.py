"""Signing in to an MCP server with OAuth."""

import asyncio
import hmac
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr

from deepnode.credentials.new_keys import describe_credential
from deepnode.credentials.services import SIGN_IN
from deepnode.credentials.sign_ins import SignIn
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


class BegunSignIn(BaseModel):
    address: str = Field(description="For the person to visit.")
    state: str = Field(description="Comes back with the browser.")
    ticket: str = Field(description="To be sent back with the code.")


class SignInReturn(BaseModel):
    ticket: str
    state: str
    code: SecretStr


class _Ticket(BaseModel):
    credential: Credential
    state: str
    sign_in: SignIn
    grant: dict[str, str]


async def _require_free_name(services: Served, credential: Credential) -> None:
    stored = await services.call(Credentials(services.storage).all)
    if any(each.name == credential.name and each != credential for each in stored):
        raise ConflictError(f"Another key is named '{credential.name}'. Choose another name.")


@router.post("/sign-ins")
async def begin_sign_in(body: NewSignIn, services: Served) -> BegunSignIn:
    """Begins a sign-in to an MCP server. Stores nothing yet."""
    if find_spec("mcp") is None:
        raise InputError("MCP needs an extra. In deepnode's folder, run: pip install '.[mcp]'")
    url = body.url.strip()
    credential = replace(describe_credential(body.name, "http", url), provider=SIGN_IN, base_url=url)
    await _require_free_name(services, credential)
    flow = await asyncio.to_thread(import_module, "deepnode.credentials.mcp_sign_in")
    client = (body.client_id.strip(), body.client_secret.get_secret_value().strip())
    address, sign_in, grant = await flow.begin(url, body.redirect_uri, *client)
    state = dict(parse_qsl(urlsplit(address).query))["state"]
    ticket = _Ticket(credential=credential, state=state, sign_in=sign_in, grant=grant).model_dump_json()
    sealed = await asyncio.to_thread(Credentials(services.storage).hand_out, ticket)
    return BegunSignIn(address=address, state=state, ticket=sealed)


@router.post("/sign-in-returns")
async def finish_sign_in(body: SignInReturn, services: Served) -> Credential:
    """Finishes a sign-in with the code that the browser came back with, and stores it encrypted."""
    credentials = Credentials(services.storage)
    opened = await asyncio.to_thread(credentials.take_back, body.ticket)
    ticket = _Ticket.model_validate_json(opened) if opened else None
    if ticket is None or not hmac.compare_digest(ticket.state.encode(), body.state.encode()):
        raise InputError("This sign-in was not begun here. Begin it again.")
    await _require_free_name(services, ticket.credential)
    sign_in = await asyncio.to_thread(ticket.sign_in.granted, **ticket.grant, code=body.code.get_secret_value())
    await asyncio.to_thread(credentials.add, ticket.credential, sign_in.model_dump_json(), replace=True)
    return ticket.credential
