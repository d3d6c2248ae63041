"""Only the canvas's chat runs the draft. Every other way in runs the live version, and none does while it is paused."""

import secrets

import httpx
import pytest

from tests.support.drafts import Drafting
from tests.support.nodes import add_trigger, helper, made_public, model_config, workflow
from tests.support.replies import call, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.ways_in import Chatting
from tests.support.webhooks import SECRET, deliver, ended, put_with_webhook

LIVE, DRAFT = "You are the live version.", "You are the draft."


def agent(provider, tools=(), **settings):
    return workflow(model_config(provider), {"system_prompt": LIVE, "conversation_memory": True, **settings}, tools)


def with_a_draft(server, workflow_id="helper"):
    drafting = Drafting(server, workflow_id)
    server.new_key(workflow_id)
    assert drafting.change("agent", system_prompt=DRAFT)["differs"]
    return drafting


def versions_met(provider):
    return [next(prompt for prompt in (DRAFT, LIVE) if prompt in request.system) for request in provider.requests]


@pytest.mark.ways(where=lambda kind, _: kind.has_server)
def test_a_way_in_meets_the_draft_only_once_it_has_gone_live(way, provider):
    way.open(agent(provider))
    drafting = with_a_draft(way.server, way.id)
    provider.script("First.", "Second.")
    way.say("Hello")
    way.until("First.")
    drafting.release().raise_for_status()
    way.say("Hello again")
    way.until("Second.")
    assert versions_met(provider) == [LIVE, DRAFT]


@pytest.mark.ways(where=lambda kind, _: kind.has_server and not issubclass(kind, Chatting))
def test_a_pause_closes_a_way_in_until_it_ends(way, provider):
    way.open(agent(provider))
    drafting = Drafting(way.server, way.id)
    drafting.change(paused=True)
    way.say("Anyone there?")
    way.until("out of order" if way.audience == "guest" else "paused")
    assert way.runs() == []
    drafting.change(paused=False)
    provider.script("Here I am.")
    way.say("And now?")
    way.until("Here I am.")


def test_a_pause_stops_the_triggers_and_leaves_the_canvas_its_chat(server, provider):
    put_with_webhook(server, add_trigger(agent(provider), "schedule", text="Brief me"))
    drafting = Drafting(server)
    drafting.change(paused=True)
    assert {each["state"] for each in server.api.get("/workflows/helper/triggers").json()} == {"off"}
    assert server.api.get("/schedules").json() == []
    refused = httpx.post(f"{server.url}/hooks/helper/webhook", headers={"authorization": f"Bearer {SECRET}"})
    assert refused.status_code == 503
    assert server.send(draft=True)["status"] == "completed"
    drafting.change(paused=False)
    assert ended(server, deliver(server))["status"] == "completed"


def test_a_reminder_waits_out_a_pause(server, provider, clock):
    server.put(agent(provider, ["reminders"]))
    provider.script(call("schedule", text="Tea", at="2040-01-02 09:00"), "It is set.")
    server.send()
    Drafting(server).change(paused=True)
    clock.set("2040-01-02 09:00Z")
    wait_until(lambda: "paused" in server.api.get("/schedules").json()[0]["trouble"])
    assert len(server.runs()) == 1
    Drafting(server).change(paused=False)
    clock.set("2040-01-02 10:00Z")
    assert server.runs(2)[-1]["text"].endswith("Tea")


@ON_BOTH_DATABASES
def test_schedules_webhooks_and_what_is_run_again_meet_the_live_version(server, provider, clock):
    put_with_webhook(server, add_trigger(agent(provider), "schedule", text="Brief me", cron="0 8 * * *"))
    with_a_draft(server)
    clock.set("2040-01-02 08:00Z")
    server.runs(1)
    ended(server, server.api.post("/workflows/helper/triggers/schedule/runs").json())
    provider.script(failure(400), failure(400))
    failed = ended(server, deliver(server, key="one"))
    (run_id,) = server.api.post(f"/runs/{failed['run_id']}/again").json()["run_ids"]
    ended(server, {"run_id": run_id})
    assert ended(server, deliver(server, key="one"))["status"] == "completed"
    assert versions_met(provider) == [LIVE] * 5


def test_a_visitors_retry_meets_the_live_version(server, provider):
    server.put(made_public(agent(provider)))
    with_a_draft(server)
    provider.script(failure(400))
    with httpx.Client(base_url=f"{server.url}/c/helper", headers={"x-visitor": secrets.token_hex(20)}) as page:
        page.post("/messages", json={"text": "Hello"}).raise_for_status()
        page.post(f"/runs/{server.runs(1)[0]['run_id']}/retry").raise_for_status()
    server.runs(2)
    assert versions_met(provider) == [LIVE, LIVE]


def test_a_reminder_that_the_draft_set_meets_the_live_version(server, provider, clock):
    server.put(agent(provider, ["reminders"]))
    with_a_draft(server)
    provider.script(call("schedule", text="Tea", at="2040-01-02 09:00"), "It is set.")
    server.send(draft=True)
    clock.set("2040-01-02 09:00Z")
    assert [run["is_draft"] for run in server.runs(2)] == [True, False]
    assert versions_met(provider) == [DRAFT, DRAFT, LIVE]


def test_a_task_that_the_draft_started_reports_in_the_owners_conversation(server, provider):
    server.put(agent(provider, subagents=[helper("digger", background=True)]))
    with_a_draft(server)
    provider.script(task("digger"), "It has begun.")
    server.send(draft=True, user="made-up/7")
    runs = wait_until(lambda: len(found := server.runs(3)) == 3 and found)
    assert {(run["user"], run["is_draft"]) for run in runs} == {("made-up/7", True)}


@pytest.mark.parametrize("user", ["visitor-" + "0" * 24, "key-0123456789ab/local", "client/ada", "7"])
def test_a_draft_is_refused_in_a_conversation_that_a_customer_may_share(server, provider, user):
    server.put(agent(provider))
    with_a_draft(server)
    refused = server.api.post("/workflows/helper/runs", json={"text": "Hello", "draft": True, "user": user})
    assert refused.status_code == 403
    assert "made-up/" in refused.json()["detail"]
    assert server.runs() == []


def test_a_key_cannot_run_the_draft(server, provider):
    server.put(agent(provider))
    with_a_draft(server)
    headers = {"authorization": f"Bearer {server.new_key()['key']}"}
    refused = server.api.post("/workflows/helper/runs", json={"text": "Hello", "draft": True}, headers=headers)
    assert refused.status_code == 403
    assert server.runs() == []
