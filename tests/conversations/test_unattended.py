"""What people are told of the runs that a schedule or a webhook starts."""

import httpx
import pytest

from deepnode.spec.background import without_silence_marker
from tests.support.nodes import add_step, add_trigger, made_public, model_config, workflow
from tests.support.replies import call
from tests.support.site import refunds, with_refunds


def fire(server, node, body=""):
    started = server.api.post(
        f"/workflows/helper/triggers/{node}/runs", content=body, headers={"content-type": "text/plain"}
    )
    return server.run(started.raise_for_status().json())


@pytest.mark.parametrize(
    ("answer", "shown", "is_silent"),
    [
        ("NOTHING_TO_REPORT", "", True),
        ("**Nothing to report.**", "", True),
        ("I checked the queue.\n\n`NOTHING_TO_REPORT`", "I checked the queue.", True),
        ("All is well. NOTHING_TO_REPORT.", "All is well.", True),
        ("Disk A is full.\nDisk B: NOTHING_TO_REPORT", "Disk A is full.\nDisk B: nothing to report", False),
        ("NOTHING_TO_REPORT for A, but B is down.", "nothing to report for A, but B is down.", False),
        ("There is nothing to report on A, but B is down.", "There is nothing to report on A, but B is down.", False),
    ],
)
def test_the_marker_is_never_shown_and_silences_only_a_whole_answer(answer, shown, is_silent):
    assert without_silence_marker(answer) == (shown, is_silent)


def test_only_the_agents_answer_can_silence_a_run(server, provider):
    server.put(add_trigger(workflow(model_config(provider)), "webhook"))
    provider.script("The monitor has stopped reporting.")
    run = fire(server, "webhook", "Nothing to report.")
    assert run["ending"] == "answered"
    assert run["view"]["output"] == "The monitor has stopped reporting."


def test_a_silent_run_says_nothing_and_stays_out_of_the_memory(server, provider):
    document = add_step(
        workflow(model_config(provider), {"conversation_memory": True}), "reply", ["agent"], kind="reply"
    )
    document["nodes"][-1]["config"] = {"text": "Alert: {{ agent.output }}"}
    server.put(add_trigger(document, "schedule", text="Check the queue"))
    provider.script("I checked. NOTHING_TO_REPORT")
    run = fire(server, "schedule")
    assert run["ending"] == "silent"
    assert run["view"]["output"] == ""
    assert "NOTHING_TO_REPORT" not in run["output"]
    server.send("Hello")
    assert provider.last.texts("user") == ["Hello"]


def test_a_webhooks_call_is_in_the_inbox_and_later_deliveries_go_on(server, provider, shop):
    server.put(add_trigger(with_refunds(provider, shop, require_approval=["refund"]), "webhook"))
    provider.script(call("refund", body="12"), "Nothing to refund.")
    first, second = fire(server, "webhook", "Ticket 1"), fire(server, "webhook", "Ticket 2")
    assert [(each["run_id"], each["approver"]) for each in server.api.get("/approvals").json()] == [
        (first["run_id"], "owner")
    ]
    assert second["output"] == "Nothing to refund."
    assert "Ticket 1" not in provider.last.text
    server.run(server.decide(first).json())
    assert len(refunds(shop)) == 1


def test_a_schedule_that_writes_to_a_visitor_treats_them_as_a_guest(server, provider):
    document = made_public(workflow(model_config(provider), {"max_model_calls": 1}, ["calculator"]))
    server.put(document)
    with httpx.Client(base_url=f"{server.url}/c/helper", headers={"x-visitor": "v" * 32}) as visitor:
        visitor.post("/messages", json={"text": "hi"}).raise_for_status()
        server.put(add_trigger(document, "schedule", text="Sum", user=server.runs(1)[0]["user"]))
        provider.script(call("calculator", expression="1+1"))
        assert "max_model_calls" in fire(server, "schedule")["view"]["output"]
        assert "The user reads all that you write" in provider.last.system
        assert visitor.get("/conversation").json()["turns"][-1]["output"] == "Sorry, I could not finish that."
