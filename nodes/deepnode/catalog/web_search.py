"""Searches the web."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field

from deepnode import BuildContext, Endpoint, Hint, Look, NodeSpec, Problem, ToolConfig
from deepnode.kit import Trimmed, as_artifact, clean_url, numbered, search_breadth

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

_ENGINES = {"keyless": "Public search sites (no key)", "searxng": "SearXNG", "tavily": "Tavily"}


class WebSearchConfig(ToolConfig):
    """A search engine."""

    engine: Annotated[Literal["keyless", "searxng", "tavily"], Hint(labels=_ENGINES)] = Field(
        "keyless",
        title="Engine",
        description="The service that does the search. The public search sites need no account, but they may block "
        "you.",
    )
    base_url: Annotated[Trimmed, AfterValidator(clean_url), Hint(grants="Sends searches to")] = Field(
        "", title="URL", description="The URL of your SearXNG server, which may be local."
    )
    credential: Annotated[Trimmed, Hint("service_credential")] = Field(
        "",
        title="Key",
        description="The name of a stored key for SearXNG or Tavily. Tavily otherwise uses `TAVILY_API_KEY`.",
    )


def _check(config: WebSearchConfig, _wired: object) -> Iterator[Problem]:
    if config.engine == "searxng" and not (config.base_url or config.credential):
        yield Problem("SearXNG needs a URL, such as http://localhost:8888.", "base_url")
    if config.engine == "keyless" and (config.base_url or config.credential):
        yield Problem("the keyless engine takes no URL or key. Choose searxng or tavily, or clear them.", "engine")
    if config.engine == "tavily" and config.base_url:
        message = "searches go to this URL, and not to Tavily itself. Clear it, unless it is a gateway to Tavily."
        yield Problem(message, "base_url", severity="warning", code="other_url")


def _build(config: WebSearchConfig, context: BuildContext) -> BaseTool:
    from langchain_core.tools import StructuredTool

    from deepnode.catalog.web.engines import ENGINES

    service = {"tavily": "tavily", "searxng": "http"}.get(config.engine)
    endpoint = context.credential(config.credential, service, config.base_url) if service else Endpoint("")

    async def web_search(query: str) -> tuple[str, list[dict[str, Any]]]:
        if not query.strip():
            raise ValueError("the query is empty")
        sources = await ENGINES[config.engine](endpoint, query, search_breadth.get())
        return numbered(sources) or "The search worked, and found no results.", as_artifact(sources)

    return StructuredTool.from_function(
        coroutine=web_search,
        description="Searches the web. Returns titles, URLs and excerpts. Cite a result by its number, as in [1].",
        response_format="content_and_artifact",
        metadata={"read_only": True},
    )


SPEC = NodeSpec(
    type="web_search",
    kind="tool",
    title="Web Search",
    description="Lets the agent search the web.",
    config=WebSearchConfig,
    build=_build,
    check=_check,
    tool_names=lambda _config: ["web_search"],
    look=Look(color="#10b981", icon="magnifying-glass"),
)
