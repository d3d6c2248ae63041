"""Limits and stops end a turn in good order."""

import asyncio
import threading
import time

import pytest
from langchain_core.tools import tool

from tests.support.nodes import decide, helper, make_tool, say
from tests.support.replies import Reply, call, calls, task

PLAN = [{"content": "One", "status": "completed"}, {"content": "Two", "status": "pending"}]


@pytest.fixture
def slow():
    """A blocking tool that only the end of the test releases."""
    started, release = threading.Event(), threading.Event()
    made = make_tool("slow", lambda _: (started.set(), release.wait(60))[1])
    yield made, started
    release.set()


def test_at_the_call_limit_the_work_so_far_is_kept_and_the_next_turn_works(build, provider):
    node = build([make_tool()], max_model_calls=3, enable_todos=True, enable_filesystem=True, conversation_memory=True)
    provider.script(call("write_todos", todos=PLAN), call("write_file", file_path="/a.md", content="x"), call("lookup"))
    result = node(say())
    assert (result["_status"], len(provider.requests), result["usage"]["llm_calls"]) == ("stopped", 3, 3)
    assert result["output"] == (
        "Stopped because it reached the limit of 3 model calls (max_model_calls). "
        "Done so far: 3 model calls and 3 tool calls; 1 of 2 todos completed; wrote /a.md."
    )
    assert (result["todos"], result["files"]) == (PLAN, {"/a.md": b"x"})
    assert node(say())["output"] == "ok"


def test_an_answer_on_the_last_allowed_call_completes_and_says_that_the_limit_was_reached(build, provider):
    provider.script(call("lookup"))
    result = build([make_tool()], max_model_calls=2)(say())
    assert (result["_status"], result["_ending"], result["output"]) == ("completed", "limit", "ok")


def test_a_first_call_is_told_of_no_limit(build, provider):
    assert build([make_tool()], max_model_calls=1)(say())["_ending"] == "answered"
    assert provider.last.text == "hi"


def test_parallel_subagents_share_the_call_limit(build, provider):
    provider.script(calls(*[task("looper")] * 4), to="Lead.")
    provider.respond = lambda request: call("lookup")
    result = build([make_tool()], system_prompt="Lead.", max_model_calls=7, subagents=[helper("looper")])(say())
    assert (result["_status"], len(provider.requests), result["usage"]["llm_calls"]) == ("stopped", 7, 7)


def test_the_call_limit_holds_across_a_pause(build, provider):
    provider.respond = lambda request: call("lookup")
    node = build([make_tool()], max_model_calls=1, require_approval=["lookup"])
    assert node.resume(say(), decide(node(say())))["_status"] == "stopped"
    assert len(provider.requests) == 1


def test_no_call_starts_past_the_cost_limit(build, provider):
    provider.respond = lambda request: call("lookup")
    prices = {"gpt-4o-mini": {"input": 10_000, "output": 0}}
    result = build([make_tool()], max_cost_usd=2.5, options={"prices": prices})(say())
    assert (result["_status"], result["usage"]["cost_usd"], len(provider.requests)) == ("stopped", 3, 3)
    assert "cost limit of $2.50 (max_cost_usd)" in result["output"]


def test_a_cost_limit_stops_when_the_provider_reports_no_usage(build, provider):
    provider.script(Reply(calls=call("lookup").calls, usage=None))
    assert "cannot be kept" in build([make_tool()], max_cost_usd=5)(say())["output"]


def test_the_time_limit_cuts_a_model_call_off(build, provider):
    never = threading.Event()
    provider.script(Reply("late", hold=never))
    result = build(max_seconds=1.5)(say())
    never.set()
    assert (result["_status"], result["usage"]["interrupted_calls"], result["usage"]["llm_calls"]) == ("stopped", 1, 0)
    assert "time limit of 1.5 s (max_seconds)" in result["output"]


def test_waiting_for_a_person_takes_none_of_the_time(build, provider):
    provider.script(call("lookup"))
    node = build([make_tool()], max_seconds=4, require_approval=["lookup"])
    waiting = node(say())
    time.sleep(4.1)
    assert node.resume(say(), decide(waiting))["_status"] == "completed"


