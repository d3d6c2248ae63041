"""Reads a site in the background, when its pages are due and somebody has a use for them."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from deepnode.catalog.web.requests import WebError
from deepnode.knowledge.documents import Documents
from deepnode.knowledge.index import index_at
from deepnode.knowledge.site.crawl import Crawl, ErasedError
from deepnode.knowledge.site.stored import SiteState, StoredSite

logger = logging.getLogger("deepnode")

_RETRY_SECONDS = 15 * 60


class Reading(NamedTuple):
    done: Future[None]
    began: float
    """On the monotonic clock."""


_under_way: dict[Path, Reading] = {}
_starting = threading.Lock()


def _is_due(state: SiteState, hours: float) -> bool:
    wait = min(hours * 3600, _RETRY_SECONDS) if state.failure else hours * 3600
    return state.is_unfinished or time.time() >= state.ended_at + wait


def refresh(site: StoredSite, documents: Documents, *, at_once: bool = False) -> Reading | None:
    """Blocking, but it does not wait for the site. Returns the reading that this process has under way."""
    with _starting:
        if reading := _under_way.get(site.lock_file):
            return reading
        if not (at_once or _is_due(site.state(), site.refresh_hours)):
            return None
        site.lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(site.lock_file, thread_local=False)
        try:
            lock.acquire(blocking=False)
            state = _begun(site)
        except (Timeout, PermissionError):  # Another process is at it, or this is a test case, which changes nothing.
            lock.release()
            return None
        reading = _under_way[site.lock_file] = Reading(Future(), time.monotonic())
    reading.done.set_running_or_notify_cancel()

    def read() -> None:
        try:
            has_ended = _read(site, documents, state)
            # In one step, so that whoever sees that it has ended can start the next.
            with _starting:
                if has_ended and site.state().round:
                    site.save_state(state)
                finish()
        except Exception:
            logger.exception("Reading %s broke off. The next search goes on with it.", site.url)
            with _starting:
                finish()

    def finish() -> None:
        lock.release()
        _under_way.pop(site.lock_file).done.set_result(None)

    threading.Thread(target=read, name="deepnode-site", daemon=True).start()
    return reading


def _begun(site: StoredSite) -> SiteState:
    site.erase_unused_others()
    last = site.state()
    began = last.round if last.is_unfinished else max(time.time(), last.ended_at + 0.001)
    site.save_state(state := SiteState(round=began, ended_at=last.ended_at, read_at=last.read_at))
    return state


def _read(site: StoredSite, documents: Documents, state: SiteState) -> bool:
    """Whether it came to an end that is to be stored."""

    def index_pages() -> None:
        """As they come, so that a search finds little left to do. It is also the one to report a fault here."""
        index_at(documents.index_file).start_update(documents).exception()

    try:
        asyncio.run(Crawl(site, state, index_pages).run())
        index_pages()
        state.read_at = time.time()
    except ErasedError:
        return False
    except WebError as error:
        state.failure = str(error)
    except Exception as error:
        if not threading.main_thread().is_alive():
            return False  # The program is ending, and starts no more threads or readers.
        logger.exception("Reading %s failed.", site.url)
        state.failure = f"Reading it failed with {type(error).__name__}. The log has the details."
    state.ended_at = max(time.time(), state.round)
    return True
