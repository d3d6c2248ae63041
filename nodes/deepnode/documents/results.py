"""Has a reader do a job on a file, and remembers the outcome, so that a file is parsed only once."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from cachetools import LRUCache, TTLCache

from deepnode.documents.errors import UnreadableError
from deepnode.plumbing.content import Content
from deepnode.plumbing.readers.jobs import CapError, JobError
from deepnode.plumbing.readers.pool import in_reader
from deepnode.plumbing.readers.process import Job, Result
from deepnode.spec.limits import MEGABYTE

# Each entry counts as a least size, which also bounds their number, and so the files that are open.
_in_memory: LRUCache[Hashable, Result] = LRUCache(16 * MEGABYTE, lambda result: max(result.data.size, 2048))
_on_disk: LRUCache[Hashable, Result] = LRUCache(256 * MEGABYTE, lambda result: max(result.data.size, 4 * MEGABYTE))
# Not for long, since a reader may also have been killed for a reason that passes.
_refusals: TTLCache[Hashable, str] = TTLCache(1000, ttl=600)
_using = threading.Lock()


class _TooHeavyError(UnreadableError):
    pass


class _Hashed(Content):
    """Its digest is of what was last read, as a file on disk may have changed since it was looked up."""

    def __init__(self, content: Content) -> None:
        self._content = content
        self._digest = content.digest
        self.size = content.size

    def pieces(self) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in self._content.pieces():
            digest.update(piece)
            yield piece
        self._digest = digest.hexdigest()


def parsed(job: Job, content: Content, *arguments: Any) -> Result:
    """Blocking. Raises an UnreadableError."""
    try:
        return in_reader(job, *arguments, content=content)
    except CapError as error:
        raise _TooHeavyError(f"{error}. Split it up, or save a smaller copy") from None
    except JobError as error:
        raise UnreadableError(str(error)) from None


def remembered(kind: Hashable, content: Content, parse: Callable[[Content], Result]) -> Result:
    """Blocking. `kind` tells apart the ways to parse the same bytes."""
    key = (kind, content.digest)
    with _using:
        known, refusal = _in_memory.get(key) or _on_disk.get(key), _refusals.get(key)
    if refusal:
        raise UnreadableError(refusal)
    if known:
        return known
    hashed = _Hashed(content)
    try:
        result = parse(hashed)
    except _TooHeavyError as error:
        with _using:
            _refusals[kind, hashed.digest] = str(error)
        raise
    with _using:
        (_on_disk if result.data.is_on_disk else _in_memory)[kind, hashed.digest] = result
    return result


def forget_all() -> None:
    """Nothing says whose file a result is from."""
    with _using:
        for cache in (_in_memory, _on_disk, _refusals):
            cache.clear()