@pytest.mark.parametrize("how", ["stop", "cancel", "leave the stream"])
async def test_a_stop_during_a_slow_tool_pairs_every_call(build, provider, slow, how):
    slow_tool, started = slow
    node = build([slow_tool, make_tool()], conversation_memory=True)
    provider.script(call("lookup"), call("slow"))
    state = say(execution_id="e1")
    if how == "leave the stream":
        events = node.astream(state)
        async for event in events:
            if getattr(event, "tool", "") == "slow":
                break
        await events.aclose()
    else:
        turn = asyncio.create_task(node.ainvoke(state))
        await asyncio.to_thread(started.wait, 60)
        await (node.astop(state) if how == "stop" else asyncio.sleep(0, turn.cancel()))
        await asyncio.wait([turn])
        assert turn.cancelled() or turn.result()["output"].startswith("Stopped because you asked.")
    assert len(provider.requests) == 2
    if how != "stop":
        assert (await node.astop(state))["usage"]["llm_calls"] == 2
    await node.ainvoke(say("hi again"))
    assert provider.last.results[0] == "found it"
    assert provider.last.results[1].startswith("Outcome unknown")


async def test_a_stop_keeps_what_a_subagent_and_a_finished_sibling_did(build, provider, slow):
    node = build([slow[0], make_tool()], enable_filesystem=True, subagents=[helper("writer")])
    provider.script(calls(task("writer"), call("lookup")))
    provider.script(call("write_file", file_path="/a.md", content="x"), call("slow"), to="the writer")
    turn = asyncio.create_task(node.ainvoke(say()))
    await asyncio.to_thread(slow[1].wait, 60)
    await node.astop(say())
    result = await turn
    assert (result["files"], result["usage"]["llm_calls"]) == ({"/a.md": b"x"}, 3)
    assert result["_messages"][2].text == "found it"


async def test_a_tool_that_ignores_cancellation_cannot_hold_up_a_stop(build, provider):
    started, release = asyncio.Event(), asyncio.Event()

    @tool
    async def stubborn() -> str:
        """Goes on regardless."""
        started.set()
        while not release.is_set():
            try:
                await release.wait()
            except asyncio.CancelledError:
                continue
        return "late"

    provider.script(call("stubborn"))
    node = build([stubborn])
    turn = asyncio.create_task(node.ainvoke(say()))
    await started.wait()
    await node.astop(say())
    assert (await turn)["_status"] == "stopped"
    release.set()
    await asyncio.sleep(0.2)
    assert len(provider.requests) == 1


def test_model_calls_inside_a_tool_keep_to_the_limit(build, chat_model, provider):
    provider.script(call("lookup"))
    greedy = make_tool(result=lambda _: str([chat_model().invoke("more") for _ in range(8)]))
    result = build([greedy], max_model_calls=4)(say())
    assert (result["_ending"], len(provider.requests)) == ("limit", 4)
    assert provider.last.results[0].startswith("Stopped because it reached the limit of 4 model calls")


@pytest.mark.parametrize(("usage", "calls"), [((100, 10), 3), (None, 2)], ids=["reported", "estimated"])
def test_the_token_limit_needs_no_price_and_is_shared_with_subagents(build, chat_model, provider, usage, calls):
    provider.respond = lambda request: Reply("word " * 100, task("a").calls, usage=usage)
    result = build(model=chat_model(name="unpriced"), max_total_tokens=300, subagents=[helper("a")])(say())
    assert (result["_status"], result["usage"]["llm_calls"]) == ("stopped", calls)
    assert "limit of 300 tokens (max_total_tokens)" in result["output"]


def test_a_node_that_a_tool_calls_is_inside_its_callers_limits(build, provider):
    inner = build([make_tool()], node_id="inner", system_prompt="Dig.")

    async def ask_colleague() -> str:
        """Asks another node."""
        return (await inner.ainvoke(say()))["output"]

    provider.script(call("ask_colleague"))
    provider.script(*(call("lookup", query=str(number)) for number in range(9)), to="Dig.")
    result = build([ask_colleague], max_model_calls=5)(say())
    assert (result["_ending"], result["usage"]["llm_calls"], len(provider.requests)) == ("limit", 5, 5)
