"""Calls an HTTP API."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field

from deepnode import ActingToolConfig, BuildContext, Carried, Hint, Look, NodeSpec, Problem
from deepnode.catalog.apis.escaping import leaves_its_segment
from deepnode.catalog.apis.operation import FORM, JSON, Operation, without_settled
from deepnode.catalog.apis.parameters import Parameter, Path, arguments_of
from deepnode.catalog.apis.settings import (
    BaseUrl,
    Credential,
    CredentialHeader,
    UserHeaders,
    carried_by_all,
    key_header_problems,
)
from deepnode.catalog.fixed_arguments import FixedArguments, carried_in
from deepnode.catalog.web.addresses import SAFE_METHODS, HostEntry
from deepnode.kit import (
    Name,
    Trimmed,
    UserTemplate,
    clip,
)

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]

_USUAL_NAME = "http_request"


class HttpRequestConfig(ActingToolConfig):
    """An HTTP API that the agent may call."""

    name: Annotated[Trimmed, Hint("line")] = Field(
        "",
        title="Tool name",
        description="The name that the agent sees, such as `look_up_order`. Leave it empty to use `http_request`.",
    )
    description: Annotated[Trimmed, Hint("text")] = Field(
        "",
        title="Description",
        description="Tells the agent what the tool is for. Without parameters, say which paths and fields it takes.",
    )
    base_url: BaseUrl = Field(
        "",
        title="Base URL",
        description="The API's address. Every request stays under it. After the host, it can hold an expression such "
        "as `{{ user.claims.sub }}`.",
    )
    path: Annotated[Path, Hint("line")] = Field(
        "",
        title="Path",
        description="The path under the base URL, such as `/orders/{order_id}`. The agent fills in each name in "
        "braces. With no path, parameter or fixed argument, it writes the path and the body itself.",
    )
    methods: list[Method] = Field(
        list(get_args(Method)),
        min_length=1,
        title="Methods",
        description="The HTTP methods that the agent may use. GET and HEAD count as looking things up, and the others "
        "as changing something.",
    )
    parameters: list[Parameter] = Field(
        [],
        max_length=100,
        title="Parameters",
        description="The arguments that the agent fills in. A call is checked against them before it is approved or "
        "sent.",
    )
    fixed_arguments: FixedArguments = Field({})
    body_format: Annotated[Literal["json", "form"], Hint(advanced=True, labels={"json": "JSON"})] = Field(
        "json", title="Body format", description="How the parameters are written into a request's body."
    )
    allowed_hosts: Annotated[list[HostEntry], Hint(grants="Lets the agent reach")] = Field(
        [],
        title="Allowed hosts",
        description="If there is no base URL, the only hosts that the tool may reach. They may be private or local. "
        "Leave it empty to allow any public host.",
    )
    read_only: Annotated[list[Name], Hint("own_tools", advanced=True)] = Field(
        [],
        title="Only looks things up",
        description="Choose this tool if none of its requests changes anything, as with a search that takes a POST. "
        "The safe defaults then do not ask for approval of it as a change.",
    )
    credential: Credential = ""
    credential_header: CredentialHeader = ""
    headers: UserHeaders = Field({})

    @property
    def is_typed(self) -> bool:
        return bool(self.path or self.parameters or self.fixed_arguments)

    def is_trusted_by_default(self) -> bool:
        return bool(self.base_url)

    def carried(self, tool: str | None) -> list[Carried]:
        fixed = _operation(self).fixed_by(self.fixed_arguments).items()
        own = (each for name, source in fixed for each in carried_in(name, source))
        return [*carried_by_all(self.base_url, self.headers), *own]

    def argument_names(self, tool: str) -> list[str]:
        if self.is_typed:
            return [each.name for each in _operation(self).arguments]
        return ["method", "url", "host", "path", "query", "body"]

    def may_act(self, tool: str | None) -> bool:
        return not (_only_gets(self) or self.read_only)

    def made_up_url(self) -> Literal["action"] | None:
        return None if self.base_url or self.allowed_hosts else "action"


def _check(config: HttpRequestConfig, _wired: object) -> Iterator[Problem]:
    if config.credential and not (config.allowed_hosts or config.base_url):
        yield Problem("with a credential, the hosts have to be listed. Add the API's host.", "allowed_hosts")
    if config.base_url and config.allowed_hosts:
        message = "requests go only to the base URL, so this list is not used. Clear it."
        yield Problem(message, "allowed_hosts", severity="warning", code="no_effect")
    for name in set(config.read_only) - {own_name := config.name or _USUAL_NAME}:
        yield Problem(f"this node has no tool '{clip(name, 60)}'. Its tool is '{own_name}'.", "read_only")
    if not re.fullmatch(r"([A-Za-z_][\w-]{0,63})?", config.name, re.ASCII):
        yield Problem("a tool's name has only letters, digits and '_', such as look_up_order.", "name")
    yield from key_header_problems(config.credential, config.credential_header)
    if config.is_typed:
        yield from _typed_problems(config)
    elif config.body_format == "form":
        yield Problem("a form is made of parameters. Add them.", "body_format")
    elif not config.base_url and carried_by_all("", config.headers):
        yield Problem("a header holds a user's value, so say where the requests go.", "base_url", code="required")


def _typed_problems(config: HttpRequestConfig) -> Iterator[Problem]:
    needs = "a tool with a path, parameters or fixed arguments"
    if not config.base_url:
        yield Problem(f"{needs} has to know where its requests go. Fill it in.", "base_url", code="required")
    if len(set(config.methods)) > 1:
        yield Problem(f"{needs} has one method. Choose it.", "methods")
    operation = _operation(config)
    left = without_settled(operation, config.base_url, []).arguments
    for name in (each.sent_as for each in operation.arguments if each not in left):
        yield Problem(f"its query has '{clip(name, 60)}', which is also an argument. Keep one.", "base_url")
    names = [each.name.casefold() for each in config.parameters]
    for index, each in enumerate(config.parameters):
        if names[index] in names[:index]:
            yield Problem(f"two parameters are named '{each.name}'. Rename one.", f"parameters[{index}].name")
        if each.type in ("array", "object") and f"{{{each.name}}}" in config.path:
            yield Problem("a part of the path is a text or a number. Choose one of those.", f"parameters[{index}].type")
        if each.location == "body" and _only_gets(config):
            yield Problem("a GET has no body. Send it in the query.", f"parameters[{index}].location")


def _operation(config: HttpRequestConfig) -> Operation:
    method = config.methods[0]
    arguments = arguments_of(method, config.path, config.parameters, config.fixed_arguments)
    body_type = {"json": JSON, "form": FORM}[config.body_format]
    has_body = any(each.location == "body" for each in arguments)
    description = config.description or f"Sends {method} {config.path or '/'} to an API, and returns its reply."
    name = config.name or _USUAL_NAME
    return Operation(name, description, method, config.path, arguments, body_type if has_body else "", has_body)


def _encoded(body: str | dict[str, Any] | list[Any] | None) -> tuple[bytes, str]:
    text = body if isinstance(body, str) else "" if body is None else json.dumps(body)
    try:
        json.loads(text)
    except ValueError:
        return text.encode(), "text/plain; charset=utf-8"
    return text.encode(), "application/json"


def _below(base_url: str, path: str) -> str:
    """A model may repeat the base's own path, or give the whole URL."""
    base, given = urlsplit(base_url), urlsplit(path.strip())
    if given.scheme in ("http", "https"):
        base, tail = given._replace(query=base.query), given.path
    elif given.path.strip("/") and f"/{given.path.lstrip('/')}/".startswith(base.path.rstrip("/") + "/"):
        tail = f"/{given.path.lstrip('/')}"
    else:
        tail = f"{base.path.rstrip('/')}/{given.path.lstrip('/')}" if given.path.strip("/") else base.path
    return base._replace(path=tail, query="&".join(filter(None, [given.query, base.query])), fragment="").geturl()


