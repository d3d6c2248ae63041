"""Calls an HTTP API."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any, Literal, get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, Field

from deepnode import ActingToolConfig, BuildContext, Hint, Look, NodeSpec, Problem
from deepnode.catalog.web.addresses import SAFE_METHODS, HostEntry
from deepnode.kit import (
    Headers,
    Name,
    Source,
    Trimmed,
    as_artifact,
    clip,
    exact_url,
    read_in_thread,
    redact,
    setting_error,
)

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]

_USUAL_NAME = "http_request"
# A server may fail after it has done the work, and so may a proxy that has passed the request on.
_LEAVE_IT_OPEN = (500, 502, 504)


class HttpRequestConfig(ActingToolConfig):
    """An HTTP API that the agent may call."""

    name: Annotated[Trimmed, Hint("line")] = Field(
        "", title="Tool name", description="Such as `look_up_order`. Leave it empty to call it `http_request`."
    )
    description: Annotated[Trimmed, Hint("text")] = Field(
        "",
        title="Description",
        description="Tells the agent what the tool is for, and which paths and fields it takes.",
    )
    base_url: Annotated[Trimmed, AfterValidator(exact_url), Hint(grants="Lets the agent reach")] = Field(
        "", title="Base URL", description="The agent then gives only a path, and cannot leave this URL."
    )
    allowed_hosts: Annotated[list[HostEntry], Hint(grants="Lets the agent reach")] = Field(
        [],
        title="Allowed hosts",
        description="Without a base URL, the only hosts that it may reach, which may be private or local. Leave it "
        "empty to allow any public host.",
    )
    methods: list[Method] = Field(
        list(get_args(Method)),
        min_length=1,
        title="Methods",
        description="A tool that is limited to GET changes nothing, so it is simply called again after a crash.",
    )
    read_only: Annotated[list[Name], Hint("own_tools", advanced=True)] = Field(
        [],
        title="Only looks things up",
        description="Name this tool here if none of its requests changes anything, as with a search that takes a POST.",
    )
    credential: Annotated[Trimmed, Hint("service_credential", grants="Sends requests with the key")] = Field(
        "",
        title="Credential",
        description="The name of a stored key. It is sent only to the URL that it was stored for.",
    )
    credential_header: Annotated[Trimmed, Hint("line", advanced=True)] = Field(
        "",
        title="Key header",
        description="The header that carries the key, such as `X-Api-Key` or `Authorization: Token`. Leave it empty "
        "to send a bearer token.",
    )
    headers: Annotated[Headers, Hint("pairs", advanced=True, example="Accept: application/json")] = Field(
        {}, title="Headers", description="Extra headers for every request. Do not put secrets here."
    )

    def is_trusted_by_default(self) -> bool:
        return bool(self.base_url)

    def argument_names(self) -> list[str]:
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
    if not re.fullmatch(r"([\w-]+(: ?[A-Za-z-]{0,16})?)?", config.credential_header, re.ASCII):
        yield Problem("give the header's name alone, such as X-Api-Key. The key is added to it.", "credential_header")
    elif config.credential_header and not config.credential:
        message = "there is no key to put into it. Choose a credential."
        yield Problem(message, "credential_header", severity="warning", code="no_effect")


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


def _address(config: HttpRequestConfig, url: str, path: str) -> str:
    return _below(config.base_url, path or url) if config.base_url else url


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Servers differ in which of two values they take, so a rule could check the other one."""
    if len({name.casefold() for name, _ in pairs}) < len(pairs):
        raise ValueError("a field is given twice")
    return dict(pairs)


def _as_sent(config: HttpRequestConfig, arguments: Mapping[str, Any]) -> dict[str, Any]:
    from deepnode.catalog.web.requests import url_as_sent

    sent = url_as_sent(_address(config, str(arguments.get("url") or ""), str(arguments.get("path") or "")))
    parts, (content, kind) = urlsplit(sent["url"]), _encoded(arguments.get("body"))
    return sent | {
        "method": _method(config, arguments.get("method")),
        "path": unquote(parts.path).removeprefix(unquote(urlsplit(config.base_url).path).rstrip("/")) or "/",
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
    where = f"The path is added to {config.base_url.partition('?')[0]}." if config.base_url else hosts
    return f"{config.description or 'Makes an HTTP request, and returns the status and the reply.'} {where}".strip()


def _build(config: HttpRequestConfig, context: BuildContext) -> Any:
    from langchain_core.tools import StructuredTool

    from deepnode.catalog.web.page_text import decoded
    from deepnode.catalog.web.requests import NoReplyError, Route, WebError, guarded_request

    credential = context.credential(config.credential) if config.credential else None
    route = Route(config.allowed_hosts, config.base_url, config.headers, credential, config.credential_header)
    if credential and not (credential.url and route.has_use_for_key):
        cause = f"it was stored for {credential.url}" if credential.url else "it has no URL"
        raise setting_error("credential", f"{cause}. Add the key again, with the API's URL.", code="key_for_other_url")

    async def request(method: str = "", url: str = "", path: str = "", body: Any = None) -> tuple[str, Any]:
        verb, (content, kind) = _method(config, method), _encoded(body)
        if verb not in config.methods:
            raise WebError(f"The method has to be one of {', '.join(config.methods)}.")
        address = _address(config, url, path)
        page = await guarded_request(verb, address, route, content, kind)
        try:
            text = await read_in_thread(decoded, page)
        except WebError as error:
            text = str(error)  # The request itself was made, so its status must reach the model.
        if page.status >= 400:
            kind_of_error = NoReplyError if page.status in _LEAVE_IT_OPEN else WebError
            raise kind_of_error(f"HTTP {page.status} {page.reason}\n\n{clip(redact(text), 4000)}")
        sources = [Source(title=config.name, url=address)] if verb == "GET" and page.status < 300 else []
        return f"HTTP {page.status} {page.reason}\n\n{text}".strip(), as_artifact(sources)

    is_read_only = not config.may_act(None)

    def is_action(arguments: dict[str, Any]) -> bool:
        return not is_read_only and _method(config, arguments.get("method")) not in SAFE_METHODS

    return StructuredTool.from_function(
        coroutine=request,
        name=config.name or _USUAL_NAME,
        description=_description(config),
        args_schema=_schema(config),
        response_format="content_and_artifact",
        metadata={"read_only": is_read_only, "is_action": is_action, "as_sent": partial(_as_sent, config)},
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
