"""Under any mix of stops, rejections, failures and summaries, each tool call keeps its result."""

import asyncio
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool

from deepnode.agent.messages.history import paired
from tests.support.nodes import decide, helper, make_tool, say
from tests.support.replies import Call, Reply, call, calls, failure, task

STEPS = {
    "lookup": call("lookup"),
    "gated": call("gated"),
    "stop": call("stop_now"),
    "broken": Reply(calls=[Call("lookup", "{oops")]),
    "delegate": task("intern"),
}
TURNS = st.lists(
    st.tuples(
        st.lists(st.lists(st.sampled_from(sorted(STEPS)), min_size=1, max_size=3), max_size=3),
        st.sampled_from(["approve", "reject", "ignore"]),
        st.booleans(),
    ),
    min_size=2,
    max_size=5,
)
users = itertools.count()


def assert_paired(messages):
    unanswered = []
    for message in messages:
        if isinstance(message, ToolMessage):
            unanswered.remove(message.tool_call_id)
        else:
            assert unanswered == []
            unanswered = [each["id"] for each in getattr(message, "tool_calls", ())]
    assert unanswered == []


@settings(max_examples=20)
@given(turns=TURNS)
async def test_calls_stay_paired_in_every_request_and_in_memory(build, provider, turns):
    user, script = next(users), []

    @tool
    async def stop_now() -> str:
        """Stands for the user pressing Stop while a tool runs."""
        asyncio.get_running_loop().create_task(node.astop(say(user=user)))
        await asyncio.Event().wait()

    def respond(request):
        if "the intern" in request.system:
            return "Reported." if request.results else call("gated", query="inner")
        return script.pop(0) if script else "Done."

    provider.respond = respond
    node = build(
        [make_tool(result="word " * 120), make_tool("gated"), stop_now],
        conversation_memory=True,
        require_approval=["gated"],
        subagents=[helper("intern")],
        context_window=1000,
        max_model_calls=8,
    )
    for steps, decision, fails in turns:
        script[:] = [calls(*(STEPS[name] for name in step)) for step in steps] + [failure(401)] * fails
        result = await node.ainvoke(say("go " * 100, user=user))
        while result["_status"] == "waiting" and decision != "ignore":
            result = await node.aresume(say(user=user), decide(result, decision))
        assert result["_status"] != "failed" or "401" in result["_error"]
    script.clear()
    last = await node.ainvoke(say(user=user))
    assert (last["output"], provider.refusals) == ("Done.", [])
    assert_paired(last["messages"])


IDS = st.sampled_from("abc")
MESSAGES = st.one_of(
    st.just(HumanMessage("hi")),
    IDS.map(lambda call_id: ToolMessage("result", tool_call_id=call_id)),
    st.lists(IDS, unique=True).map(
        lambda ids: AIMessage("", tool_calls=[{"name": "t", "args": {}, "id": i} for i in ids])
    ),
)


@given(st.lists(MESSAGES))
def test_any_history_from_a_host_is_repaired(messages):
    repaired = paired(messages)
    assert_paired(repaired)
    assert paired(repaired) == repaired
    assert [m for m in repaired if m.type != "tool"] == [m for m in messages if m.type != "tool"]
