"""What becomes of storage work whose caller has gone."""

import asyncio
import threading

import pytest

from deepnode.storage.pool import Pool


@pytest.fixture
def pool():
    pool = Pool(2, lambda: None)
    yield pool
    pool.close()


async def test_cancelled_work_is_skipped_unless_it_has_begun(pool):
    done, has_begun, may_end = [], threading.Event(), threading.Event()

    def slow():
        has_begun.set()
        may_end.wait(30)
        done.append("begun")

    calls = [pool.call("queue", slow), pool.call("queue", lambda: done.append("waiting"))]
    assert has_begun.wait(30)
    for call in calls:
        call.cancel()
    may_end.set()
    assert await pool.call("queue", done.copy) == ["begun"]


def test_a_queue_goes_on_when_a_callers_loop_has_closed(pool):
    may_end = threading.Event()

    async def leave_work_behind():
        pool.call("queue", lambda: may_end.wait(30))

    asyncio.run(leave_work_behind())
    following = pool.submit("queue", lambda: "done")
    may_end.set()
    assert following.result(30) == "done"
