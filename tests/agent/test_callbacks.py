"""A program's own LangChain callbacks, as tracing services use them."""

from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.graph import START, MessagesState, StateGraph

from tests.support.nodes import decide, helper, make_tool, say
from tests.support.replies import call, task


def tokens(counter):
    return sum(each["total_tokens"] for each in counter.usage_metadata.values())


def below(run):
    return [each for child in run.child_runs for each in (child, *below(child))]


def test_given_callbacks_see_every_call_on_both_sides_of_a_pause(build, provider):
    provider.script(task("clerk"), "done")
    provider.script(call("lookup"), "found", to="the clerk")
    node = build([make_tool()], subagents=[helper("clerk")], require_approval=["lookup"])
    config = {"callbacks": [counter := UsageMetadataCallbackHandler()]}
    waiting = node(say(), config)
    *_, last = node.stream(say(), decide(waiting), config)
    assert tokens(counter) == last.result["usage"]["total_tokens"] == 440
    assert config == {"callbacks": [counter]}

    node(say())
    assert tokens(counter) == 440


async def test_the_node_is_a_named_part_of_its_callers_run_with_the_user(build, provider):
    provider.script(call("lookup"), "done")
    node, collector = build([make_tool()]), RunCollectorCallbackHandler()
    config = {"callbacks": [collector], "tags": ["shop"], "metadata": {"region": "north"}, "run_name": "outer"}

    async def answer(text):
        return await node.ainvoke(say(text, user="ada"))

    await RunnableLambda(answer).ainvoke("hi", config)
    (outer,) = collector.traced_runs
    (inner,) = outer.child_runs
    assert inner.name == "agent"
    assert "shop" in inner.tags
    assert inner.metadata.items() >= {"user_id": "ada", "session_id": "ada:flow", "region": "north"}.items()
    assert [run.name for run in below(inner) if run.run_type == "tool"] == ["lookup"]


def test_a_host_graphs_callbacks_are_inherited_but_its_stream_gets_no_subagents_words(build, provider):
    provider.script(task("clerk"), "done")
    provider.script("for the lead alone", to="the clerk")
    host = StateGraph(MessagesState).add_node("agent", build(subagents=[helper("clerk")])).add_edge(START, "agent")
    config = {"callbacks": [counter := UsageMetadataCallbackHandler()]}
    streamed = list(host.compile().stream({"messages": ["hi"]}, config, stream_mode="messages", subgraphs=True))
    assert tokens(counter) == 330
    assert "for the lead alone" not in [message.text for _, (message, _) in streamed if message.type != "tool"]


async def test_a_node_that_a_tool_calls_is_counted_once(build, provider):
    inner = build(node_id="inner")

    @tool
    async def ask() -> str:
        """Asks another agent."""
        return (await inner.ainvoke(say()))["output"]

    provider.script(call("ask"), "inner answer", "done")
    counter = UsageMetadataCallbackHandler()
    *events, last = [event async for event in build([ask]).astream(say(), config={"callbacks": [counter]})]
    assert tokens(counter) == last.result["usage"]["total_tokens"] == 330
    assert [event.type for event in events].count("model_started") == 2
