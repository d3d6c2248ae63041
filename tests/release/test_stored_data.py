"""What each release stored can be read and carried on. `recording/first_features.py` shows how it came about."""

from contextlib import closing

import pytest

from deepnode import Conversation, Storage
from tests.release import embedded
from tests.release.comparing import without_additions
from tests.support.replies import SIGNATURE, call


def with_silence_emptied(released):
    """Format 11 keeps the silence of a run as its ending, and no longer as its output."""
    if isinstance(released, list):
        return list(map(with_silence_emptied, released))
    is_silent_run = isinstance(released, dict) and released.get("is_silent") and "output" in released
    return released | {"output": ""} if is_silent_run else released


def test_workflows_history_events_files_and_memory_read_as_they_did(upgraded):
    for path, released in upgraded.recorded["answers"].items():
        assert without_additions(upgraded.answers[path], released) == with_silence_emptied(released), path


def test_a_conversation_goes_on(upgraded):
    upgraded.script("remembering", "Still 42.")
    assert upgraded.send("remembering", "Again?", user="7", chat="work")["output"] == "Still 42."
    request = upgraded.request_to("remembering")
    assert [text.splitlines()[-1] for text in request.texts("user")] == ["What is 6*7?", "Thanks.", "Again?"]
    assert request.results[1:] == ["42", "Checked."]
    assert request.texts("assistant")[-2:] == ["It is 42.", "Süß ✓"]


def test_a_conversation_with_thinking_blocks_goes_on(first):
    assert first.send("thinking", "Again?")["status"] == "completed"
    messages = first.request_to("thinking").body["messages"]
    _to_prompt_copy, *replies = [each for each in messages if each["role"] == "assistant"]
    assert [reply["content"][0] for reply in replies] == [
        {"type": "thinking", "thinking": thought, "signature": SIGNATURE}
        for thought in ("I should multiply.", "That was easy.")
    ]


def test_a_conversation_goes_on_without_the_thinking_of_another_server(second):
    # The second release notes which server wrote a block, and the provider's port has changed since.
    assert second.send("thinking", "Again?")["status"] == "completed"
    assert "It is 42." in second.request_to("thinking").texts("assistant")
    assert SIGNATURE not in str(second.request_to("thinking").body)


@pytest.mark.parametrize("backend", ["state", "filesystem", "store"])
def test_an_agent_finds_its_files_attachments_and_memory_file(upgraded, backend):
    name = f"files_{backend}"
    upgraded.script(name, *(call("read_file", file_path=path) for path in ("/uploads/note.txt", "/kept.md")))
    assert upgraded.send(name, "Read them.")["status"] == "completed"
    request = upgraded.request_to(name)
    assert "An attached note." in request.results[-2]
    assert (f"Kept in {backend}." in request.results[-1]) == (backend != "state")
    assert "Likes tea." in request.system


def test_a_key_that_is_bound_to_an_address_is_decrypted(upgraded):
    # The build decrypts it, and fails unless the cipher's tag matches.
    assert upgraded.send("keyed", "hi")["status"] == "completed"


def test_a_waiting_run_finishes_once_approved(upgraded):
    upgraded.script("paying", "Paid.")
    waiting = upgraded.latest_run("paying")
    upgraded.server.decide(waiting).raise_for_status()
    run = upgraded.server.run(waiting)
    assert run["status"] == "completed"
    assert run["output"] == "Paid.\nShop"
    assert run["usage"]["llm_calls"] == 4
    assert upgraded.ledger("paying") == ["paid paying"]
    assert upgraded.read(f"/runs/{run['run_id']}/files?node=agent&path=/bill.md") == b"12".hex()
    numbers = [number for number, _ in upgraded.server.events(run)]
    assert numbers == sorted(set(numbers))


def test_a_run_that_waits_in_a_subagent_finishes_once_approved(upgraded):
    upgraded.script("the buyer", "Bought.")
    upgraded.script("delegating", "Done.")
    waiting = upgraded.latest_run("delegating")
    upgraded.server.decide(waiting).raise_for_status()
    assert upgraded.server.run(waiting)["output"] == "Done."
    assert upgraded.ledger("delegating") == ["paid delegating"]
    assert upgraded.request_to("the buyer").results == ["reserved delegating", "paid delegating"]
    assert upgraded.request_to("delegating").results == ["Bought."]


def test_a_run_that_was_cut_off_goes_on_by_itself(upgraded):
    run = upgraded.latest_run("interrupted")
    assert run["status"] == "completed"
    assert run["output"] == "ok"


def test_a_host_resumes_what_its_node_paused(upgraded):
    refunded = []
    upgraded.script("embedded", "It is refunded.")
    with closing(Storage(upgraded.home, database_url=upgraded.database_url)) as storage:
        conversation = Conversation(embedded.STATE, workflow_id="7", storage=storage)
        [waiting] = conversation.waiting()
        decisions = [{"approval_id": waiting.approvals[0]["id"], "decision": "approve"}]
        result = embedded.build_node(upgraded.provider, storage, refunded).resume(embedded.STATE, decisions)
        assert waiting.execution_id == "refund-12"
        assert result["output"] == "It is refunded."
        assert refunded == ["12"]
        assert [message.type for message in conversation.messages()] == ["human", "ai", "tool", "ai"]
