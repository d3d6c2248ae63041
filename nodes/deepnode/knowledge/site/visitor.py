"""Asks a site for its pages, on the guarded path: only under the owner's URL, and only what robots.txt allows."""

import asyncio
import html
import mimetypes
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress

import httpx
from protego import Protego

from deepnode.catalog.web.requests import FETCH_BYTES, Page, Route, WebError, guarded_request, is_below
from deepnode.kit import decode_text

_AGENT = "deepnode"
_ROBOTS_BYTES = 500 * 1024
_LONGEST_DELAY = 60
_LONGEST_URL = 2000
_MOST_SITEMAPS = 50
_MOST_LISTED = 10_000
_LOCATION = re.compile(r"<loc>\s{0,99}(?:<!\[CDATA\[)?([^<\]\s]{1,2000})")
_NOT_TO_READ = re.compile(r"(image|audio|video|font)/|text/css|.*/(javascript|zip|x-tar|x-msdos-program)")


def is_trouble(page: Page) -> bool:
    """Whether the server is failing, which says nothing about the page."""
    return page.status >= 500 or page.status in (408, 429)


class Visitor:
    def __init__(self, url: str) -> None:
        start = httpx.URL(url)
        self.start = _spelt(start)
        # A URL that names a file, such as index.html, stands for its folder.
        is_file = re.search(r"\.(html?|php|aspx?)$", start.path)
        self._base = start.join(".") if is_file else start.copy_with(query=None, fragment=None)
        self._root = start.join("/")
        self._robots = Protego.parse("")

    async def read_robots(self) -> None:
        """Raises a WebError if its rules cannot be known."""
        page = await self._from_host(str(self._root.join("robots.txt")))
        if page.status in range(300, 400) and (elsewhere := page.headers.get("location")):
            # The owner has not named that host, so it has to be public.
            page = await guarded_request("GET", str(self._root.join(elsewhere)), Route([]))
        if is_trouble(page):
            raise WebError(f"{page.url} answered {page.status} {page.reason}.")
        if page.status < 300:
            self._robots = Protego.parse(decode_text(page.content[:_ROBOTS_BYTES], "utf-8") or "")

    def page_at(self, link: str) -> str:
        """The one spelling of a link that may be a page of this site. Empty for any other."""
        try:
            url = httpx.URL(link)
            is_asset = _NOT_TO_READ.match(mimetypes.guess_type(url.path)[0] or "")
            is_page = is_below(url, self._base) and not (is_asset or url.userinfo) and len(link) <= _LONGEST_URL
        except (httpx.InvalidURL, ValueError):
            return ""
        return _spelt(url) if is_page else ""

    def may_read(self, url: str) -> bool:
        return bool(self._robots.can_fetch(url, _AGENT))

    async def get(self, url: str, headers: Mapping[str, str]) -> Page:
        """A redirect comes back as it is, so that its target is judged like any link."""
        await asyncio.sleep(min(self._robots.crawl_delay(_AGENT) or 0, _LONGEST_DELAY))
        return await guarded_request("GET", url, Route([], str(self._base), headers, follows_redirects=False))

    async def listed_pages(self) -> list[str]:
        """Those in its sitemaps. A site need not have one, and links may lead to the same pages."""
        usual = (f"{str(folder).rstrip('/')}/sitemap.xml" for folder in (self._base, self._root))
        sitemaps, pages = list(dict.fromkeys([*self._robots.sitemaps, *usual])), dict[str, None]()
        for number, sitemap in enumerate(sitemaps):
            if number == _MOST_SITEMAPS or len(pages) >= _MOST_LISTED:
                break
            with suppress(WebError, ValueError, zlib.error):
                page = await self._from_host(sitemap) if self.may_read(sitemap) else None
                text = _unpacked(page.content) if page and page.status == 200 else ""
                found = [html.unescape(each) for each in _LOCATION.findall(text)]
                if "<sitemapindex" in text:
                    sitemaps += [each for each in found[:_MOST_SITEMAPS] if each not in sitemaps]
                else:
                    pages |= dict.fromkeys(filter(None, map(self.page_at, found)))
        return list(pages)

    async def _from_host(self, url: str) -> Page:
        return await guarded_request("GET", url, Route([], str(self._root)))


def _spelt(url: httpx.URL) -> str:
    kept = (each for each in url.query.split(b"&") if not each.startswith(b"utm_"))
    return str(
        url.copy_with(path=url.raw_path.partition(b"?")[0].decode(), query=b"&".join(kept) or None, fragment=None)
    )


def _unpacked(sitemap: bytes) -> str:
    import filetype

    if sitemap and filetype.guess_extension(sitemap) == "gz":
        sitemap = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(sitemap, FETCH_BYTES)
    return decode_text(sitemap, "utf-8") or ""
