"""What has to behave alike on both databases."""

import asyncio
import math
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.base import empty_checkpoint

from deepnode import StorageError
from deepnode.spec.identity import Speaker
from deepnode.storage.files import TableFiles
from tests.support.nodes import model_config, workflow
from tests.support.servers import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


@given(st.text(st.sampled_from("\x00\x01012aé%\\"), max_size=8))
@settings(max_examples=60)
def test_any_text_comes_back_as_it_went_in(storage, text):
    storage.executions.note(text, "kind", text, {"text": text, "number": math.inf})
    assert storage.executions.entries(text) == [("kind", text, {"text": text, "number": math.inf})]


async def test_a_nul_in_a_message_an_id_or_an_answer_is_kept(send, provider):
    document, speaker = workflow(model_config(provider), {"conversation_memory": True}), Speaker("a\x00b")
    provider.script("x\x00y")
    run = await send(document, "1\x002", speaker=speaker)
    assert (run.user, run.text, run.output) == ("a\x00b", "1\x002", "x\x00y")
    await send(document, speaker=speaker)
    assert [turn.text for turn in provider.last.turns] == ["1\x002", "x\x00y", "hi"]


def test_a_folder_holds_its_own_files_alone(storage):
    files = TableFiles(storage.database, "o")
    for path in ("/a/b", "/a/É", "/a-b", "/A/b", "/a0", "/ab"):
        files.write(path, path.encode())
    assert [entry.path for entry in files.walk("/a")] == ["/a/b", "/a/É"]
    assert files.delete("/a") is True
    assert len(list(files.walk("/"))) == 4
    assert files.find("/A/b").read() == b"/A/b"


def test_a_transaction_takes_checkpoints_back_with_it(storage):
    with pytest.raises(KeyError), storage.database.transaction():
        storage.executions.note("run", "kind", "key", 1)
        place = {"configurable": {"thread_id": "run", "checkpoint_ns": ""}}
        storage.backend.saver.put(place, empty_checkpoint(), {}, {})
        raise KeyError
    assert storage.executions.entries("run") == []
    assert storage.backend.saver.get_tuple(place) is None


async def test_a_batch_keeps_its_order_through_a_failure_and_needs_no_one_to_store_it(storage):
    batch, stored, failures = storage.batch(0.001), [], [StorageError("full")]

    def unsteady():
        if failures:
            raise failures.pop()
        stored.append("first")

    with pytest.raises(StorageError):
        await batch.store(unsteady)
    batch.add(lambda: stored.append("second"))
    while len(stored) < 2:
        await asyncio.sleep(0.005)
    await batch.close()
    await batch.store(lambda: stored.append("too late"))
    assert stored == ["first", "second"]


async def test_work_under_one_lock_keeps_its_order_and_holds_up_nobody_else(storage):
    order, release = [], threading.Event()
    with await storage.lock("one"):
        held_up = [
            asyncio.create_task(storage.call(work))
            for work in (lambda: release.wait() and order.append("first"), lambda: order.append("second"))
        ]
        await asyncio.sleep(0)
    with await storage.lock("another"):
        await storage.call(order.append, "other")
    assert await storage.call(storage.locks.is_held, "one")
    release.set()
    await asyncio.gather(*held_up)
    assert order == ["other", "first", "second"]
    assert await storage.try_lock("one")


async def test_a_lock_is_kept_until_the_slow_work_of_a_cancelled_holder_has_ended(storage):
    began, release = threading.Event(), threading.Event()

    async def hold():
        with await storage.lock("one"):
            await storage.call_slow(lambda: began.set() or release.wait())

    holder = asyncio.create_task(hold())
    await asyncio.to_thread(began.wait)
    holder.cancel()
    await asyncio.sleep(0)
    assert await storage.call(storage.locks.is_held, "one")
    release.set()
    await asyncio.wait([holder])
    assert holder.cancelled() is True
    assert await storage.try_lock("one")
