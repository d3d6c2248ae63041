"""What a host can learn and do without a built node, and the synchronous stream."""

import threading

import pytest

from deepnode import Conversation, InputError
from tests.support.nodes import decide, make_tool, say, streamed_text
from tests.support.replies import Reply, call


@pytest.fixture
def conversation(storage):
    return lambda user=None, chat=None: Conversation(say(user=user, chat=chat), workflow_id="flow", storage=storage)


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_waiting_execution_is_found_by_its_own_user_and_chat_alone(build, provider, conversation, has_memory):
    node = build([make_tool()], require_approval=["lookup"], conversation_memory=has_memory)
    provider.script(call("lookup", query="x"))
    paused = node(say("look", user=1, execution_id="first"))

    (found,) = conversation(1).waiting()
    assert (found.node_id, found.execution_id, found.is_remembered) == ("agent", "first", has_memory)
    assert (found.approvals, found.usage) == (paused["_approvals"], paused["usage"])
    assert [message.text for message in found.messages] == ["look"]
    assert conversation(2).waiting() == conversation(1, "group").waiting() == conversation(1).messages() == []

    node.resume(say(user=1), decide(paused))
    assert conversation(1).waiting() == []
    assert len(conversation(1).messages()) == (4 if has_memory else 0)


def test_forgetting_covers_every_node_and_no_other_user(build, provider, conversation):
    first, second = (build(node_id=name, conversation_memory=True) for name in ("first", "second"))
    gated = build([make_tool()], node_id="gated", require_approval=["lookup"])
    first(say("mine", user=2))
    first(say("secret", user=1, files={"a.txt": b"A"}))
    second(say("secret", user=1))
    provider.script(call("lookup"))
    paused = gated(say(user=1))

    conversation(1).forget()
    with pytest.raises(InputError, match="No call waits"):
        gated.resume(say(user=1), decide(paused))
    assert second(say("fresh", user=1))["_thread_id"] == "1:flow"
    assert (provider.last.texts("user"), provider.last.tools) == (["fresh"], [])
    assert [message.text for message in conversation(2).messages()] == ["mine", "ok"]


def test_the_synchronous_stream_yields_events_pauses_and_resumes(build, provider):
    node = build([make_tool()], require_approval=["lookup"])
    provider.script(call("lookup"), "Found.")
    *_, paused = node.stream(say())
    *events, last = node.stream(say(), decide(paused.result))
    assert streamed_text(events) == last.result["output"] == "Found."
    with pytest.raises(InputError, match="no message"):
        list(node.stream({"messages": []}))


def test_leaving_the_synchronous_stream_stops_the_turn(build, provider, conversation):
    hold = threading.Event()
    provider.script(Reply("late", hold=hold))
    stream = build(conversation_memory=True).stream(say())
    assert next(stream).type == "model_started"
    stream.close()
    hold.set()
    assert conversation().messages()[-1].text.startswith("Stopped because")
