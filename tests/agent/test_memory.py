"""Conversation memory: who shares it, and that no turn is lost."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.nodes import make_tool, say
from tests.support.replies import call, failure


@pytest.mark.parametrize(("memory", "seen"), [(True, ["one", "two"]), (False, ["two"])])
def test_memory_keeps_earlier_turns_across_builds(build, provider, memory, seen):
    build(conversation_memory=memory)(say("one"))
    build(conversation_memory=memory)(say("two"))
    assert provider.last.texts("user") == seen


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_remembered_tool_calls_are_still_tool_messages(build, chat_model, provider, kind):
    node = build([make_tool()], chat_model(kind), conversation_memory=True)
    provider.script(call("lookup", query="x"))
    await node.ainvoke(say())
    await node.ainvoke(say())
    assert provider.last.roles == ["user", "assistant", "tool", "assistant", "user"]
    assert (provider.last.turns[1].calls[0].args, provider.last.results) == ({"query": "x"}, ["found it"])


@pytest.mark.parametrize(
    ("context", "thread_id"),
    [
        ({}, "local:7"),
        ({"user_profile_id": 0}, "0:7"),
        ({"user_profile_id": 3, "telegram_chat_id": -100}, "3:-100:7"),
        ({"user_profile_id": "a:b#c%", "chat_id": "5/2"}, "a%3Ab%23c%25:5/2:7"),
    ],
)
def test_langgraphs_own_saver_finds_the_thread_in_checkpoints_db(build, home, context, thread_id):
    result = build(workflow_id=7, conversation_memory=True)({"messages": ["hi"], "user_context": context})
    with SqliteSaver.from_conn_string(str(home / "checkpoints.db")) as saver:
        (saved,) = saver.list(None)
    assert saved.config["configurable"]["thread_id"] == result["_thread_id"] == thread_id
    assert [message.text for message in saved.checkpoint["channel_values"]["messages"]] == ["hi", "ok"]


@pytest.mark.parametrize(
    ("other_node", "other_state"),
    [({"workflow_id": "other"}, {}), ({"node_id": "other"}, {}), ({}, {"user": "other"}), ({}, {"chat": "other"})],
)
def test_memory_is_not_shared(build, provider, other_node, other_state):
    build(conversation_memory=True)(say("secret"))
    build(conversation_memory=True, **other_node)(say("hi", **other_state))
    assert provider.last.texts("user") == ["hi"]


def test_the_first_node_keeps_the_bare_thread_whatever_runs_first_later(build):
    def thread_of(node_id):
        return build(node_id=node_id, conversation_memory=True)(say())["_thread_id"]

    assert [thread_of(node_id) for node_id in ("z", "a", "a", "z")] == [
        "local:flow",
        "local:flow#a",
        "local:flow#a",
        "local:flow",
    ]


async def test_concurrent_turns_from_threads_and_tasks_are_all_kept(build, provider):
    node = build(conversation_memory=True)
    provider.respond = lambda request: f"re {request.turns[-1].text}"
    with ThreadPoolExecutor(5) as pool:
        threaded = [asyncio.wrap_future(pool.submit(node, say(f"thread {n}"))) for n in range(5)]
        await asyncio.gather(*threaded, *(node.ainvoke(say(f"task {n}")) for n in range(5)))
    texts = [message.text for message in (await node.ainvoke(say("last")))["messages"]]
    assert len(texts) == 22
    assert texts[1::2] == [f"re {text}" for text in texts[::2]]


async def test_one_node_keeps_concurrent_users_prompts_and_usage_apart(build, provider):
    node = build(system_prompt="For {{ user }}")
    provider.respond = lambda request: request.system
    results = await asyncio.gather(*(node.ainvoke(say(user=n)) for n in range(10)))
    assert [result["output"] for result in results] == [f"For {n}" for n in range(10)]
    assert {result["usage"]["total_tokens"] for result in results} == {110}


def test_a_failed_turn_keeps_its_message_and_its_work(build, provider):
    node = build([make_tool()], conversation_memory=True)
    provider.script(call("lookup"), failure(401, "Incorrect key sk-test-host-key"))
    result = node(say("one"))
    assert (result["_status"], result["usage"]["llm_calls"]) == ("failed", 1)
    assert result["_error"] == "The model 'gpt-4o-mini' answered 401: Incorrect key [secret]. Check the credential."
    node(say("two"))
    assert (provider.last.texts("user"), provider.last.results) == (["one", "two"], ["found it"])


def test_a_host_may_use_one_execution_id_for_many_turns(build, provider):
    node = build(conversation_memory=True)
    for _ in range(2):
        node(say("again", execution_id="e1"))
    assert provider.last.texts("user") == ["again", "again"]


@pytest.mark.parametrize("memory", [True, False])
def test_nothing_of_an_ended_execution_stays(build, provider, home, memory):
    provider.script(call("write_file", file_path="/a", content="x"))
    build(enable_filesystem=True, conversation_memory=memory)(say(execution_id="e1"))
    with sqlite3.connect(home / "deepnode.db") as database:
        for table in ("checkpoints", "writes", "executions", "journal", "files"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
    assert list((home / "locks").iterdir()) == []


def test_a_conversation_can_be_forgotten_again_and_again(build, provider):
    node = build(conversation_memory=True)
    for text in ("one", "two", "three"):
        node(say(text))
        assert provider.last.texts("user") == [text]
        node.forget(say())
