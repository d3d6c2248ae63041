import tracemalloc
from contextlib import contextmanager

import pytest
from sqlalchemy import func, select

from deepnode.spec.limits import MEGABYTE
from deepnode.storage.tables import content_pieces


@pytest.fixture
def within():
    """Fails if Python's allocations inside peak above so many megabytes."""

    @contextmanager
    def check(megabytes):
        tracemalloc.start()
        try:
            yield
            assert tracemalloc.get_traced_memory()[1] < megabytes * MEGABYTE
        finally:
            tracemalloc.stop()

    return check


@pytest.fixture
def stored_bytes(storage):
    return lambda column=content_pieces.c.piece: storage.database.first(select(func.sum(func.length(column))))[0] or 0
