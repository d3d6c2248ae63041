"""A server on SQLite hands a run to its worker in memory, and commits as seldom as is safe."""

import asyncio
import threading

import pytest

from deepnode.agent.execution import journal
from deepnode.conversations.service import Conversations
from deepnode.runs.dispatch.in_process import InProcessDispatcher
from deepnode.runs.events import writer
from deepnode.runs.intake import NewRun
from deepnode.spec.errors import LimitError
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.workflow.validation import validate
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call


@pytest.fixture
async def runs(storage):
    dispatcher = InProcessDispatcher(storage)
    async with dispatcher.running():
        yield dispatcher.runs


@pytest.fixture
def new_run(storage, provider):
    def make(text="hi", *, memory=True, **more):
        document = workflow(model_config(provider), {"conversation_memory": memory}, ["calculator"])
        return NewRun(validate(document), storage.home, Message(text), **more)

    return make


@pytest.fixture
def commits(monkeypatch):
    """The file of each. No timer adds one, however slow the machine is."""
    files, begin = [], Database._new_transaction
    monkeypatch.setattr(Database, "_new_transaction", lambda self: files.append(self.name) or begin(self))
    for module in (journal, writer):
        monkeypatch.setattr(module, "_BATCH_SECONDS", 600)
    return files


@pytest.mark.parametrize(
    ("memory", "ending"),
    [(True, ["deepnode.db", "checkpoints.db", "deepnode.db"]), (False, ["deepnode.db"] * 2)],
    ids=["memory on", "memory off"],
)
async def test_a_run_commits_its_message_each_call_and_its_ending(runs, new_run, provider, commits, memory, ending):
    """With memory, the last call's usage is committed before the conversation, which is in a file of its own."""
    provider.script(call("calculator", expression="6*7"))
    run = await runs.settled(await runs.submit(new_run(memory=memory)))
    assert (run.status, run.usage.llm_calls, run.usage.tool_invocations) == ("completed", 2, 1)
    assert [name.rpartition("/")[2] for name in commits] == ["deepnode.db"] * 4 + ending
    assert runs.storage.executions.known_as([run.run_id]) == []


async def test_the_attempt_is_counted_before_any_of_it_is_done(runs, new_run, provider):
    provider.script(Reply("ok", hold=(release := threading.Event())))
    record = runs.records.get(await runs.submit(new_run()))
    release.set()
    assert (record.status, record.attempts) == ("running", 1)


async def test_a_stop_between_the_commit_and_the_worker_is_honoured(runs, new_run, provider, monkeypatch):
    loop, accept, is_stopped = asyncio.get_running_loop(), runs.intake.accept, threading.Event()
    new, stop_here = new_run(), runs._executor.stop_monitor.stop

    def accept_and_wait_for_a_stop(*args, **more):
        accepted = accept(*args, **more)
        asyncio.run_coroutine_threadsafe(Conversations(runs).stop_all(new.conversation_id, "owner"), loop)
        assert is_stopped.wait(30)
        return accepted

    monkeypatch.setattr(runs.intake, "accept", accept_and_wait_for_a_stop)
    monkeypatch.setattr(runs._executor.stop_monitor, "stop", lambda *args: (stop_here(*args), is_stopped.set())[0])
    run = await runs.settled(await runs.submit(new))
    assert (run.status, provider.requests) == ("stopped", [])


async def test_a_refused_message_leaves_the_conversation_free(runs, new_run):
    def refuse(_run_id):
        raise LimitError("No.")

    with pytest.raises(LimitError):
        await runs.submit(new_run(alongside=refuse))
    assert (await runs.settled(await runs.submit(new_run()))).status == "completed"


async def test_messages_that_arrive_together_are_answered_one_at_a_time(runs, new_run, provider):
    run_ids = await asyncio.gather(*(runs.submit(new_run(text)) for text in "0123"))
    assert [(await runs.settled(run_id)).status for run_id in run_ids] == ["completed"] * 4
    assert [len(request.texts("user")) for request in provider.requests] == [1, 2, 3, 4]
