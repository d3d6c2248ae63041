"""The result, the events, and replies that are blank or hold reasoning."""

import asyncio
from typing import TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from deepnode.agent.messages.think_tags import AnswerFilter, without_thinking
from tests.support.nodes import helper, make_tool, of_type, say, stream, streamed_text
from tests.support.replies import SIGNATURE, Call, Reply, call, calls, task

PLAN = [{"content": "Look it up", "status": "in_progress"}]


def test_the_result_has_every_port_and_only_this_executions_messages(build, provider):
    node = build([make_tool()], conversation_memory=True)
    node(say("first"))
    provider.script(call("lookup"), "  The answer.\n")
    result = node(say("second"))
    assert (result["output"], result["_status"], result["_error"]) == ("The answer.", "completed", None)
    assert [message.type for message in result["_messages"]] == ["ai", "tool", "ai"]
    assert [message.type for message in result["messages"]] == ["human", "ai", "human", "ai", "tool", "ai"]
    assert (result["todos"], result["files"], result["data"], result["_approvals"]) == ([], {}, None, [])
    assert result["usage"] == result["_token_usage"]


async def test_events_tell_the_whole_story_in_order(build, provider):
    node = build([make_tool()], enable_todos=True, enable_filesystem=True, subagents=[helper("writer")])
    provider.script(call("write_todos", todos=PLAN), task("writer", "write it"), "All done.")
    provider.script(call("write_file", file_path="/a.md", content="hello"), "Wrote it.", to="the writer")
    events, result = await stream(node, say())
    assert [(e.type, e.agent) for e in events if e.type not in ("model_started", "token", "usage")] == [
        ("tool_started", "agent"),
        ("plan", "agent"),
        ("tool_finished", "agent"),
        ("tool_started", "agent"),
        ("subagent_started", "writer"),
        ("tool_started", "writer"),
        ("file", "writer"),
        ("tool_finished", "writer"),
        ("subagent_finished", "writer"),
        ("tool_finished", "agent"),
    ]
    assert len(of_type(events, "token")) > 2
    assert streamed_text(events) == result["output"] == "All done."
    assert of_type(events, "subagent_started")[0].lane == of_type(events, "tool_started")[1].call_id
    assert [event.usage.llm_calls for event in of_type(events, "usage")] == [1, 2, 3, 4, 5]
    assert result["todos"] == PLAN


def test_two_write_todos_in_one_step_are_an_error_for_the_model(build, provider):
    provider.script(calls(call("write_todos", todos=PLAN), call("write_todos", todos=[])))
    result = build(enable_todos=True)(say())
    assert ["more than once" in text for text in provider.last.results] == [True, True]
    assert (result["_status"], result["todos"]) == ("completed", [])


def test_todos_last_one_execution_even_with_memory_on(build, provider):
    node = build(enable_todos=True, conversation_memory=True)
    provider.script(call("write_todos", todos=PLAN))
    assert [node(say())["todos"], node(say())["todos"]] == [PLAN, []]


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_a_blank_answer_is_asked_for_once_more(build, chat_model, provider, kind):
    provider.script(call("lookup"), "", "Here it is.")
    _, result = await stream(build([make_tool()], chat_model(kind)), say())
    assert (result["output"], result["usage"]["llm_calls"]) == ("Here it is.", 3)
    assert [message.type for message in result["messages"]] == ["human", "ai", "tool", "ai"]


