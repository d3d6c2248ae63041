"""The settings of an `openapi` node, their mistakes, and the tools that they make."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from deepnode import ActingToolConfig, BuildContext, Carried, ConfigError, Hint, InputError, Look, NodeSpec, Problem
from deepnode.catalog.apis.operation import Operation, without_settled
from deepnode.catalog.apis.settings import (
    BaseUrl,
    Credential,
    CredentialHeader,
    UserHeaders,
    carried_by_all,
    key_header_problems,
)
from deepnode.catalog.fixed_arguments import FixedArguments, carried_in
from deepnode.catalog.openapi.document import Document, document_in, is_url, load, tool_name
from deepnode.catalog.openapi.schemas import CannotOfferError
from deepnode.catalog.web.addresses import SAFE_METHODS
from deepnode.kit import Name, Trimmed, clip, exact_url, setting_error, suggest

logger = logging.getLogger("deepnode")

MOST_OPERATIONS = 128


def checked_spec(spec: str) -> str:
    return exact_url(spec) if is_url(spec) else spec


class OpenApiConfig(ActingToolConfig):
    """An API that an OpenAPI 3 file describes."""

    spec: Annotated[
        Trimmed, AfterValidator(checked_spec), Hint("openapi_file", takes_braces=True, grants="Reads the OpenAPI file")
    ] = Field("", title="OpenAPI file", description="The URL or the text of an OpenAPI 3 file, in JSON or YAML.")
    operations: Annotated[list[Name], Hint("operations")] = Field(
        [],
        max_length=MOST_OPERATIONS,
        title="Operations",
        description="The API's operations that the agent gets. Each becomes one tool, named by its `operationId`.",
    )
    fixed_arguments: FixedArguments = Field({})
    base_url: BaseUrl = Field(
        "",
        title="Base URL",
        description="The API's address. You can leave it empty if the OpenAPI file's URL is on the API's own server.",
    )
    credential: Credential = ""
    credential_header: CredentialHeader = ""
    headers: UserHeaders = Field({})
    read_only: Annotated[list[Name], Hint("own_tools", advanced=True)] = Field(
        [],
        title="Only look things up",
        description="The operations that change nothing although they are not a GET, such as a search that takes a "
        "POST. Any other may need approval, and is never repeated after a crash.",
    )

    def _known(self, tool: str | None) -> Operation | None:
        """A file behind a URL is read only when the tools are built."""
        with suppress(InputError, CannotOfferError, KeyError):
            if tool and not is_url(self.spec):
                return _operation(self, document_in(self.spec), tool)
        return None

    def is_trusted_by_default(self) -> bool:
        return True

    def may_act(self, tool: str | None) -> bool:
        known = self._known(tool)
        return tool not in set(map(tool_name, self.read_only)) and not (known and known.method in SAFE_METHODS)

    def argument_names(self, tool: str) -> list[str] | None:
        known = self._known(tool)
        return [each.name for each in known.arguments] if known else None

    def carried(self, tool: str | None) -> list[Carried]:
        known = self._known(tool)
        fixed = known.fixed_by(self.fixed_arguments) if known else self.fixed_arguments
        own = (each for name, source in fixed.items() for each in carried_in(name, source, only_if_taken=not known))
        return [*carried_by_all(self.base_url, self.headers), *own]


def _operation(config: OpenApiConfig, document: Document, name: str) -> Operation:
    headers = [*config.headers, config.credential_header.partition(":")[0]]
    return without_settled(document.operation(name), config.base_url, headers)


def _chosen(config: OpenApiConfig) -> list[str]:
    return list(dict.fromkeys(map(tool_name, config.operations)))


def _offered(config: OpenApiConfig, document: Document) -> tuple[list[Operation], list[Problem]]:
    """An operation that cannot be offered is a warning, so that the rest still work."""
    operations, problems = [], []
    for name in _chosen(config):
        if name not in document.entries:
            hint = " ".join([suggest(name, document.entries), *document.unreadable_paths[:3]])
            problems.append(Problem(f"the file has no operation '{name}'. {hint}", "operations"))
            continue
        try:
            operations.append(_operation(config, document, name))
        except CannotOfferError as cause:
            problems.append(
                Problem(f"'{name}' is left out: {cause}.", "operations", severity="warning", code="left_out")
            )
    return operations, [*problems, *_unused_arguments(config, operations)]


def _unused_arguments(config: OpenApiConfig, operations: list[Operation]) -> Iterator[Problem]:
    """After a slip of the pen, the model would set the real argument."""
    names = sorted({argument.name for operation in operations for argument in operation.arguments})
    for name, source in config.fixed_arguments.items():
        if operations and not any(operation.fixed_by({name: source}) for operation in operations):
            cause = f"no chosen operation has an argument '{clip(name, 60)}'"
            yield Problem(f"{cause}. {suggest(name, names)}", "fixed_arguments")


def _check(config: OpenApiConfig, _wired: object) -> Iterator[Problem]:
    yield from key_header_problems(config.credential, config.credential_header)
    for name in config.read_only:
        if tool_name(name) not in _chosen(config):
            yield Problem(f"'{clip(name, 60)}' is not among the chosen operations. Remove it.", "read_only")
    if not config.spec:
        yield Problem("there is no file yet. Give one, or its URL.", "spec", code="required")
    elif not config.operations:
        yield Problem("the agent gets only the operations that are listed. Choose some.", "operations", code="required")
    if is_url(config.spec) or not config.spec:
        return
    try:
        document = document_in(config.spec)
    except InputError as error:
        yield Problem(str(error), "spec")
        return
    yield from _offered(config, document)[1]
    if not config.base_url:
        yield _no_base_url(document.server())


def _no_base_url(server: str) -> Problem:
    """A file could otherwise send the agent to any host, unseen."""
    named = f" The file names {clip(server, 200)}." if is_url(server) else ""
    return Problem(f"say where the requests go.{named}", "base_url", code="required")


def _base_url(config: OpenApiConfig, document: Document) -> str:
    if config.base_url:
        return config.base_url
    server = document.server(config.spec)
    with suppress(ValueError):
        if urlsplit(server)[:2] == urlsplit(config.spec)[:2] and "{" not in server:
            return exact_url(server)
    raise ConfigError([_no_base_url(server)])


def _tool_names(config: OpenApiConfig) -> list[str]:
    with suppress(InputError):
        if not is_url(config.spec):
            return [operation.name for operation in _offered(config, document_in(config.spec))[0]]
    return _chosen(config)


def _build(config: OpenApiConfig, context: BuildContext) -> list[Any]:
    from deepnode.catalog.apis.api import Api
    from deepnode.catalog.apis.typed_tool import typed_tool

    try:
        document = load(config.spec)
    except InputError as error:
        raise setting_error("spec", str(error)) from None
    operations, problems = _offered(config, document)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise ConfigError(errors)
    for problem in problems if is_url(config.spec) else ():
        logger.warning("%s", problem.at(context.node_id))
    api = Api(context, _base_url(config, document), config.headers, config.credential, config.credential_header)
    read_only = set(map(tool_name, config.read_only))
    return [typed_tool(api, each, config.fixed_arguments, is_read_only=each.name in read_only) for each in operations]


SPEC = NodeSpec(
    type="openapi",
    kind="tool",
    title="OpenAPI",
    description="Gives the agent a typed tool for each operation that you choose from an OpenAPI file.",
    config=OpenApiConfig,
    build=_build,
    check=_check,
    tool_names=_tool_names,
    look=Look(color="#10b981", icon="file-code"),
)
