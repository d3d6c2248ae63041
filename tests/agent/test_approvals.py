"""A gated call runs only as a person decided."""

import asyncio
import threading

import pytest

from deepnode import InputError
from tests.support.nodes import decide, helper, make_tool, of_type, say, stream
from tests.support.replies import Reply, call, calls, task


@pytest.fixture
def ran():
    return []


@pytest.fixture(params=[True, False], ids=["memory on", "memory off"])
def gated(request, build, ran):
    def make(**config):
        tools = [make_tool("refund", "refunded", ran), make_tool(ran=ran)]
        return build(tools, **{"require_approval": ["refund"], "conversation_memory": request.param, **config})

    return make


def test_a_gated_call_waits_and_runs_once_when_approved(gated, provider, ran):
    provider.script(calls(call("refund", query="order 1"), call("lookup", query="free")), "Refunded.")
    waiting = gated()(say())
    (approval,) = waiting["_approvals"]
    assert approval == {
        "id": approval["id"],
        "kind": "approval",
        "node": "agent",
        "agent": "agent",
        "tool": "refund",
        "args": {"query": "order 1"},
        "approver": "user",
        "expires_at": None,
        "reason": {"code": "listed", "text": "This tool always asks first."},
        "choices": [],
        "tool_node": "",
        "wired_tool": "refund",
        "fixed": [],
    }
    assert (waiting["_status"], waiting["output"], ran) == ("waiting", "Waiting for approval of refund.", ["free"])
    done = gated().resume(say(), decide(waiting))
    assert (done["output"], ran, provider.last.results) == ("Refunded.", ["free", "order 1"], ["refunded", "found it"])
    assert [message.type for message in done["_messages"]] == ["ai", "tool", "tool", "ai"]
    with pytest.raises(InputError, match="has ended"):
        gated().resume(say(), decide(waiting))


def test_without_the_setting_nothing_waits(gated, provider, ran):
    provider.script(call("refund", query="x"))
    assert (gated(require_approval=[])(say())["_status"], ran) == ("completed", ["x"])


def test_an_edit_runs_the_persons_arguments_and_tells_the_model(gated, provider, ran):
    provider.script(call("refund", query="all"))
    gated().resume(say(), decide(gated()(say()), "edit", args={"query": "half"}))
    assert ran == ["half"]
    assert provider.last.results == ['The user changed the arguments to {"query": "half"}. Result:\nrefunded']


def test_a_rejected_call_is_not_asked_again_in_that_turn(gated, provider, ran):
    provider.script(call("refund", query="x"), call("refund", query="x"), "Sorry.", call("refund", query="x"))
    node = gated()
    done = node.resume(say(), decide(node(say()), "reject", reason="Too much."))
    assert (done["output"], done["usage"]["tool_invocations"], ran) == ("Sorry.", 0, [])
    assert "Too much." in provider.last.results[0]
    assert "already rejected" in provider.last.results[1]
    assert node(say())["_status"] == "waiting"


async def test_gated_calls_in_parallel_subagents_reach_the_person_one_by_one(gated, provider, ran):
    node = gated(subagents=[helper("left"), helper("right")])
    provider.script(calls(task("left"), task("right")))
    for name in ("left", "right"):
        provider.script(call("refund", query=name), to=f"the {name}")
    events, waiting = await stream(node, say())
    assert [(a["agent"], a["args"]["query"]) for a in waiting["_approvals"]] == [("left", "left"), ("right", "right")]
    assert {event.approval.id for event in of_type(events, "approval")} == {a["id"] for a in waiting["_approvals"]}
    _, still = await stream(node, say(), decide(waiting)[1:])
    assert (still["_approvals"], ran) == (waiting["_approvals"][:1], ["right"])
    assert (await node.aresume(say(), decide(still, "reject")))["_status"] == "completed"
    assert (ran, len(provider.requests)) == (["right"], 6)