def test_two_blank_answers_give_a_notice_and_never_an_earlier_answer(build, provider):
    node = build(conversation_memory=True)
    provider.script("Earlier answer.", " ", "<think>only thoughts</think>", "Back again.")
    node(say())
    assert node(say())["output"] == "The model gave no answer, even when asked again."
    assert node(say())["output"] == "Back again."


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_thinking_blocks_stay_out_of_the_answer(build, chat_model, provider, kind):
    provider.script(Reply("Paris.", thinking="Let me ponder."))
    events, result = await stream(build(model=chat_model(kind)), say())
    assert streamed_text(events) == result["output"] == "Paris."


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>Let me ponder.</think>\n\nParis.", "Paris."),
        ("\n<thinking>a `tick</thinking>Paris.", "Paris."),
        ("The template opened it.</think>Paris.", "Paris."),
        ("Let me weigh it. </think> Paris.", "Paris."),
        ("Let me weigh it </think>\n\nparis", "paris"),
        ("One `tick in it.</think>Use `ls`.", "Use `ls`."),
        ("```python\nx = 1\n</think>\nParis.", "Paris."),
        ('Split at "</think>" first.', 'Split at "</think>" first.'),
        ("Delete the stray </think> tag.", "Delete the stray </think> tag."),
        ("<think>hm</think>End with\n</think>", "End with\n</think>"),
        ("One. <think>hm</think>Two.", "One. Two."),
        ("Write `<think>` and `</think>` around it.", "Write `<think>` and `</think>` around it."),
        ("```\n<think>a</think>\n```", "```\n<think>a</think>\n```"),
        ("The <think> tag opens it.", "The <think> tag opens it."),
        ("I think 1 < 2 <", "I think 1 < 2 <"),
    ],
)
async def test_think_tags_stay_out_of_the_answer(build, provider, reply, answer):
    provider.script(reply)
    events, result = await stream(build(), say())
    assert streamed_text(events) == result["output"] == answer


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "`", "``", "<", "think", "a", " ", ">", ".", '"'])),
    st.integers(1, 9),
)
def test_how_a_reply_is_split_never_changes_the_answer(parts, size):
    text, answer, shown = "".join(parts), AnswerFilter(), ""
    for at in [*range(0, len(text), size), None]:
        restarts = answer.restarts
        piece = answer.finish() if at is None else answer.feed(text[at : at + size])
        shown = piece if answer.restarts > restarts else shown + piece
    assert shown.strip() == without_thinking(text).strip()


@pytest.mark.parametrize("kind", ["anthropic", "google"])
async def test_signed_thinking_goes_back_unchanged_also_from_memory(build, chat_model, provider, kind):
    node = build([make_tool()], chat_model(kind), conversation_memory=True)
    provider.script(Reply(thinking="Let me ponder.", calls=[Call("lookup", {"query": "x"})]))
    await stream(node, say())
    await stream(node, say())
    for request in provider.requests[1:]:
        if kind == "anthropic":
            signed = {"type": "thinking", "thinking": "Let me ponder.", "signature": SIGNATURE}
            assert request.body["messages"][1]["content"][0] == signed
        else:
            assert request.body["contents"][1]["parts"][-1]["thoughtSignature"] == SIGNATURE


async def test_it_runs_as_a_node_of_a_hosts_own_graph(build, provider):
    class HostState(TypedDict, total=False):
        messages: list
        output: str

    node, host_saver = build(conversation_memory=True), InMemorySaver()
    host = StateGraph(HostState).add_node("agent", node).add_edge(START, "agent").compile(checkpointer=host_saver)
    for text in ("one", "two"):
        final = await asyncio.to_thread(host.invoke, {"messages": [text]}, {"configurable": {"thread_id": "host"}})
    assert (final["output"], provider.last.texts("user")) == ("ok", ["one", "two"])
    assert list(host_saver.storage["host"]) == [""]


async def test_a_hosts_message_graph_gets_no_message_twice(build, provider):
    host = StateGraph(MessagesState).add_node("agent", build(conversation_memory=True)).add_edge(START, "agent")
    graph = host.compile(checkpointer=InMemorySaver())
    for text in ("one", "two"):
        final = await asyncio.to_thread(graph.invoke, {"messages": [text]}, {"configurable": {"thread_id": "host"}})
    assert [message.text for message in final["messages"]] == ["one", "ok", "two", "ok"]
    assert provider.last.texts("user") == ["one", "two"]


def test_an_answer_that_ran_out_of_tokens_is_flagged(build, provider):
    provider.script(Reply("Half of", finish="length"))
    result = build()(say())
    assert result["output"] == "Half of"
    assert "'max_tokens'" in result["_warnings"][0]


def test_a_filtered_answer_is_named_and_not_asked_for_again(build, provider):
    provider.script(Reply("", finish="content_filter"))
    assert (build()(say())["output"], len(provider.requests)) == (
        "The provider withheld the answer (content_filter).",
        1,
    )
