"""Questions, the owner's approvals and steering, in the Python API."""

import asyncio
import threading

import pytest

from deepnode import InputError
from tests.support.nodes import decide, helper, make_tool, of_type, say, stream
from tests.support.replies import Reply, call, calls, task

ASK = call("ask_user", question="Which day?", options=["Monday", "Friday", "Monday"])


async def test_a_subagents_question_is_answered_once_and_by_another_process(build, provider):
    settings = {"enable_questions": True, "subagents": [helper("planner")]}
    provider.script(task("planner"))
    provider.script(ASK, "Booked.", to="the planner")
    events, waiting = await stream(build(**settings), say())
    (asked,) = waiting["_questions"]
    assert (waiting["_status"], waiting["output"], waiting["_approvals"]) == ("waiting", "Which day?", [])
    assert (asked["agent"], asked["options"]) == ("planner", ["Monday", "Friday"])
    assert of_type(events, "question")[0].question.id == asked["id"]
    with pytest.raises(InputError):
        await build(**settings).aresume(say(), [{"approval_id": asked["id"], "decision": "approve"}])
    answer = {"approval_id": asked["id"], "decision": "answer", "text": "Friday"}
    events, done = await stream(build(**settings), say(), [answer])
    assert (done["output"], provider.sent_to("the planner")[-1].results) == ("ok", ["The user answered: Friday"])
    assert [(each.question.question, each.decision.text) for each in of_type(events, "decision")] == [
        ("Which day?", "Friday")
    ]


def test_the_next_message_answers_with_its_attachment(build, provider):
    node = build(enable_questions=True, conversation_memory=True)
    provider.script(ASK, call("read_file", file_path="/uploads/days.txt"))
    waiting = node(say())
    done = node(say("See this.", files={"days.txt": b"Friday"}))
    assert (done["_execution_id"], done["usage"]["llm_calls"]) == (waiting["_execution_id"], 3)
    assert provider.last.results == [
        "The user answered: See this.\n\nAttached files:\n- /uploads/days.txt (6 bytes)",
        "Friday",
    ]


def test_messages_wait_behind_the_owners_approval_and_then_arrive_in_order(build, provider):
    ran = []
    node = build([make_tool(ran=ran)], require_approval=["lookup"], approver="owner", conversation_memory=True)
    provider.script(call("lookup", query="a"))
    waiting = node(say("first"))
    assert [node(say(text))["_approvals"] for text in ("second", "third")] == [waiting["_approvals"]] * 2
    assert (len(provider.requests), ran) == (1, [])
    node.resume(say(), decide(waiting))
    node(say("fourth"))
    assert (provider.last.texts("user"), ran) == (["first", "second", "third", "fourth"], ["a"])


async def test_a_call_that_nobody_decided_in_time_is_rejected(build, provider):
    ran, state = [], say(execution_id="1")
    node = build([make_tool(ran=ran)], require_approval=["lookup"], approval_timeout_hours=1e-12)
    provider.script(call("lookup"))
    events, result = await stream(node, state)
    assert (result["output"], ran, of_type(events, "decision")[0].decision.by) == ("ok", [], "the time limit")
    assert "did not decide in time" in provider.last.results[0]


@pytest.mark.parametrize("has_next_call", [True, False])
async def test_a_message_steers_the_turn_or_comes_too_late_and_is_the_next(build, provider, has_next_call):
    node, gate = build([make_tool()], while_busy="steer", conversation_memory=True), threading.Event()
    provider.script(Reply("One.", calls(call("lookup")).calls if has_next_call else [], hold=gate), "Two.")
    first = asyncio.create_task(node.ainvoke(say("first")))
    await asyncio.to_thread(provider.wait_for, 1)
    second = asyncio.create_task(node.ainvoke(say("second")))
    await asyncio.sleep(0)
    gate.set()
    results = [(each["output"], each["usage"]["llm_calls"]) for each in await asyncio.gather(first, second)]
    assert results == ([("Two.", 2), ("Two.", 0)] if has_next_call else [("One.", 1), ("Two.", 1)])
    await node.ainvoke(say("third"))
    assert provider.last.texts("user") == ["first", "second", "third"]
