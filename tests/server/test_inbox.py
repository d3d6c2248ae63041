"""What waits for the owner is counted and paged, and an open canvas is told when it changes."""

import json

import pytest

from tests.support.nodes import model_config, save, workflow
from tests.support.replies import call
from tests.support.statements import Statements

pytestmark = pytest.mark.databases("sqlite", "postgres")

SUM = call("calculator", expression="6*7")


@pytest.fixture
def document(server, provider):
    agent = {"require_approval": ["calculator"], "approver": "owner", "enable_questions": True}
    server.put(made := workflow(model_config(provider), agent, ["calculator"]))
    return made


@pytest.fixture
def ask(server, provider, document):
    def make_wait(user, reply=SUM):
        provider.script(reply)
        return server.send(user=user)

    return make_wait


def ids_in(server, path, **params):
    listed = server.api.get(path, params=params).raise_for_status().json()
    return [each["run_id"] for each in (listed["conversations"] if path == "/inbox" else listed)]


def test_the_lists_are_paged_and_the_inbox_has_only_what_is_the_owners(server, ask):
    question = call("ask_user", question="Which day?")
    strangers_question, owners_question = ask("7", question)["run_id"], ask("local", question)["run_id"]
    calls = [ask(str(user))["run_id"] for user in range(3)]
    assert server.api.get("/inbox?limit=0").json() == {"count": 4, "conversations": []}
    assert ids_in(server, "/inbox", limit=2) == [owners_question, calls[0]]
    assert ids_in(server, "/inbox", after=calls[0]) == calls[1:]
    assert ids_in(server, "/approvals", limit=2) == calls[:2]
    assert ids_in(server, "/approvals", after=calls[1]) == calls[2:]
    assert ids_in(server, "/approvals", workflow="another") == []
    assert ids_in(server, "/questions", limit=1) == [strangers_question]
    assert server.api.get("/reviews?after=nothing").status_code == 404


def test_a_conversation_is_one_entry_with_all_that_it_needs(server, provider, ask):
    rated = server.send("Hello", user="7", claims={"sub": "first"})
    server.api.post(f"/runs/{rated['run_id']}/feedback", json={"rating": "down"})
    provider.script(SUM)
    waiting = server.send("Refund me", user="7", claims={"sub": "second"})
    server.send("Do not refund!", user="7", claims={"sub": "third"}, wait=False)
    ask("local", call("ask_user", question="Which day?"))

    inbox = server.api.get("/inbox").json()
    assert inbox["count"] == 2
    assert [each["needs"] for each in inbox["conversations"]] == [["rating", "approval"], ["question"]]
    assert inbox["conversations"][0]["text"] == "Do not refund!"
    needs = server.api.get("/workflows/helper/conversation/needs?user=7").json()
    assert [run["run_id"] for run in needs["runs"]] == [rated["run_id"], waiting["run_id"]]
    assert needs["customer"]["claims"] == {"sub": "second"}
    assert server.api.get("/workflows/helper/conversation/needs?user=nobody").status_code == 404


def test_a_bare_request_for_a_person_is_listed_with_the_message_before_it(server, provider):
    server.put(workflow(model_config(provider), {"enable_handover": True}))
    for text in ("Where is my order?", "/person"):
        server.send(text, user="7")
    [entry] = server.api.get("/inbox").json()["conversations"]
    assert entry["needs"] == ["handover"]
    assert entry["text"] == "Where is my order?"


def test_a_page_reads_no_run_beyond_it(server, ask):
    statements = Statements(server)
    users = [f"customer-{number}" for number in range(4)]
    run_ids = [ask(user)["run_id"] for user in users]
    statements.wait_for_silence_about(*run_ids, *users)
    for path, (first, *later) in (("/inbox", users), ("/approvals", run_ids)):
        made = "".join(statements.during(lambda path=path: ids_in(server, path, limit=1)))
        assert first in made
        assert [each for each in later if each in made] == []


def test_an_open_canvas_is_told_of_changes_in_any_process(server, document, provider, cli, tmp_path):
    statements = Statements(server)
    with server.api.stream("GET", "/inbox/changes") as stream:
        counts = (line.removeprefix("data: ").partition("-")[0] for line in stream.iter_lines() if "data" in line)
        assert next(counts) == "0"
        provider.script(SUM)
        waiting = json.loads(cli("run", save(document, tmp_path), "-m", "hi", "--json").stdout)
        assert "1" in counts
        statements.wait_for_silence_about("sum((CAST(runs.created_at")
        assert any("sum((CAST(runs.created_at" in line for line in statements.so_far())
        cli("resume", waiting["run_id"], "--approve")
        assert "0" in counts
