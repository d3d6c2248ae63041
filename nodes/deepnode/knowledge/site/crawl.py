"""One reading of a site. Each page is stored as it comes, so a reading that was killed goes on where it stopped."""

import hashlib
import re
from collections import deque
from collections.abc import Callable, Iterable
from urllib.parse import unquote, urljoin, urlsplit

from deepnode.catalog.web.page_text import Article, read_page
from deepnode.catalog.web.requests import Page, WebError
from deepnode.kit import clip, guess_note, well_formed
from deepnode.knowledge.site.stored import PageRecord, SiteState, StoredSite
from deepnode.knowledge.site.visitor import Visitor, is_trouble

MOST_PAGES = 2000
# Redirects, copies and broken links are no pages, and a site can have any number of them.
_MOST_REQUESTS = 3 * MOST_PAGES
_MOST_PROBLEMS = 200
_TROUBLES_IN_A_ROW = 20
_PAGES_TO_A_REPORT = 20
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class ErasedError(Exception):
    """The workflow was deleted or renamed meanwhile."""


class Crawl:
    """It blocks on the database and the readers, so it needs an event loop of its own."""

    def __init__(self, site: StoredSite, state: SiteState, index_pages: Callable[[], object]) -> None:
        """It keeps `state` up to date."""
        self._site, self._state, self._index_pages = site, state, index_pages
        self._visitor = Visitor(site.url)
        self._known = site.records()
        # A URL with a query is often another view of a page, so it waits until the others have been read.
        self._plain, self._with_query = deque[str](), deque[str]()
        self._queued: set[str] = set()
        self._linked: set[str] = set()
        self._kept: set[str] = set()
        self._texts: set[str] = set()
        self._missing: dict[str, str] = {}
        self._troubles = self._copies = 0

    async def run(self) -> None:
        """Raises a WebError if the site as a whole cannot be read. No page has been dropped then."""
        state, start = self._state, self._visitor.start
        await self._visitor.read_robots()
        # Known pages go first, so that at the limit the same ones stay.
        self._plain += dict.fromkeys([start, *self._known])
        self._queued.update(self._plain)
        self._follow([start, *await self._visitor.listed_pages()])
        while (queue := self._plain or self._with_query) and self._has_room():
            await self._visit(queue.popleft())
            state.done, state.waiting = state.done + 1, len(self._plain) + len(self._with_query)
            if state.done % _PAGES_TO_A_REPORT == 0:
                self._check_still_wanted()
                self._site.save_state(state)
                self._index_pages()
        self._check_still_wanted()
        # A page that is gone is a problem only while something leads to it.
        for url, cause in self._missing.items():
            if url in self._linked:
                self._note(url, cause)
        if not self._texts:
            raise WebError(state.problems.get(start, f"{start} has no page that may be read."))
        if len(self._texts) == 1 and self._copies > 1 and len(self._known) > 1:
            raise WebError(f"Every page under {start} shows the same text, such as a notice of maintenance.")
        state.is_cut_short = bool(queue)
        for url in self._known.keys() - self._kept:
            self._site.drop(url)

    def _has_room(self) -> bool:
        return len(self._kept) < MOST_PAGES and self._state.done < _MOST_REQUESTS

    def _check_still_wanted(self) -> None:
        if not self._site.state().round:
            raise ErasedError

    def _follow(self, links: Iterable[str]) -> None:
        for url in filter(None, map(self._visitor.page_at, links)):
            if len(self._queued) < 2 * _MOST_REQUESTS and url not in self._queued:
                self._queued.add(url)
                (self._with_query if "?" in url else self._plain).append(url)
            if url in self._queued:
                self._linked.add(url)

    def _note(self, url: str, cause: str) -> None:
        if len(self._state.problems) < _MOST_PROBLEMS:
            self._state.problems[url] = clip(cause, 2500)

    async def _visit(self, url: str) -> None:
        known = self._known.get(url)
        if not self._visitor.may_read(url):
            if "?" not in url or url == self._visitor.start:
                self._missing[url] = f"robots.txt does not allow reading {url}."
        elif known and known.round == self._state.round:
            self._keep(known)
        else:
            try:
                self._take(await self._reply(url, known), url, known)
            except WebError as error:
                self._note(url, str(error))
                if known and known.text_digest:
                    self._kept.add(url)
                    self._follow(known.links)
                if self._troubles == _TROUBLES_IN_A_ROW:
                    raise

    async def _reply(self, url: str, known: PageRecord | None) -> Page:
        self._troubles += 1
        page = await self._visitor.get(url, known.validators if known else {})
        if not is_trouble(page):
            self._troubles = 0
        return page

    def _take(self, page: Page, url: str, known: PageRecord | None) -> None:
        """A page that is not kept here is dropped at the end. Raises a WebError if its old text should stay."""
        answered, digest = f"{url} answered {page.status} {page.reason}.", hashlib.sha256(page.content).hexdigest()
        validators = {asked: value for name, asked in _VALIDATORS.items() if (value := page.headers.get(name))}
        validators = {name: value for name, value in validators.items() if value.isascii()}
        if _forbids(page.headers.get("x-robots-tag", ""), "noindex"):
            self._missing[url] = f"{url} asks not to be indexed."
        elif known and (page.status == 304 or (page.status == 200 and digest == known.reply_digest)):
            self._store(known.model_copy(update={"validators": validators or known.validators}))
        elif page.status in range(300, 400) and "location" in page.headers:
            self._redirected(url, page.headers["location"])
        elif page.status in (401, 404, 410):
            self._missing[url] = answered
        elif page.status != 200:
            raise WebError(answered)
        else:
            self._read(read_page(page), PageRecord(url=url, validators=validators, reply_digest=digest), known)

    def _redirected(self, url: str, location: str) -> None:
        try:
            target = urljoin(url, location)
        except ValueError:
            raise WebError(f"{url} redirects to what is not a URL.") from None
        if self._visitor.page_at(target) in ("", url):
            self._missing[url] = f"{url} redirects to {clip(target, 200)}, which is no other page under this URL."
        self._follow([target])

    def _read(self, article: Article, record: PageRecord, known: PageRecord | None) -> None:
        if not _forbids(article.robots, "nofollow"):
            record.links = list(dict.fromkeys(filter(None, map(self._visitor.page_at, article.links))))
        if _forbids(article.robots, "noindex"):
            self._missing[record.url] = f"{record.url} asks not to be indexed."
            self._follow(record.links)
            return
        name = unquote(urlsplit(record.url).path).strip("/").rpartition("/")[2]
        record.title = well_formed(clip(" ".join((article.title or name).split()), 200)) or record.url
        text = article.text if article.text.startswith("# ") else f"# {record.title}\n\n{article.text}"
        content = well_formed(text).encode()
        record.text_digest = hashlib.sha256(content).hexdigest()
        record.remark = article.guess and f"{record.url} may have wrong letters. {guess_note(article.guess)}"
        self._store(record, None if known and known.text_digest == record.text_digest else content)

    def _store(self, record: PageRecord, text: bytes | None = None) -> None:
        if record.text_digest in self._texts:
            self._copies += 1
            self._follow(record.links)
            return
        self._check_still_wanted()
        record.round = self._state.round
        self._site.save(record, text)
        self._keep(record)

    def _keep(self, record: PageRecord) -> None:
        self._kept.add(record.url)
        self._texts.add(record.text_digest)
        self._follow(record.links)
        if record.remark:
            self._note(record.url, record.remark)


def _forbids(rules: str, rule: str) -> bool:
    return bool({rule, "none"} & set(re.split(r"[\s,]+", rules.lower())))
