"""`deepnode credentials`."""

import getpass
import sys
from typing import Annotated

import typer

from deepnode.cli.console import out, printable
from deepnode.documents.encoding import decode_text
from deepnode.spec.errors import InputError

app = typer.Typer(help="Manage stored, encrypted keys.", no_args_is_help=True)

CredentialName = Annotated[str, typer.Argument(metavar="NAME", help="What a node's `credential` setting calls it.")]

_LONGEST_SECRET = 16_384


@app.command(context_settings={"allow_extra_args": True})
def add(
    context: typer.Context,
    name: CredentialName,
    provider: Annotated[str, typer.Option(help="Whose key it is. Not needed when NAME is the provider.")] = "",
    base_url: Annotated[
        str, typer.Option(help="The only URL to send it to. By default, the environment's or the provider's.")
    ] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a credential of this name.")] = False,
) -> None:
    """Store a key. It is asked for, or read from a pipe; never give it as an argument."""
    from deepnode.credentials.new_keys import check_secret, describe_credential
    from deepnode.credentials.store import Credentials
    from deepnode.storage.storage import Storage

    if context.args:
        raise InputError("A key is never an argument: it would stay in the shell's history. Type it when asked.")
    credential = describe_credential(name, provider, base_url, flags=True)
    if sys.stdin.isatty():
        secret = getpass.getpass(f"Key for {credential.provider}: ")
    else:
        secret = decode_text(sys.stdin.buffer.read(_LONGEST_SECRET)) or ""
    Credentials(Storage()).add(credential, check_secret(secret, credential.provider), replace=replace)
    out.print(f"Stored '{credential.name}'. Use it with this setting of the node: credential: {credential.name}")
    if credential.base_url and not base_url:
        out.print(printable(f"It is sent only to {credential.base_url}, the URL in the environment."), soft_wrap=True)


@app.command("list")
def list_all() -> None:
    """List the stored credentials, without their keys."""
    from deepnode.credentials.new_keys import destination
    from deepnode.credentials.store import Credentials
    from deepnode.storage.storage import Storage

    stored = Credentials(Storage()).all()
    width = max((len(credential.name) for credential in stored), default=0)
    for credential in stored:
        address = destination(credential)
        out.print(printable(f"{credential.name:{width}}  {credential.provider:17}  {address}"), soft_wrap=True)
    if not stored:
        out.print("No credentials are stored. Add one with: deepnode credentials add NAME")


@app.command()
def remove(name: CredentialName) -> None:
    """Delete a stored credential."""
    from deepnode.credentials.store import Credentials
    from deepnode.storage.storage import Storage

    Credentials(Storage()).remove(name.strip())
    out.print(f"Removed '{name.strip()}'.")
