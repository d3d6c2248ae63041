"""The search engines. One that fails says how: a failure is never "no results"."""

import asyncio
import json
import re
from collections.abc import Iterable
from typing import Any

from deepnode import Endpoint
from deepnode.catalog.web.requests import Page, WebError, call_service
from deepnode.kit import Source, clip, redact

_LONGEST_SNIPPET = 1000


def _date(result: dict[str, Any]) -> str:
    given = str(result.get("publishedDate") or result.get("published_date") or result.get("date") or "")
    return clip(re.sub(r"(?<=\d)T\d.*", "", given), 40)


def _sources(results: Iterable[Any], url: str = "url", text: str = "content") -> list[Source]:
    return [
        Source(
            title=str(each.get("title") or ""),
            url=str(each.get(url) or ""),
            text=clip(redact(str(each.get(text) or "")), _LONGEST_SNIPPET),
            date=_date(each),
        )
        for each in results
        if isinstance(each, dict)
    ]


def _answer(name: str, page: Page, causes: dict[int, str]) -> dict[str, Any]:
    if page.status == 429:
        wait = page.headers.get("retry-after", "")
        raise WebError(f"{name} is rate-limited. Try again {f'in {wait} s' if wait.isdigit() else 'later'}.")
    if page.status != 200:
        cause = causes.get(page.status, "is down" if page.status >= 500 else "refused the search")
        raise WebError(f"{name} {cause} (HTTP {page.status}).")
    try:
        body = json.loads(page.content)
    except ValueError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("results"), list):
        raise WebError(f"{name} did not answer with JSON search results. Check 'base_url'.")
    return body


def _authorization(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.key}"} if endpoint.has_key else {}


async def searxng(endpoint: Endpoint, query: str, count: int) -> list[Source]:
    url, params = f"{endpoint.url.removesuffix('/search')}/search", {"q": query, "format": "json"}
    page = await call_service("SearXNG", "GET", url, params=params, headers=_authorization(endpoint))
    body = _answer("SearXNG", page, {403: "refuses JSON: add 'json' to search.formats in its settings.yml"})
    if not body["results"] and (silent := body.get("unresponsive_engines")):
        failures = "; ".join(": ".join(map(str, each)) if isinstance(each, list) else str(each) for each in silent)
        raise WebError(f"SearXNG's engines did not answer ({failures}).")
    return _sources(body["results"][:count])


async def tavily(endpoint: Endpoint, query: str, count: int) -> list[Source]:
    asked = {"query": query, "max_results": count}
    page = await call_service("Tavily", "POST", f"{endpoint.url}/search", json=asked, headers=_authorization(endpoint))
    spent = "has reached the limit of its plan"
    return _sources(_answer("Tavily", page, {401: "refused the key", 432: spent, 433: spent})["results"][:count])


async def keyless(_endpoint: Endpoint, query: str, count: int) -> list[Source]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return _sources(await asyncio.to_thread(DDGS(timeout=10).text, query, max_results=count), "href", "body")
    except DDGSException as error:
        if "No results" in str(error):
            # The library says the same when every site has turned it away.
            raise WebError(
                "The keyless search got nothing back. It may be rate-limited or blocked, so this does not show "
                "that nothing exists. Try other words, or later."
            ) from None
        raise WebError(f"The keyless search cannot reach its sites: {clip(str(error), 200)}") from None


ENGINES = {"keyless": keyless, "searxng": searxng, "tavily": tavily}
