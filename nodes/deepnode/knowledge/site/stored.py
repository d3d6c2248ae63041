"""What is kept of a site, in the database that all servers share: its pages as Markdown, and how reading them went."""

import hashlib
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from deepnode import BuildContext, NodeFiles

T = TypeVar("T", bound=BaseModel)

_FOLDER, _STATE = "/site", "/state"
_NAME_CHARACTERS = 60
_UNUSED_SECONDS = 7 * 24 * 3600


class PageRecord(BaseModel):
    url: str
    title: str = ""
    links: list[str] = []
    validators: dict[str, str] = {}
    """The headers that ask for the page only if it has changed."""
    reply_digest: str = ""
    text_digest: str = ""
    remark: str = ""
    round: float = 0
    """When the reading began in which it was last found."""


class SiteState(BaseModel):
    round: float = 0
    """When the latest reading began."""
    ended_at: float = 0
    read_at: float = 0
    """When the last reading ended that did not fail."""
    done: int = 0
    waiting: int = 0
    failure: str = ""
    is_cut_short: bool = False
    problems: dict[str, str] = {}

    @property
    def is_unfinished(self) -> bool:
        return self.ended_at < self.round


class _Lease(BaseModel):
    url: str
    until: float


def path_of(url: str) -> str:
    """Its words are searched. The digest keeps apart URLs that have the same words."""
    parts = urlsplit(url)
    words = re.findall(r"\w+", re.sub(r"\.(html?|php|aspx?)$", "", unquote(parts.path)))
    name = "-".join(words)[-_NAME_CHARACTERS:].lstrip("-") or "index"
    return f"{_FOLDER}/{name}-{hashlib.sha256(url.encode()).hexdigest()[:10]}.md"


class StoredSite:
    """Blocking. Each URL has its own, since a draft may name another site than the live version."""

    def __init__(self, url: str, refresh_hours: float, context: BuildContext) -> None:
        self.url, self.refresh_hours = url, refresh_hours
        self.pages, self._notes = (
            NodeFiles(replace(context, node_id=f"{context.node_id}/{kind}/{url}")) for kind in ("pages", "notes")
        )
        self.lock_file = self._notes.cache_path("reading")
        self._context = context

    def erase_unused_others(self) -> None:
        """At the start of a reading. Erases the node's other sites that have been due for a week.

        A search would have had them read again, so neither the draft nor the live version is using them.
        """
        leases, now = NodeFiles(replace(self._context, node_id=f"{self._context.node_id}/sites")), time.time()
        own = _Lease(url=self.url, until=now + self.refresh_hours * 3600 + _UNUSED_SECONDS)
        leases.write(path_of(self.url), own.model_dump_json().encode())
        for path in leases.sizes():
            if (lease := _note(leases, path, _Lease)) and lease.until < now:
                other = StoredSite(lease.url, 0, self._context)
                other._notes.delete(_STATE)  # First, so that it is read anew if this is cut short.
                other.pages.delete(_FOLDER)
                other._notes.delete(_FOLDER)
                leases.delete(path)

    def state(self) -> SiteState:
        return _note(self._notes, _STATE, SiteState) or SiteState()

    def save_state(self, state: SiteState) -> None:
        self._notes.write(_STATE, state.model_dump_json().encode())

    def record(self, path: str) -> PageRecord | None:
        return _note(self._notes, path, PageRecord) if path.startswith(f"{_FOLDER}/") else None

    def records(self) -> dict[str, PageRecord]:
        """By URL. One whose page a kill kept from being written says nothing but its URL."""
        digests = self.pages.stamps()
        found = ((path, self.record(path)) for path in sorted(self._notes.sizes(_FOLDER)))
        return {
            record.url: record if digests.get(path) == record.text_digest else PageRecord(url=record.url)
            for path, record in found
            if record
        }

    def save(self, record: PageRecord, text: bytes | None = None) -> None:
        """The record goes first, so that no page is ever without its URL."""
        self._notes.write(path_of(record.url), record.model_dump_json().encode())
        if text is not None:
            self.pages.write(path_of(record.url), text)

    def drop(self, url: str) -> None:
        self.pages.delete(path_of(url))
        self._notes.delete(path_of(url))


def _note(files: NodeFiles, path: str, kind: type[T]) -> T | None:
    missed = ""
    while (content := files.find(path)) and content.digest != missed:
        missed = content.digest
        with suppress(FileNotFoundError):  # It was replaced just after it was found.
            return kind.model_validate_json(content.read())
    return None