@pytest.mark.parametrize("name", ["write_file", "task", "write_todos"])
def test_built_in_tools_can_be_gated(build, provider, name):
    steps = {
        "write_file": call("write_file", file_path="/a", content="x"),
        "task": task("a"),
        "write_todos": call("write_todos", todos=[]),
    }
    provider.script(steps[name])
    node = build(enable_filesystem=True, enable_todos=True, subagents=[helper("a")], require_approval=[name])
    waiting = node(say())
    assert (waiting["_approvals"][0]["tool"], waiting["usage"]["tool_invocations"]) == (name, 0)
    assert node.resume(say(), decide(waiting))["usage"]["tool_invocations"] == 1


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda waiting: [], "No decision"),
        (lambda waiting: decide(waiting, "aprove"), "Did you mean 'approve'"),
        (lambda waiting: decide(waiting, "edit"), "needs 'args'"),
        (lambda waiting: decide(waiting, "edit", args={"query": []}), "do not fit the tool"),
        (lambda waiting: decide(waiting)[0], "Pass a list"),
        (lambda waiting: [{"approval_id": "nope", "decision": "approve"}], "No call waits"),
        (lambda waiting: [*decide(waiting), {"approval_id": "nope", "decision": "approve"}], "no approval 'nope'"),
    ],
)
def test_a_wrong_decision_leaves_the_pause_intact(gated, provider, ran, wrong, message):
    provider.script(call("refund", query="x"))
    node = gated()
    waiting = node(say())
    with pytest.raises(InputError, match=message):
        node.resume(say(), wrong(waiting))
    assert ran == []
    assert node.resume(say(), decide(waiting))["_status"] == "completed"


def test_another_user_cannot_decide(gated, provider):
    provider.script(call("refund"))
    with pytest.raises(InputError, match="for this user"):
        gated().resume(say(user="other"), decide(gated()(say())))


async def test_two_decisions_at_once_run_the_tool_once(gated, provider, ran):
    provider.script(call("refund", query="x"))
    node = gated()
    decisions = decide(await node.ainvoke(say()))
    outcomes = await asyncio.gather(*(node.aresume(say(), decisions) for _ in range(2)), return_exceptions=True)
    assert (ran, sorted(type(outcome).__name__ for outcome in outcomes)) == (["x"], ["InputError", "dict"])


@pytest.mark.parametrize("execution_id", ["e1", None])
def test_a_waiting_execution_can_be_stopped(gated, provider, ran, execution_id):
    provider.script(call("refund"))
    node, state = gated(), say(execution_id=execution_id)
    node(state)
    assert (node.stop(state)["_status"], node.stop(state), ran) == ("stopped", None, [])


def test_a_decision_holds_when_the_gate_was_removed_meanwhile(gated, provider, ran):
    provider.script(call("refund", query="x"))
    gated(require_approval=[]).resume(say(), decide(gated()(say()), "reject"))
    assert ran == []


def test_a_new_message_stops_the_waiting_run_and_a_late_decision_is_told(build, provider, ran):
    node = build([make_tool("refund", ran=ran)], require_approval=["refund"], conversation_memory=True)
    provider.script(call("refund"))
    waiting = node(say("refund me"))
    assert node(say("never mind"))["_status"] == "completed"
    assert (provider.last.texts("user"), provider.last.results[0][:7]) == (["refund me", "never mind"], "Not run")
    late = node.resume(say(), decide(waiting))
    assert (late["_status"], late["usage"]["llm_calls"], ran) == ("stopped", 1, [])
    assert "a newer message arrived" in late["output"]


async def test_a_message_queued_before_the_pause_waits_behind_it(build, provider, ran):
    node = build([make_tool("refund", ran=ran)], require_approval=["refund"], conversation_memory=True)
    release = threading.Event()
    provider.script(Reply(calls=call("refund", query="x").calls, hold=release))
    first = asyncio.create_task(node.ainvoke(say("first")))
    await asyncio.to_thread(provider.wait_for, 1)
    second = asyncio.create_task(node.ainvoke(say("second")))
    await asyncio.sleep(0.1)
    release.set()
    waiting = await first
    await asyncio.sleep(0.4)
    assert not second.done()
    await node.aresume(say(), decide(waiting))
    assert ((await second)["_status"], ran) == ("completed", ["x"])


def test_a_waiting_execution_is_not_rendered_or_started_again(gated, provider):
    provider.script(call("refund"))
    node, state = gated(input_template="{{ range(100000) | random }}"), say(execution_id="e1")
    assert (node(state)["_approvals"], len(provider.requests)) == (node(state)["_approvals"], 1)


def test_forgetting_a_conversation_forgets_its_waiting_turn(gated, provider):
    provider.script(call("refund"))
    node = gated()
    node(say("private"))
    node.forget(say())
    node(say("hi"))
    assert provider.last.texts("user") == ["hi"]
