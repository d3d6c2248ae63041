"""Each event is stored once, whatever else goes wrong."""

import json

import pytest

from deepnode import StorageError
from deepnode.spec.events import NodeStarted, Token
from deepnode.storage import database


async def stored(runs):
    return [json.loads(event) async for _, event in runs.events.follow("run")]


async def test_a_commit_that_only_seemed_to_fail_repeats_no_event(send, monkeypatch):
    class LosesTheAnswer:
        def __init__(self, driver):
            self.execute, self.rollback, self._commit = driver.execute, driver.rollback, driver.commit

        def commit(self):
            self._commit()
            raise StorageError("The connection was lost.")

    writer, real = send.runs.events.writer("run", ""), database.driver_of
    for text in ("Hel", "lo"):
        writer.add(Token(text=text))
        with monkeypatch.context() as patched, pytest.raises(StorageError):
            patched.setattr(database, "driver_of", lambda connection: LosesTheAnswer(real(connection)))
            await writer.batch.store()
    writer.add(Token(text="!"))
    await writer.batch.close()
    assert [event["text"] for event in await stored(send.runs)] == ["Hel", "lo", "!"]


async def test_text_that_is_not_unicode_costs_no_event(send):
    writer = send.runs.events.writer("run", "")
    for event in (NodeStarted(node="a"), Token(text="half \ud83d"), NodeStarted(node="b")):
        writer.add(event)
    await writer.batch.close()
    assert [event["type"] for event in await stored(send.runs)] == ["node_started", "token", "node_started"]
