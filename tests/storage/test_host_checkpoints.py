"""Conversations in a host's own checkpoint file, which the host's stock agents read and write too."""

import sqlite3
from contextlib import closing

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from deepnode import Storage
from tests.support.nodes import make_tool, say
from tests.support.replies import call

THREAD = {"configurable": {"thread_id": "3:flow"}}


@pytest.fixture
def saver(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "host.db")) as opened:
        yield opened


@pytest.fixture
def storage(home, tmp_path):
    with closing(Storage(home, checkpoints=tmp_path / "host.db")) as opened:
        yield opened


# A deep agent saves a snapshot of its messages at every 50th change.
@pytest.mark.parametrize(
    ("make", "turns"), [(create_agent, 2), (create_deep_agent, 2), (create_deep_agent, 25), (create_deep_agent, 27)]
)
def test_a_conversation_passes_from_a_stock_agent_to_ours_and_back(make, turns, saver, build, chat_model, provider):
    stock, ours = make(chat_model(), checkpointer=saver), build(conversation_memory=True)
    said = [f"message {number}" for number in range(turns + 4)]
    for text in said[:turns]:
        stock.invoke({"messages": [text]}, THREAD)

    for text in said[turns:-2]:
        ours(say(text, user=3))
    assert provider.last.texts("user") == said[:-2]
    assert saver.get_tuple(THREAD).checkpoint["channel_values"]["messages"][-2].text == said[-3]

    stock.invoke({"messages": [said[-2]]}, THREAD)
    assert provider.last.texts("user") == said[:-1]
    ours(say(said[-1], user=3))
    assert provider.last.texts("user") == said
    assert provider.last.texts("assistant") == ["ok"] * (len(said) - 1)


def test_an_old_prompt_and_an_open_call_are_not_sent(saver, build, chat_model, provider):
    stock = create_deep_agent(chat_model(), [make_tool(result=RuntimeError("down"))], checkpointer=saver)
    provider.script(call("lookup"))
    with pytest.raises(RuntimeError):
        stock.invoke({"messages": [HumanMessage("Old rules", id="system_prompt_fallback"), "look"]}, THREAD)

    build([make_tool()], conversation_memory=True)(say("again", user=3))
    assert provider.last.roles == ["user", "assistant", "tool", "assistant", "user"]
    assert provider.last.texts("user") == ["look", "again"]


def test_the_hosts_rows_stay_and_ours_do_not_multiply(saver, build, chat_model, tmp_path, home):
    def rows():
        with closing(sqlite3.connect(tmp_path / "host.db")) as database:
            return set(database.execute("SELECT * FROM checkpoints"))

    create_deep_agent(chat_model(), checkpointer=saver).invoke({"messages": ["hi"]}, THREAD)
    before, node = rows(), build(conversation_memory=True)
    for _ in range(3):
        node(say(user=3))
    assert before < rows()
    assert len(rows()) == len(before) + 1
    assert not (home / "checkpoints.db").exists()
