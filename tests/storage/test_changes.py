"""A change wakes its watchers in every process, and none is lost."""

import asyncio

import pytest
from sqlalchemy import func, select, text

from deepnode import Storage
from deepnode.plumbing.concurrency import cancel
from deepnode.storage import announcements
from deepnode.storage.tables import announcements as table

on_both = pytest.mark.databases("sqlite", "postgres")


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@pytest.fixture
async def changes(storage):
    listening = asyncio.create_task(storage.database.listen(storage.call))
    await until(lambda: storage.database.changes.is_listening)
    yield storage.database.changes
    await cancel(listening)


@pytest.fixture
def other(home, storage):
    """It shares nothing with `storage` but the database, like another process."""
    opened = Storage(home)
    yield opened
    opened.close()


def announce(storage, *topics, fails=False):
    with storage.database.transaction():
        storage.database.announce(*topics)
        if fails:
            raise ValueError("rolled back")


@on_both
@pytest.mark.parametrize("writer", ["storage", "other"])
async def test_only_a_stored_change_wakes_and_only_its_own_watchers(request, changes, writer):
    writing = request.getfixturevalue(writer)
    with changes.watch("undone") as undone, changes.watch("stored") as stored, changes.watch("else") as unrelated:
        with pytest.raises(ValueError, match="rolled back"):
            announce(writing, "undone", fails=True)
        announce(writing, *map(str, range(1000)), "stored")
        assert await stored.changed()
        assert [each.has_heard for each in (undone, stored, unrelated)] == [False, True, False]
        assert not await unrelated.changed(0)


async def test_a_server_that_falls_far_behind_wakes_everyone(storage, changes, other, monkeypatch):
    monkeypatch.setattr(announcements, "_KEPT", 3)
    with changes.watch("first") as watch:
        for topic in ("first", *map(str, range(11))):
            announce(other, topic)
        assert await watch.changed()
    assert tuple(storage.database.first(select(func.count()).select_from(table))) == (3,)


async def test_a_server_stores_no_announcement_of_its_own(storage, changes):
    announce(storage, "own")
    assert storage.database.rows(select(table)) == []


@pytest.mark.databases("postgres")
async def test_a_change_while_the_connection_is_lost_is_not_missed(changes, other):
    with changes.watch("missed") as watch:
        other.database.rows(
            text(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND query LIKE 'SET %LISTEN%'"
            )
        )
        assert await watch.changed()
        announce(other, "missed")
        await until(lambda: changes.is_listening)
        assert await watch.changed()


async def test_a_process_that_does_not_listen_looks_for_itself(storage):
    with storage.database.changes.watch("anything") as watch:
        assert await watch.changed()
        assert not watch.has_heard
