"""HTTP requests that are bounded in size and time, and that go only where they may."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx

from deepnode import Endpoint, OutcomeUnknownError
from deepnode.catalog.web.addresses import SAFE_METHODS, host_entry, is_listed, is_public
from deepnode.kit import may_follow

FETCH_BYTES = 10 * 2**20
FETCH_SECONDS = 30

_REDIRECTS = 10
_HEADERS = {"user-agent": "Mozilla/5.0 (compatible; deepnode)", "accept-encoding": "gzip"}


class WebError(Exception):
    """Its message is for the model."""


class NoReplyError(WebError, OutcomeUnknownError):
    """The request may have arrived, and its reply did not."""


@dataclass(frozen=True)
class Page:
    url: str
    status: int
    reason: str
    headers: httpx.Headers
    content: bytes


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@asynccontextmanager
async def _bounded(subject: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(FETCH_SECONDS):
            yield
    except TimeoutError:
        raise NoReplyError(f"{subject} did not answer within the limit of {FETCH_SECONDS} s.") from None
    except (httpx.ReadError, httpx.RemoteProtocolError):
        raise NoReplyError(f"{subject} broke off before its reply was complete.") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        raise WebError(f"{subject} cannot be reached: {str(error).rstrip('.') or type(error).__name__}.") from None


async def _read(response: httpx.Response, url: httpx.URL) -> Page:
    too_large = NoReplyError(f"The reply of {url.host} is larger than the limit of {FETCH_BYTES // 2**20} MB.")
    length = response.headers.get("content-length", "")
    if length.isdigit() and int(length) > FETCH_BYTES and response.request.method != "HEAD":
        raise too_large
    packing = response.headers.get("content-encoding", "").lower()
    if "," in packing or packing in ("br", "zstd"):
        # One chunk of these can unpack to gigabytes before its size can be counted.
        raise NoReplyError(f"The reply of {url.host} is packed in a way that was not asked for ({packing}).")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > FETCH_BYTES:
            raise too_large
    return Page(str(url), response.status_code, response.reason_phrase, response.headers, bytes(content))


async def call_service(name: str, method: str, url: str, **options: Any) -> Page:
    """For an address that the workflow's author configured, which may be local."""
    async with (
        _bounded(name),
        httpx.AsyncClient(verify=_tls(), headers=_HEADERS, timeout=None, follow_redirects=True) as client,
        client.stream(method, url, **options) as response,
    ):
        return await _read(response, response.url)


async def _permitted_addresses(url: httpx.URL, allowed_hosts: Sequence[str]) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) <= 65535:
        raise WebError(f"'{url}' is not a full http or https address.")
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    listed = is_listed(host, port, allowed_hosts)
    if allowed_hosts and not listed:
        raise WebError(f"{url.netloc.decode()} is not in allowed_hosts, which has: {', '.join(allowed_hosts)}.")
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not listed and not all(map(is_public, addresses)):
        raise WebError(f"{host} is a private or local address. It can be reached only if it is in allowed_hosts.")
    return addresses


def is_below(url: httpx.URL, base: httpx.URL) -> bool:
    same_origin = (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
    return same_origin and ".." not in url.path and f"{url.path}/".startswith(base.path.rstrip("/") + "/")


async def _send(method: str, url: httpx.URL, addresses: list[str], headers: Mapping[str, str], body: bytes) -> Page:
    """Connects to an address that was checked. A second look-up of the name could give another."""
    named = {**_HEADERS, **headers, "host": url.netloc.decode()}
    options: dict[str, Any] = {"headers": named, "content": body, "extensions": {"sni_hostname": url.raw_host.decode()}}
    async with httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=httpx.Timeout(None, connect=10)) as client:
        for address in addresses:
            try:
                async with client.stream(method, url.copy_with(host=address), **options) as response:
                    return await _read(response, url)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if address == addresses[-1]:
                    raise
    raise WebError(f"{url.host} has no address.")


@dataclass(frozen=True)
class Route:
    """Where a node's requests may go, and what they carry."""

    allowed_hosts: Sequence[str]
    base_url: str = ""
    """No request leaves it, and no redirect either."""
    headers: Mapping[str, str] = field(default_factory=dict)
    credential: Endpoint | None = None
    credential_header: str = ""
    shown_base: str = ""
    """What the model is told in place of a base URL that holds a user's values."""
    keeps_query: bool = False
    """Whether the query may say who the user is, so that no redirect may change it."""
    follows_redirects: bool = True

    @property
    def has_use_for_key(self) -> bool:
        base, stored_for = httpx.URL(self.base_url), httpx.URL(self.credential.url if self.credential else "")
        return not self.base_url or is_below(base, stored_for) or is_below(stored_for, base)

    def headers_for(self, url: httpx.URL) -> dict[str, str]:
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.credential and is_below(url, httpx.URL(self.credential.url)):
            headers |= self.credential.key_header(self.credential_header)
        return headers

    async def addresses_of(self, url: httpx.URL) -> list[str]:
        if not self.base_url:
            return await _permitted_addresses(url, self.allowed_hosts)
        if not is_below(url, base := httpx.URL(self.base_url)):
            raise WebError(f"This tool reaches only paths below {self.shown_base or base.copy_with(query=None)}.")
        return await _permitted_addresses(url, [host_entry(self.base_url)])


def _parsed(address: str) -> httpx.URL:
    return httpx.URL(address.strip() if "://" in address else f"https://{address.strip()}")


def url_as_sent(address: str) -> dict[str, Any]:
    """For the owner's rules: without what would only disguise it. Raises a ValueError if it is no URL."""
    try:
        url = _parsed(address)
        host = url.raw_host.decode().rstrip(".")
        return {"url": str(url.copy_with(host=host, userinfo=b"", fragment=None)), "host": host}
    except httpx.InvalidURL as error:
        raise ValueError(error) from None


async def guarded_request(
    method: str, address: str, route: Route, body: bytes = b"", content_type: str = "", name: str = ""
) -> Page:
    """For a URL that the model chose. It is checked again after each redirect. Errors call it `name`, if given."""
    async with _bounded(name := name or address[:200]):
        url = _parsed(address)
        for _ in range(_REDIRECTS + 1):
            headers = route.headers_for(url) | ({"content-type": content_type} if body else {})
            page = await _send(method, url, await route.addresses_of(url), headers, body)
            if page.status not in (301, 302, 303, 307, 308) or "location" not in page.headers:
                return page
            if not route.follows_redirects:
                return page
            asked, url = url, url.join(page.headers["location"])
            is_carried_out = page.status < 307 and method not in SAFE_METHODS
            leaves_base = route.base_url and not is_below(url, httpx.URL(route.base_url))
            loses_user = route.keeps_query and asked.query and url.params != asked.params
            if leaves_base or loses_user or not may_follow("GET" if is_carried_out else method, str(url)):
                return page  # The request itself was made, so its status must reach the model.
            if is_carried_out:
                return await _page_at(url, route) or page
    raise WebError(f"{name} redirects more than {_REDIRECTS} times.")


async def _page_at(url: httpx.URL, route: Route) -> Page | None:
    """Where a request that was carried out leads. That request has not failed, even if this page cannot be had."""
    with suppress(WebError):
        page = await guarded_request("GET", str(url), route)
        return page if page.status < 400 else None
    return None
