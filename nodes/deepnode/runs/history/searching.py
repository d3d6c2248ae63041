"""Finds the runs that have some words in them, or parts of words. Blocking."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Select, and_, or_, select, true

from deepnode.runs.history.search_index import SEGMENT, SearchIndex
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs

_AFTER_ALL = 2**31 - 1
_SEARCHED = (runs.c.text, runs.c.output, runs.c.user_id)
# With more candidates than this in a segment, it is quicker to read its runs in turn.
_FEW = 200


def mentions(search: str, columns: Sequence[Column[str]] = _SEARCHED) -> ColumnElement[bool]:
    def has(word: str) -> ColumnElement[bool]:
        # Neither database is sure to fold the case of letters beyond ASCII, so their usual spellings are tried.
        spellings = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
        return or_(*(column.icontains(each, autoescape=True) for column in columns for each in spellings))

    return and_(true(), *map(has, search.split()))


def _positions(segment: int, candidates: int) -> Iterator[int]:
    while candidates:
        place = candidates.bit_length() - 1
        candidates ^= 1 << place
        yield segment * SEGMENT + place


def _places_to_look(
    database: Database, search: str, among: ColumnElement[bool], below: int
) -> Iterator[ColumnElement[bool]]:
    """The newest first. The index is read only if the newest runs do not fill the page."""
    oldest_of_stretch = select(runs.c.position).where(among).order_by(runs.c.position.desc()).offset(SEGMENT).limit(1)
    candidates = None
    while oldest := database.first(oldest_of_stretch.where(runs.c.position < below)):
        yield runs.c.position.between(oldest.position, below - 1)
        below, positions = oldest.position, list[int]()
        if candidates is None:
            candidates = SearchIndex(database).candidates(search.split())
        while (segment := (below - 1) // SEGMENT) in candidates and candidates[segment].bit_count() <= _FEW:
            positions += (each for each in _positions(segment, candidates[segment]) if each < below)
            below = segment * SEGMENT
            if len(positions) >= _FEW:
                yield runs.c.position.in_(positions)
                positions = []
        if positions:
            yield runs.c.position.in_(positions)
    yield runs.c.position < below


def newest_matches(
    database: Database,
    query: Select[Any],
    search: str,
    among: ColumnElement[bool],
    count: int = _AFTER_ALL,
    *,
    below: int | None = None,
    columns: Sequence[Column[str]] = _SEARCHED,
) -> Iterator[Any]:
    """Up to `count` rows of `query`, for the runs before the position `below`. An index has to serve `among`."""
    below = below or _AFTER_ALL
    matching = query.where(among, mentions(search, columns)).order_by(runs.c.position.desc())
    for place in _places_to_look(database, search, among, below) if search.split() else [runs.c.position < below]:
        rows = database.rows(matching.where(place).limit(count))
        yield from rows
        if not (count := count - len(rows)):
            return
