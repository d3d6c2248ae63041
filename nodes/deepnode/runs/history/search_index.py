"""Rules out the runs that cannot have a word in them. Blocking.

Each short piece of a run's words sets one bit in the run's signature. A segment is 1,000 positions, and a slice holds
one bit of each of its signatures. So a search reads a few slices, and gets the runs that have all of a word's bits.
Slices are stored eight to a band. A segment that has no bands is simply searched run by run.
"""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select

from deepnode.runs.record import UNFINISHED
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.tables import search_bands

SEGMENT = 1000
_SLICE_BYTES = SEGMENT // 8
_BITS = 2048
_BAND = 8
_ANY_WORD = (1 << _BITS) - 1
_MOST_SLICES_READ = 8
# A text of this length has set nearly every bit.
_LONGEST_TEXT = 10_000
# From here on come the scripts in which one or two characters are a word.
_FIRST_WIDE_CHARACTER = "\u2e80"
# On PostgreSQL, a run can be committed after one with a later position, but not this much later.
_SETTLING_SECONDS = 300
_TEXTS = (runs.c.text, runs.c.output)
_TURN = "search-index"


def folded(text: str) -> str:
    """The same for all the ways to capitalise it."""
    return text.lower().upper().casefold()


def _pieces(word: str) -> Iterator[str]:
    """Those of a part of a word are all among those of the whole word. The longest come first."""
    has_wide = max(word) >= _FIRST_WIDE_CHARACTER
    for size in (4, 3, 2, 1) if has_wide else (4, 3):
        for start in range(len(word) - size + 1):
            piece = word[start : start + size]
            if not has_wide or (max(piece) >= _FIRST_WIDE_CHARACTER) == (size <= 2):
                yield piece


def _bits_of(word: str) -> list[int]:
    return [zlib.crc32(piece.encode(errors="replace")) % _BITS for piece in _pieces(word)]


def _signatures(rows: Sequence[Any]) -> Iterator[int]:
    @cache
    def signature_of(word: str) -> int:
        return sum(1 << bit for bit in set(_bits_of(word)))

    for row in rows:
        text = f"{row.text} {row.output} {row.user_id}"
        if row.status in UNFINISHED or len(text) > _LONGEST_TEXT:
            yield _ANY_WORD
            continue
        signature = 0
        for word in folded(text).split():
            signature |= signature_of(word)
        yield signature


def _bands(rows: Sequence[Any]) -> Iterator[bytes]:
    signatures = dict(zip((row.position % SEGMENT for row in rows), _signatures(rows), strict=True))
    digits = "".join(f"{signatures.get(place, 0):0{_BITS}b}" for place in reversed(range(SEGMENT)))
    slices = [int(digits[_BITS - 1 - bit :: _BITS], 2).to_bytes(_SLICE_BYTES) for bit in range(_BITS)]
    return (b"".join(slices[start : start + _BAND]) for start in range(0, _BITS, _BAND))


def _in(segment: int) -> ColumnElement[bool]:
    return runs.c.position.between(segment * SEGMENT, (segment + 1) * SEGMENT - 1)


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def candidates(self, words: Iterable[str]) -> dict[int, int]:
        """For each segment that it knows: a number with a bit for each run that may have all the words."""
        # The words take turns, so that each has its say however many there are.
        ranked = sorted((rank, bit) for word in words for rank, bit in enumerate(_bits_of(folded(word))))
        starts: dict[int, list[int]] = {}
        for bit in list(dict.fromkeys(bit for _, bit in ranked))[:_MOST_SLICES_READ]:
            starts.setdefault(bit // _BAND, []).append(bit % _BAND * _SLICE_BYTES)
        found: dict[int, int] = {}
        for band, segment, bits in self._database.rows(select(search_bands).where(search_bands.c.band.in_(starts))):
            for start in starts[band]:
                found[segment] = found.get(segment, -1) & int.from_bytes(bits[start : start + _SLICE_BYTES])
        return found

    def missing_segments(self) -> list[int]:
        """Those that get no more runs, and have no bands. The latest first."""
        settled = select(runs.c.position).where(runs.c.created_at < time.time() - _SETTLING_SECONDS)
        if (last := self._database.first(settled.order_by(runs.c.position.desc()).limit(1))) is None:
            return []
        (first,) = self._database.first(select(func.coalesce(func.min(runs.c.position), last.position)))
        known = {row.segment for row in self._database.rows(select(search_bands.c.segment).filter_by(band=0))}
        return [each for each in reversed(range(first // SEGMENT, last.position // SEGMENT)) if each not in known]

    def add(self, segment: int) -> None:
        database = self._database
        texts = (func.substr(each, 1, _LONGEST_TEXT, type_=each.type).label(each.name) for each in _TEXTS)
        rows = database.rows(select(runs.c.position, runs.c.status, runs.c.user_id, *texts).where(_in(segment)))
        if not rows:
            return
        bands = [{"band": band, "segment": segment, "bits": bits} for band, bits in enumerate(_bands(rows))]
        with database.transaction() as connection:
            database.take_turns(_TURN)
            # A run that has been erased meanwhile must leave no signature.
            if database.first(select(func.count()).where(_in(segment)))[0] == len(rows):
                database.change(delete(search_bands).filter_by(segment=segment))
                connection.execute(insert(search_bands), bands)

    def drop(self, positions: Iterable[int]) -> None:
        """Inside the transaction that deletes the runs at these positions."""
        self._database.take_turns(_TURN)
        segments = {position // SEGMENT for position in positions}
        self._database.change(delete(search_bands).where(search_bands.c.segment.in_(segments)))
