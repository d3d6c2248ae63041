"""What Pipelit's chat history route is given to read. Only the place of the storage stands in for Pipelit."""

import pytest

from deepnode.hosts.pipelit import history, records
from tests.support.nodes import make_tool, say
from tests.support.replies import call


@pytest.mark.parametrize(
    ("reply", "shown"),
    [(call("ask_user", question="Which day?"), "Which day?"), (call("lookup", query="Monday"), "Monday")],
    ids=["a question", "an approval"],
)
def test_the_history_ends_with_what_waits(build, provider, storage, monkeypatch, reply, shown):
    monkeypatch.setattr(records, "storage", lambda: storage)
    provider.script(reply)
    node = build([make_tool()], conversation_memory=True, enable_questions=True, require_approval=["lookup"])
    node(say("Book a table", user=7))

    saved = history._whole_checkpoint({"configurable": {"thread_id": "7:flow"}})
    message, asked = saved.checkpoint["channel_values"]["messages"]
    assert message.text == "Book a table"
    assert shown in asked.text
