"""Calls an HTTP API."""

import asyncio
import json
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from deepnode import BuildContext, Hint, Look, NodeSpec, Problem
from deepnode.catalog.fetch_page import FetchConfig
from deepnode.kit import Trimmed, clip, redact, setting_error

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


class HttpRequestConfig(FetchConfig):
    """An HTTP API that the agent may call."""

    credential: Annotated[Trimmed, Hint("service_credential", grants="Sends requests with the key")] = Field(
        "",
        title="Credential",
        description="The name of a stored key, sent as a bearer token to the URL that it was stored for.",
    )


def _check(config: HttpRequestConfig, _wired: object) -> Iterator[Problem]:
    if config.credential and not config.allowed_hosts:
        yield Problem("with a credential, the hosts have to be listed. Add the API's host.", "allowed_hosts")


def _encoded(body: str | dict[str, Any] | list[Any] | None) -> tuple[bytes, str]:
    text = body if isinstance(body, str) else "" if body is None else json.dumps(body)
    try:
        json.loads(text)
    except ValueError:
        return text.encode(), "text/plain; charset=utf-8"
    return text.encode(), "application/json"


def _build(config: HttpRequestConfig, context: BuildContext) -> Any:
    from langchain_core.tools import StructuredTool

    from deepnode.catalog.web.page_text import decoded
    from deepnode.catalog.web.requests import WebError, guarded_request

    credential = context.credential(config.credential) if config.credential else None
    if credential and not credential.url:
        raise setting_error(
            "credential", "it has no URL. Add the key again, with the API's URL.", code="key_for_other_url"
        )

    async def http_request(method: str, url: str, body: Any = None) -> str:
        verb, (content, kind) = method.strip().upper(), _encoded(body)
        if verb not in _METHODS:
            raise WebError(f"The method has to be one of {', '.join(_METHODS)}.")
        page = await guarded_request(
            verb, url, config.allowed_hosts, body=content, content_type=kind, credential=credential
        )
        try:
            text = await asyncio.to_thread(decoded, page)
        except WebError as error:
            text = str(error)  # The request itself was made, so its status must reach the model.
        if page.status >= 400:
            raise WebError(f"HTTP {page.status} {page.reason}\n\n{clip(redact(text), 4000)}")
        return f"HTTP {page.status} {page.reason}\n\n{text}".strip()

    texts = {"method": f"One of {', '.join(_METHODS)}.", "url": "The full address.", "body": "JSON or plain text."}
    properties = {name: {"type": "string", "description": text} for name, text in texts.items()}
    hosts = f" Hosts: {', '.join(config.allowed_hosts)}." if config.allowed_hosts else ""
    return StructuredTool.from_function(
        coroutine=http_request,
        description=f"Makes an HTTP request, and returns the status and the reply.{hosts}",
        args_schema={"type": "object", "properties": properties, "required": ["method", "url"]},
    )


SPEC = NodeSpec(
    type="http_request",
    kind="tool",
    title="HTTP Request",
    description="Gives the agent `http_request(method, url, body)`, to call an API.",
    config=HttpRequestConfig,
    build=_build,
    check=_check,
    tool_names=lambda _config: ["http_request"],
    look=Look(color="#10b981", icon="right-left"),
)
