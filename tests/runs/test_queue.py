"""The runs of one conversation go one at a time, in arrival order."""

import asyncio
import threading

import pytest

from deepnode import InputError
from deepnode.spec.control import Control
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from tests.support.nodes import model_config, of_type, workflow
from tests.support.replies import Reply, call
from tests.support.servers import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


def approving(run, **more):
    return Control(decisions=[Decision(**{"approval_id": run.approvals[0].id, "decision": "approve", **more})])


@pytest.fixture(params=[True, False], ids=["memory on", "memory off"])
def document(request, provider):
    agent = {"conversation_memory": request.param, "require_approval": ["calculator"]}
    return workflow(model_config(provider), agent, ["calculator"])


@pytest.fixture
def queue_up(send):
    async def start(document, text):
        """Returns once the message is saved and waits for its turn."""
        events = []
        run = asyncio.create_task(send(document, text, Control(listener=events.append)))
        while not of_type(events, "notice") and not run.done():
            await asyncio.sleep(0.005)
        return run

    return start


async def test_messages_are_answered_in_arrival_order_while_other_users_go_ahead(send, queue_up, provider, document):
    release = threading.Event()
    provider.script(Reply("slow", hold=release))
    runs = [asyncio.create_task(send(document, "0"))]
    await asyncio.to_thread(provider.wait_for, 1)
    runs += [await queue_up(document, text) for text in "123"]
    assert (await send(document, "other", speaker=Speaker("other"))).status == "completed"
    release.set()
    await asyncio.gather(*runs)
    assert [request.turns[-1].text for request in provider.requests] == ["0", "other", "1", "2", "3"]


async def test_a_message_after_the_pause_stops_the_waiting_run(send, provider, document):
    provider.script(call("calculator", expression="1"))
    waiting = await send(document)
    assert (await send(document, "never mind")).status == "completed"
    late = await send.runs.resume(waiting.run_id, approving(waiting))
    assert (late.status, late.approvals, late.usage.llm_calls, late.usage.tool_invocations) == ("stopped", [], 1, 0)
    assert "a newer message arrived" in late.output


async def test_a_message_queued_before_the_pause_waits_behind_it(send, queue_up, provider, document):
    release = threading.Event()
    provider.script(Reply(calls=call("calculator", expression="1").calls, hold=release))
    first = asyncio.create_task(send(document))
    await asyncio.to_thread(provider.wait_for, 1)
    second = await queue_up(document, "second")
    release.set()
    waiting = await first
    await asyncio.sleep(0.4)
    assert not second.done()
    assert (await send.runs.resume(waiting.run_id, approving(waiting))).status == "completed"
    assert (await second).status == "completed"


async def test_a_wrong_decision_leaves_the_run_waiting(send, provider, document):
    provider.script(call("calculator", expression="1"))
    waiting = await send(document)
    for wrong in ({"approval_id": "nope"}, {"decision": "edit", "args": {}}):
        with pytest.raises(InputError):
            await send.runs.resume(waiting.run_id, approving(waiting, **wrong))
        assert await send.runs.get(waiting.run_id) == waiting
    assert (await send.runs.resume(waiting.run_id, approving(waiting))).status == "completed"


async def test_the_hundred_and_first_queued_message_is_refused(send, provider):
    document, release = workflow(model_config(provider)), threading.Event()
    provider.script(Reply("slow", hold=release))
    first = asyncio.create_task(send(document))
    await asyncio.to_thread(provider.wait_for, 1)
    events = []
    control = Control(listener=events.append)
    queued = [asyncio.create_task(send(document, "queued", control)) for _ in range(100)]
    while len(events) < 100:
        await asyncio.sleep(0.01)
    with pytest.raises(InputError, match="100 messages queued, which is the limit"):
        await send(document)
    control.stop.set()
    assert {run.status for run in await asyncio.gather(*queued)} == {"stopped"}
    release.set()
    assert ((await first).status, len(provider.requests)) == ("completed", 1)
