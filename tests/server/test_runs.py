"""Runs over HTTP: order, idempotency, events, decisions, stops, files and conversations."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from tests.support.nodes import add_step, helper, model_config, save, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ON_BOTH_DATABASES, ROOT

pytestmark = ON_BOTH_DATABASES

PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256))


@pytest.fixture
def put(server, provider):
    return lambda **agent: server.put(workflow(model_config(provider), agent, ["calculator"]))


@pytest.fixture
def held(provider):
    """Holds the first model call back until it is set."""
    release = threading.Event()
    provider.script(Reply("held", hold=release))
    yield release
    release.set()


def test_conversations_run_side_by_side_and_each_in_arrival_order(server, provider, put, held):
    put(conversation_memory=True)
    runs = [server.send(str(number), wait=False) for number in range(6)]
    provider.wait_for(1)
    assert server.send("other", user=7, chat="c")["nodes"]["agent"]["thread_id"] == "7:c:helper"
    assert [server.run(run, wait=False)["status"] for run in runs] == ["running", *["queued"] * 5]
    held.set()
    assert server.run(runs[-1])["usage"]["total_tokens"] == 110
    assert provider.last.texts("user") == list("012345")


def test_a_repeated_idempotency_key_gets_the_first_run(server, provider, put):
    def post(text="hi"):
        return server.api.post(
            "/workflows/helper/runs?wait=true", json={"text": text}, headers={"idempotency-key": "k"}
        )

    put()
    with ThreadPoolExecutor(8) as pool:
        ids = {reply.json()["run_id"] for reply in pool.map(lambda _: post(), range(8))}
    server.restart()
    assert ({post().json()["run_id"]}, len(provider.requests)) == (ids, 1)
    assert post("another message").status_code == 409
    upload = server.api.post("/uploads?name=a.txt", content=b"a").json()["id"]
    body = json.dumps({"text": "hi", "files": [upload]})
    assert server.api.post("/workflows/helper/runs", content=body, headers={"idempotency-key": "k"}).status_code == 409


def test_events_are_live_typed_stored_and_resumable(server, provider, put):
    put(subagents=[helper("intern")], system_prompt="Lead.")
    release = threading.Event()
    provider.script(task("intern"), Reply("The answer.", hold=release), to="Lead.")
    run, live = server.send(wait=False), []
    for number, event in server.events(run):
        live.append((number, event))
        if event["type"] == "subagent_finished":
            release.set()
    server.restart()
    assert [number for number, _ in live] == list(range(1, len(live) + 1))
    assert (list(server.events(run)), list(server.events(run, after=5))) == (live, live[5:])
    schema = json.loads((ROOT / "schemas/event.json").read_text())
    for _, event in live:
        jsonschema.validate(event, schema)
    assert (
        "".join(event["text"] for _, event in live if event["type"] == "token" and not event["lane"]) == "The answer."
    )
    assert (live[-1][1]["type"], live[-1][1]["status"]) == ("run", "completed")

    call_ids = [event["call_id"] for _, event in live if event["type"] == "model_started"]
    for call_id, sent in zip(call_ids, provider.requests, strict=True):
        seen = server.api.get(f"/runs/{run['run_id']}/requests/{call_id}").json()
        shown = [(message["role"], message["content"]) for message in seen["messages"]]
        assert shown == [(turn.role, turn.text) for turn in sent.all_turns]
        assert [tool["function"]["name"] for tool in seen["tools"]] == sent.tools


def test_each_waiting_call_is_decided_once(server, provider, put):
    put(require_approval=["calculator"])
    provider.script(calls(*(call("calculator", expression=text) for text in ("1", "2", "3"))))
    waiting = server.send()
    types = [event["type"] for _, event in server.events(waiting)]
    assert types.count("approval") == 3
    assert types[-1] == "run"
    assert server.decide(waiting, "edit", args={"expression": 5}).status_code == 422
    assert server.decide(waiting, approval_id="nope").status_code == 404
    assert server.decide(waiting, "edit", args={"expression": "6*7"}).json()["approvals"] == waiting["approvals"][1:]
    assert server.decide(waiting, "reject").status_code == 409
    server.decide(waiting, "reject", 1, reason="No.")
    server.decide(waiting, "approve", 2)
    assert server.run(waiting)["status"] == "completed"
    assert [text[-3:].strip() for text in provider.last.results] == ["42", "No.", "3"]
    assert server.decide(waiting).status_code == 409


def test_a_new_message_stops_the_waiting_run_and_a_late_decision_is_told(server, provider, put):
    put(require_approval=["calculator"], conversation_memory=True)
    provider.script(call("calculator", expression="1"))
    waiting = server.send()
    assert (server.send("never mind")["status"], server.run(waiting)["status"]) == ("completed", "stopped")
    late = server.decide(waiting)
    assert late.status_code == 409
    assert "a newer message arrived" in late.json()["detail"]


def test_a_queued_a_running_and_a_waiting_run_can_each_be_stopped(server, provider, put, held):
    def stop(run):
        return server.api.post(f"/runs/{run['run_id']}/stop").json()

    put(require_approval=["calculator"], conversation_memory=True)
    provider.script(call("calculator", expression="1"))
    running, queued, gated = [server.send(text, wait=False) for text in ("running", "queued", "gated")]
    provider.wait_for(1)
    assert (stop(queued)["status"], stop(running)["usage"]["interrupted_calls"]) == ("stopped", 1)
    assert (server.run(gated)["status"], stop(gated)["status"], stop(gated)["status"]) == (
        "waiting",
        "stopped",
        "stopped",
    )
    done = server.send("next")
    assert (stop(done), provider.last.texts("user")) == (done, ["running", "gated", "next"])


def test_bad_messages_are_refused_by_name_and_not_saved(server, put, held):
    put()
    refused = [
        ({"text": " "}, 422, "is empty"),
        ({"txt": "hi"}, 422, "txt"),
        ({"text": "x" * 1_000_001}, 413, "1,000,000"),
        ({"text": "hi", "files": ["nope"]}, 422, "no upload 'nope'"),
        ({"text": "hi", "files": ["x"] * 21}, 413, "the limit is 20"),
    ]
    for body, status, message in refused:
        reply = server.api.post("/workflows/helper/runs", json=body)
        assert reply.status_code == status
        assert message in reply.json()["detail"]
    assert server.api.get("/runs").json() == []
    for path in ("/runs/nope", "/runs/nope/events", "/runs/nope/requests/x", "/runs/nope/files?path=/a"):
        assert server.api.get(path).status_code == 404
    statuses = [server.api.post("/workflows/helper/runs", json={"text": "hi"}).status_code for _ in range(103)]
    assert (statuses[:100], statuses[-1]) == ([202] * 100, 429)


def test_files_go_in_and_come_out_unchanged_and_never_as_a_page(server, provider, put):
    put(enable_filesystem=True)
    uploads = [server.api.post("/uploads", params={"name": "../größe.png"}, content=PNG).json()["id"] for _ in range(2)]
    provider.script(call("write_file", file_path="/site/a b.html", content="<script>1</script>"))
    run = server.send("", files=uploads)
    assert [file["path"] for file in run["attachments"]] == ["größe.png", "größe-2.png"]
    assert "/uploads/größe.png" in provider.last.text
    assert server.api.get(f"/runs/{run['run_id']}/files", params={"path": "größe-2.png"}).content == PNG
    page = server.api.get(f"/runs/{run['run_id']}/files", params={"node": "agent", "path": "/site/a b.html"})
    assert (page.text, page.headers["content-type"]) == ("<script>1</script>", "application/octet-stream")
    assert page.headers["content-disposition"] == "attachment; filename*=UTF-8''a%20b.html"
    for content in (bytes(25 * 1024 * 1024 + 1), (bytes(1024 * 1024) for _ in range(26))):
        refused = server.api.post("/uploads?name=big", content=content)
        assert refused.status_code == 413
        assert "25 MB" in refused.json()["detail"]


def test_conversations_are_listed_read_and_cleared(server, provider, put):
    put(conversation_memory=True)
    runs = [server.send("one"), server.send("two"), server.send("theirs", user="u", chat="5/2")]
    listed = server.api.get("/workflows/helper/conversations").json()
    assert [(each["user"], each["chat"], each["title"], each["turns"]) for each in listed] == [
        ("u", "5/2", "theirs", 1),
        ("local", None, "one", 2),
    ]
    assert server.api.get("/workflows/helper/conversation").json() == runs[:2]
    (thread,) = server.api.get("/workflows/helper/conversation/memory").json()
    assert [message["content"] for message in thread["messages"]] == ["one", "ok", "two", "ok"]

    server.api.delete("/workflows/helper/conversation").raise_for_status()
    assert server.api.get("/workflows/helper/conversation").json() == []
    server.send("afresh")
    server.send("still", user="u", chat="5/2")
    assert [request.texts("user") for request in provider.requests[-2:]] == [["afresh"], ["theirs", "still"]]
    older = server.api.get("/runs", params={"workflow": "helper", "before": runs[2]["run_id"], "limit": 1}).json()
    assert [run["text"] for run in older] == ["two"]


def test_the_command_line_and_the_server_share_runs(server, provider, cli, tmp_path):
    provider.script(call("calculator", expression="1"))
    path = save(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"]), tmp_path)
    waiting = json.loads(cli("run", path, "-m", "hi", "--json").stdout)
    server.decide(waiting).raise_for_status()
    assert server.run(waiting)["output"] == "ok"


@pytest.mark.databases("sqlite", "postgres")
def test_a_payload_reaches_templates_beside_the_messages_own_keys(server):
    document = workflow({"script": ["Hi."]}, model_type="scripted_model")
    server.put(
        add_step(
            document, "say", ["agent"], {"text": "{{ trigger.payload.order.id }} {{ trigger.payload.text }}"}, "reply"
        )
    )
    run = server.send("hello", payload={"order": {"id": 7}})
    assert (run["output"], run["payload"]) == ("7 hello", {"order": {"id": 7}})

    def post(payload):
        body, headers = {"text": "hello", "payload": payload}, {"idempotency-key": "one"}
        return server.api.post("/workflows/helper/runs", json=body, headers=headers)

    assert [post({"order": {"id": n}}).status_code for n in (1, 1, 2)] == [202, 202, 409]
    assert "Rename this key" in post({"user": "admin"}).json()["detail"]
