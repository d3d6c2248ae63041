"""The routes of the public page."""

import json

import httpx

from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import Reply, call, calls, failure
from tests.support.servers import wait_until
from tests.support.statements import Statements


def turn_of(client, status):
    return wait_until(lambda: (turn := client.get("/conversation").json()["turns"][-1])["status"] == status and turn)


def test_a_guest_sees_no_internal_file_call_or_cause(server, provider, put, visitor):
    document = put(public=True, enable_filesystem=True, require_approval=["calculator"], approver="owner")
    guest, writes = (
        visitor(),
        [call("write_file", file_path=path, content="text") for path in ("/note.md", "/receipt.txt")],
    )
    provider.script(
        calls(*writes, call("calculator", expression="6*7")), "[Receipt](/receipt.txt)", failure(401, "Bad key")
    )
    guest.post("/messages", json={"text": "hi"})
    (run,), waiting = server.runs(1), turn_of(guest, "waiting")
    forged = guest.post(
        f"/runs/{run['run_id']}/decisions", json={"id": run["approvals"][0]["id"], "decision": "approve"}
    )
    assert waiting["waits_for_owner"] is True
    assert "6*7" not in str(waiting)
    assert forged.status_code == 403
    assert run["is_guest"] is True
    assert guest.delete("/conversation").status_code == 409
    server.run(server.decide(run).json())
    assert [file["path"] for file in turn_of(guest, "completed")["files"]] == ["/receipt.txt"]
    assert guest.get(f"/runs/{run['run_id']}/files?path=/note.md").status_code == 404
    server.run({"run_id": guest.post("/messages", json={"text": "again"}).json()["id"]})
    assert turn_of(guest, "failed")["output"] == "Sorry, I could not finish that. Please try again."
    server.put(document | {"edges": []})
    broken = guest.post("/messages", json={"text": "hi"})
    assert broken.status_code == 503
    assert "agent" not in broken.text


def test_only_a_message_without_an_answer_can_be_tried_again(server, provider, put, visitor):
    put(public=True)
    guest = visitor()
    provider.script(failure(400), "Done.")
    guest.post("/messages", json={"text": "Book it"})
    retry = f"/runs/{turn_of(guest, 'failed')['run_id']}/retry"
    assert visitor().post(retry).status_code == 404
    assert guest.post(retry).status_code == 202
    answered = turn_of(guest, "completed")
    assert answered["text"] == "Book it"
    assert guest.post(retry).status_code == 409
    assert guest.post(f"/runs/{answered['run_id']}/retry").status_code == 409


def test_a_flood_gets_429s_and_the_next_visitor_is_served(server, put, visitor):
    put(public=True)
    flooding = visitor()
    assert [flooding.post("/messages", json={"text": "hi"}).status_code for _ in range(100)] == [202] * 12 + [429] * 88
    other = visitor()
    assert server.run({"run_id": other.post("/messages", json={"text": "hi"}).json()["id"]})["output"] == "ok"
    statuses = [visitor().post("/messages", json={"text": " "}).status_code for _ in range(50)]
    assert statuses[-1] == 429  # New identities do not get round it.


def test_switching_it_off_ends_open_streams(server, provider, put, visitor, gate):
    put(public=True)
    guest = visitor()
    provider.script(Reply("The start of it", stall=gate))
    run_id = guest.post("/messages", json={"text": "hi"}).json()["id"]
    provider.wait_for(1)
    with guest.stream("GET", f"/runs/{run_id}/text") as stream:
        lines = stream.iter_lines()
        assert json.loads(next(lines).removeprefix("data: ")).startswith("The")
        put()
        list(lines)
    assert {guest.get(path).status_code for path in ("/conversation", f"{server.url}/c/helper")} == {404}


def test_it_needs_no_limit_of_its_own_and_an_import_is_never_public(server, provider):
    document = made_public(
        workflow({"model": "gpt-4o-mini"}), allowed_origins=["Shop.example.com/cart", "http://localhost:3000"]
    )
    server.put(document)
    policy = httpx.get(f"{server.url}/c/helper").headers["content-security-policy"]
    assert policy.endswith("frame-ancestors https://shop.example.com http://localhost:3000")
    assert "public" not in server.api.post("/workflow-imports", json=document).json()["nodes"][0]["config"]

    def problems(checked):
        return [each["setting"] for each in server.api.post("/workflow-checks", json=checked).json()["problems"]]

    assert "public" not in problems(document | {"limits": {}})
    assert problems(made_public(document, allowed_origins=["https://a.com; script-src *"])) == ["allowed_origins[0]"]


def test_answers_and_steering_messages_come_before_the_reply_that_covers_them(server, provider, put, visitor, gate):
    put(public=True, enable_questions=True, while_busy="steer")
    guest, questions = visitor(), [call("ask_user", question=text) for text in ("Which day?", "What time?")]
    provider.script(*questions, Reply(calls=call("calculator", expression="1").calls, hold=gate), "Booked.")
    guest.post("/messages", json={"text": "Book it"})
    asking = turn_of(guest, "waiting")
    pressed = {"id": asking["questions"][0]["id"], "decision": "answer", "text": "Friday"}
    guest.post(f"/runs/{asking['run_id']}/decisions", json=pressed)
    provider.wait_for(2)
    turn_of(guest, "waiting")
    guest.post("/messages", json={"text": "Noon"})
    provider.wait_for(3)
    guest.post("/messages", json={"text": "For two"})
    gate.set()
    server.run({"run_id": asking["run_id"]})
    (turn,) = guest.get("/conversation").json()["turns"]
    said = [(each["question"], each["text"]) for each in turn["meanwhile"]]
    assert said == [("Which day?", "Friday"), ("What time?", "Noon"), ("", "For two")]
    assert (turn["text"], turn["answer"]) == ("Book it", "Booked.")


def test_a_citation_does_not_name_the_document(server, provider, visitor):
    document = made_public(workflow(model_config(provider), tools=["knowledge"]))
    document["nodes"][-1]["config"] = {"texts": {"/secret-plan.md": "Refunds take 14 days."}}
    server.put(document)
    provider.script(call("search_knowledge", query="refunds"), "14 days [1].")
    (guest := visitor()).post("/messages", json={"text": "How long?"})
    assert turn_of(guest, "completed")["output"] == "14 days [1].\n\n[1] An internal document"


def test_a_look_at_the_conversation_reads_the_workflow_once(server, put, visitor):
    put(public=True)
    statements, guest = Statements(server), visitor()

    def reads():
        made = statements.during(lambda: guest.get("/conversation").raise_for_status())
        return sum("workflows.document" in each and "WHERE workflows.id" in each for each in made)

    wait_until(lambda: reads() == 1)  # A request that happens to be slow has its permit checked too.
