"""Tells the model of a reply's next page, which many APIs name only in the `Link` header."""

import httpx

from deepnode.catalog.web.requests import Page, Route
from deepnode.kit import clip, redact

_LONGEST = 2000


def next_page(page: Page, route: Route, *, hides_address: bool) -> str:
    """One line, or nothing. Of an address that is hidden, it gives only what is new in the query."""
    given = [(name, value) for name, value in page.headers.raw if name.lower() == b"link"]
    links = httpx.Response(page.status, headers=given).links
    found = (link["url"] for link in links.values() if "next" in link.get("rel", "").lower().split())
    asked = httpx.URL(page.url)
    try:
        url = asked.join(next(found))
    except (StopIteration, ValueError, httpx.InvalidURL):
        return ""
    for name in httpx.URL(route.base_url).params:  # The tool adds these by itself.
        url = url.copy_remove_param(name) if name in url.params else url
    if not hides_address:
        return f"Next page: {clip(redact(str(url)), _LONGEST)}"
    changes = [
        f"{name}={value}" for name, value in url.params.multi_items() if value not in asked.params.get_list(name)
    ]
    if not changes:
        return "There is a next page."
    return f"Next page: the same request with {clip(redact(', '.join(changes)), _LONGEST)}"