def _address(base_url: str, url: str, path: str) -> str:
    return _below(base_url, path or url) if base_url else url


def _repeats_a_name(base_url: str, address: str) -> bool:
    """In the query. A server would take the model's value in place of the user's, or both."""

    def names(url: str) -> list[str]:
        pairs = parse_qsl(urlsplit(url).query.replace(";", "&"), keep_blank_values=True)
        return [re.sub(r"\W|_", "", name.lstrip("[").partition("[")[0]).casefold() for name, _ in pairs]

    return any(names(address).count(name) > names(base_url).count(name) for name in names(base_url))


def _could_climb(base_url: str, address: str) -> bool:
    """Out of the user's own path, behind a proxy that decodes it once more."""
    below = urlsplit(address).path.removeprefix(urlsplit(base_url).path.rstrip("/"))
    return any(leaves_its_segment(unquote(part)) for part in below.split("/") if part)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Servers differ in which of two values they take, so a rule could check the other one."""
    if len({name.casefold() for name, _ in pairs}) < len(pairs):
        raise ValueError("a field is given twice")
    return dict(pairs)


def _as_sent(config: HttpRequestConfig, base_url: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    from deepnode.catalog.web.requests import url_as_sent

    sent = url_as_sent(_address(base_url, str(arguments.get("url") or ""), str(arguments.get("path") or "")))
    parts, (content, kind) = urlsplit(sent["url"]), _encoded(arguments.get("body"))
    return sent | {
        "method": _method(config, arguments.get("method")),
        "path": unquote(parts.path).removeprefix(unquote(urlsplit(base_url).path).rstrip("/")) or "/",
        "query": _once_each(parse_qsl(parts.query, keep_blank_values=True)),
        "body": json.loads(content, object_pairs_hook=_once_each) if kind == "application/json" else content.decode(),
    }


def _schema(config: HttpRequestConfig) -> dict[str, Any]:
    """It asks only for what the settings leave open."""
    texts = {"method": f"One of {', '.join(config.methods)}."} if len(config.methods) > 1 else {}
    texts |= {"path": "With its query. It may be empty."} if config.base_url else {"url": "The full address."}
    required = [name for name in texts if name != "path"]
    texts |= {} if _only_gets(config) else {"body": "JSON or plain text."}
    properties = {name: {"type": "string", "description": text} for name, text in texts.items()}
    return {"type": "object", "properties": properties, "required": required}


def _only_gets(config: HttpRequestConfig) -> bool:
    return set(config.methods) <= SAFE_METHODS


def _method(config: HttpRequestConfig, given: object) -> str:
    return str(given or "").strip().upper() or config.methods[0]


def _description(config: HttpRequestConfig) -> str:
    hosts = f"Hosts: {', '.join(config.allowed_hosts)}." if config.allowed_hosts else ""
    base = UserTemplate(config.base_url).with_stand_in("…").partition("?")[0]
    where = f"The path is added to {base}." if config.base_url else hosts
    return f"{config.description or 'Makes an HTTP request, and returns the status and the reply.'} {where}".strip()


def _build(config: HttpRequestConfig, context: BuildContext) -> Any:
    from langchain_core.tools import StructuredTool

    from deepnode.catalog.apis.api import Api, send
    from deepnode.catalog.apis.typed_tool import typed_tool
    from deepnode.catalog.web.requests import WebError

    hosts = tuple(config.allowed_hosts)
    api = Api(context, config.base_url, config.headers, config.credential, config.credential_header, hosts)
    is_read_only = not config.may_act(None)
    if config.is_typed:
        return typed_tool(api, _operation(config), config.fixed_arguments, is_read_only=is_read_only)

    async def request(method: str = "", url: str = "", path: str = "", body: Any = None) -> tuple[str, Any]:
        verb, (content, kind) = _method(config, method), _encoded(body)
        if verb not in config.methods:
            raise WebError(f"The method has to be one of {', '.join(config.methods)}.")
        route = api.route()
        address = _address(route.base_url, url, path)
        if api.is_personal and _repeats_a_name(route.base_url, address):
            raise WebError("The query has a name that this tool sets by itself. Leave that out.")
        if api.is_personal and _could_climb(route.base_url, address):
            raise WebError("A part of the path cannot hold '..', a slash or a %-escape once it is decoded.")
        return await send(config.name, verb, address, route, content, kind, hides_address=api.is_personal)

    def fixed_values() -> dict[str, Any]:
        api.route()  # It raises for a user who has to sign in.
        return {}

    def is_action(arguments: dict[str, Any]) -> bool:
        return not is_read_only and _method(config, arguments.get("method")) not in SAFE_METHODS

    return StructuredTool.from_function(
        coroutine=request,
        name=config.name or _USUAL_NAME,
        description=_description(config),
        args_schema=_schema(config),
        response_format="content_and_artifact",
        metadata={
            "read_only": is_read_only,
            "is_action": is_action,
            "as_sent": lambda arguments: _as_sent(config, api.route().base_url, arguments),
            "fixed_values": fixed_values,
        },
    )


SPEC = NodeSpec(
    type="http_request",
    kind="tool",
    title="HTTP Request",
    description="Gives the agent a tool that calls an API.",
    config=HttpRequestConfig,
    build=_build,
    check=_check,
    tool_names=lambda config: [config.name or _USUAL_NAME],
    look=Look(color="#10b981", icon="right-left"),
)
