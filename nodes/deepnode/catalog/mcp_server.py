"""The tools of an MCP server."""

import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from deepnode import ActingToolConfig, BuildContext, Carried, ConnectedTools, Hint, Look, NodeSpec, Problem
from deepnode.catalog.fixed_arguments import FixedArguments, carried_in
from deepnode.catalog.mcp_extra import require_mcp_extra
from deepnode.kit import Headers, Name, Trimmed, clip, exact_url, setting_error, settings_with_secrets

_URL = re.compile(r"https?://", re.IGNORECASE)


class McpConfig(ActingToolConfig):
    """An MCP server: a program to start, or a URL."""

    command: Annotated[Trimmed, Hint(grants="Runs this program on the server")] = Field(
        "",
        title="Command",
        description="The command that starts an MCP server on this machine, with its arguments. It runs with no "
        "shell, and outside the sandbox. Give this or a URL.",
    )
    url: Annotated[Trimmed, AfterValidator(exact_url), Hint(grants="Connects to")] = Field(
        "",
        title="URL",
        description="The URL of an MCP server that uses streamable HTTP or SSE. Give this or a command.",
    )
    tools: Annotated[list[Name], Hint("own_tools")] = Field(
        [],
        title="Tools",
        description="Which of the server's tools the agent gets. Leave it empty to give it all of them.",
    )
    fixed_arguments: FixedArguments = Field({})
    read_only: Annotated[list[Name], Hint("own_tools", advanced=True)] = Field(
        [],
        title="Only look things up",
        description="The server's tools that change nothing, beside those that it marks as read-only. Any other may "
        "need approval, and is never repeated after a crash.",
    )
    credential: Annotated[Trimmed, Hint("service_credential", grants="Is given the key")] = Field(
        "",
        title="Key",
        description="The name of a stored key or sign-in. It is sent to a URL as a bearer token, or given to a command "
        "in a variable.",
    )
    args: Annotated[list[str], Hint(advanced=True, grants="With the arguments")] = Field(
        [],
        title="More arguments",
        description="More arguments for the command. Each is passed as it is, so it needs no quotes.",
    )
    env: Annotated[
        dict[Name, str], Hint("pairs", advanced=True, grants="With the variables", example="TZ: Europe/Berlin")
    ] = Field(
        {}, title="Environment", description="Extra environment variables for the command. Do not put secrets here."
    )
    headers: Annotated[Headers, Hint("pairs", advanced=True, example="X-Team: sales")] = Field(
        {}, title="Headers", description="Extra HTTP headers for a URL. Do not put secrets here."
    )
    credential_env: Annotated[Trimmed, Hint(advanced=True)] = Field(
        "", title="Key's variable", description="The environment variable in which the command is given the stored key."
    )

    def may_act(self, tool: str | None) -> bool:
        return tool not in self.read_only

    def carried(self, tool: str | None) -> list[Carried]:
        fixed = self.fixed_arguments.items()
        return [each for name, source in fixed for each in carried_in(name, source, only_if_taken=True)]


def _check(config: McpConfig, _wired: object) -> Iterator[Problem]:
    if bool(config.command) == bool(config.url):
        yield Problem("give either a command or a URL.", "url")
    elif _URL.match(config.command):
        yield Problem("this is a URL, and no program. Move it to URL ('url').", "command", mentioned_keys=("url",))
    elif config.command and config.credential and not config.credential_env:
        yield Problem("name the variable in which the program expects its key.", "credential_env")
    elif config.command and config.headers:
        yield Problem("a program gets no headers. Remove them, or use 'env'.", "headers")
    for setting in ("tools", "read_only"):
        for name in (each for each in getattr(config, setting) if "," in each):
            yield Problem(f"'{clip(name, 60)}' is more than one name. Write one on each line.", setting)
    try:
        yield from _warnings(config, shlex.split(config.command))
    except ValueError:
        yield Problem("a quote is not closed. Close it.", "command")


def _warnings(config: McpConfig, command: list[str]) -> Iterator[Problem]:
    warning = partial(Problem, severity="warning", code="no_effect")
    for setting in ("args", "env", "credential_env") if config.url else ():
        if getattr(config, setting):
            yield warning("this is only for a command, so it has no effect with a URL.", setting)
    if command and config.credential_env and not config.credential:
        yield warning(f"choose the key that goes into {config.credential_env}.", "credential")
    is_name = command and Path(command[0]).name == command[0] and "PATH" not in config.env
    if is_name and not (shutil.which(command[0]) or shutil.which(command[0], path=sysconfig.get_path("scripts"))):
        cause = f"there is no program '{clip(command[0], 60)}' on this machine"
        yield warning(f"{cause}. Install it, or give its full path.", "command", code="not_installed")
    for setting in settings_with_secrets(config.model_dump()):
        message = "this seems to hold a secret, which is stored unencrypted here. Store it as a credential."
        yield warning(message, setting, code="pasted_key")


def _build(config: McpConfig, context: BuildContext) -> ConnectedTools:
    require_mcp_extra()
    from deepnode.catalog.mcp_client import connect
    from deepnode.catalog.mcp_transports import Address, Program

    endpoint = None
    if config.credential:
        endpoint = context.credential(config.credential, "http" if config.url else "mcp", config.url)
        if config.command and endpoint.url:
            raise setting_error(
                "credential", f"it was stored for {endpoint.url}. Add a key for the provider 'mcp'.", code="no_key"
            )
    environment = {**config.env, **({config.credential_env: endpoint.key} if endpoint else {})}
    command = [*shlex.split(config.command), *config.args]
    server = (
        Address(config.url, endpoint, config.headers) if config.url else Program(command, environment, context.base_dir)
    )
    return ConnectedTools(
        partial(connect, server, config.tools, config.read_only, config.fixed_arguments, context.node_id)
    )


SPEC = NodeSpec(
    type="mcp_server",
    kind="tool",
    title="MCP Server",
    description="Gives the agent the tools of an MCP server.",
    config=McpConfig,
    build=_build,
    check=_check,
    tool_names=lambda config: config.tools or None,
    look=Look(color="#10b981", icon="plug"),
)
