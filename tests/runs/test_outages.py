"""A run that nobody watches outlasts its provider's outage, and one that cannot is not lost."""

from types import SimpleNamespace

import httpx
import pytest

from deepnode.agent.execution.journal import Journal
from deepnode.agent.execution.outages import excuse, excused_seconds
from tests.support.nodes import add_step, helper, model_config, workflow
from tests.support.replies import call, calls, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.site import Answer, Site, refunds, with_refunds
from tests.support.webhooks import deliver, ended, postponed, put_with_webhook

REFUND = call("refund", body='{"order": 12}')
DOWN = failure(503, "overloaded", retry_after="600")
LATER = "2040-01-02 08:00Z"


@pytest.fixture
def shop():
    with Site() as site:
        site.pages["/refunds"] = Answer("Refunded.")
        yield site


@ON_BOTH_DATABASES
def test_a_delivery_goes_on_where_it_was_after_an_outage_and_a_restart(server, clock, provider, shop):
    put_with_webhook(server, with_refunds(provider, shop))
    provider.script(REFUND, DOWN, "Refunded.")
    run = postponed(server, deliver(server))
    assert (run["status"], [action["outcome"] for action in run["actions"]]) == ("running", ["done"])
    assert server.api.get("/ready").json()["postponed"] == 1

    server.restart()
    clock.set(LATER)
    run = ended(server, run)
    assert (run["output"], run["usage"]["llm_calls"], run["retry_at"]) == ("Refunded.", 2, None)
    assert (len(refunds(shop)), len(provider.requests)) == (1, 3)
    notices = [event["text"] for _, event in server.events(run) if event["type"] == "notice"]
    assert "answered 503: overloaded" in notices[0]
    assert "The run waits, and goes on in 1" in notices[0]


def test_later_deliveries_spare_a_provider_that_is_known_to_be_down(server, provider):
    put_with_webhook(server, workflow(model_config(provider)))
    provider.respond = lambda _: DOWN
    runs = [postponed(server, deliver(server)) for _ in range(3)]
    assert [run["status"] for run in runs] == ["running"] * 3
    assert len(provider.requests) == 1


def test_a_reminder_outlasts_a_provider_that_is_away(server, clock, provider):
    server.put(workflow(model_config(provider), tools=["reminders"]))
    provider.script(call("schedule", text="Tea", at="in 5 minutes"), "Set.", *[failure(502)] * 6, "Time for tea.")
    server.send()
    clock.set("2040-01-02 07:06Z")
    assert server.runs(2)[1]["output"] == "Time for tea."


def test_a_subagents_outage_cuts_off_no_other_call(server, clock, provider, shop):
    shop.pages["/refunds"] = Answer("paid", stalls=True)
    put_with_webhook(server, with_refunds(provider, shop, subagents=[helper("clerk")]))
    provider.script(calls(REFUND, task("clerk")), "Both done.")
    provider.script(DOWN, "Filed.", to="the clerk")
    run = deliver(server)
    wait_until(lambda: refunds(shop) and provider.sent_to("the clerk"))
    shop.closing.set()
    postponed(server, run)

    server.restart()
    clock.set(LATER)
    assert ended(server, run)["output"] == "Both done."
    assert provider.last.results[1] == "Filed."
    assert "unknown" not in provider.last.results[0]
    assert len(refunds(shop)) == 1


def test_earlier_steps_are_not_repeated_and_the_first_model_gets_another_chance(server, clock, provider):
    document = add_step(workflow(model_config(provider)), "second", ["agent"], {"fallback_model": "gpt-4o"})
    put_with_webhook(server, document)
    provider.script("First.", DOWN, DOWN, "Second.")
    run = postponed(server, deliver(server))
    server.restart()
    clock.set(LATER)
    assert ended(server, run)["output"] == "Second."
    assert [request.model for request in provider.requests] == ["gpt-4o-mini", "gpt-4o-mini", "gpt-4o", "gpt-4o-mini"]


@ON_BOTH_DATABASES
def test_a_person_passes_a_postponed_run_and_both_turns_are_remembered(server, clock, provider, shop):
    put_with_webhook(server, with_refunds(provider, shop), user="ada", chat="desk")
    provider.script(REFUND, DOWN, "Hello.", "Refunded.", "Second ticket done.")
    first = postponed(server, deliver(server, "First ticket"))
    second = deliver(server, "Second ticket")
    assert server.send("Hi", user="ada", chat="desk")["output"] == "Hello."

    server.restart()
    clock.set(LATER)
    assert [ended(server, run)["output"] for run in (first, second)] == ["Refunded.", "Second ticket done."]
    assert provider.last.texts("user") == ["Hi", "First ticket", "Second ticket"]
    assert len(refunds(shop)) == 1


def test_a_summary_from_before_the_outage_drops_no_turn_that_came_since(server, clock, provider):
    agent = {"conversation_memory": True, "context_window": 1000}
    put_with_webhook(server, workflow(model_config(provider), agent), user="ada", chat="desk")
    for _ in range(2):
        server.send("word " * 300, user="ada", chat="desk")
    provider.script(DOWN)
    run = postponed(server, deliver(server, "ticket " * 200))
    assert any(request.is_summary for request in provider.requests)
    server.send("My code is 4711.", user="ada", chat="desk")

    provider.requests.clear()
    server.restart()
    clock.set(LATER)
    ended(server, run)
    assert any("My code is 4711." in request.text for request in provider.requests)


def test_a_piece_of_a_long_summary_is_paid_for_once(server, clock, provider):
    document = workflow(model_config(provider), {"conversation_memory": True})
    put_with_webhook(server, document, user="ada", chat="desk")
    for number in range(3):
        server.send(f"word{number} " * 400, user="ada", chat="desk")
    document["nodes"][2]["config"]["context_window"] = 1000
    server.put(document | {"active": True})
    provider.script("The first piece.", DOWN, to="summary")
    run = postponed(server, deliver(server))
    server.restart()
    clock.set(LATER)
    ended(server, run)
    pieces = [request.text for request in provider.requests if request.is_summary]
    assert pieces.count(pieces[0]) == 1
    assert pieces[1] == pieces[2]


def test_a_message_that_passed_a_postponed_run_can_be_sent_again(server, clock, provider):
    put_with_webhook(server, workflow(model_config(provider), {"conversation_memory": True}), user="ada", chat="desk")
    provider.script(DOWN, "Eh?", "Sorry?", "Ticket done.", "Hello.")
    run = postponed(server, deliver(server))
    first = server.send("Hj", user="ada", chat="desk")
    second = server.send("Ho", user="ada", chat="desk", replaces=first["run_id"])
    server.restart()
    clock.set(LATER)
    ended(server, run)
    server.send("Hi", user="ada", chat="desk", replaces=second["run_id"])
    assert provider.last.texts("user") == ["A ticket", "Hi"]


def test_a_step_that_waits_for_a_person_goes_before_one_that_is_postponed(server, provider):
    document = workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"])
    put_with_webhook(server, add_step(document, "second", ["chat"], {"system_prompt": "You are second."}))
    document["edges"].append({"source": "webhook", "target": "second"})
    server.put(document | {"active": True})
    provider.script(call("calculator", expression="6*7"), "42.")
    provider.script(*[failure(503)] * 3, "Second.", to="You are second.")
    waiting = server.run(deliver(server))
    assert (waiting["status"], waiting["retry_at"]) == ("waiting", None)
    server.decide(waiting).raise_for_status()
    assert ended(server, waiting)["output"] == "42.\n\nSecond."


def test_a_run_can_be_postponed_after_its_approval(server, clock, provider, shop):
    put_with_webhook(server, with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, DOWN, "Refunded.")
    server.decide(waiting := server.run(deliver(server))).raise_for_status()
    assert postponed(server, waiting)["view"]["remark"].startswith("The model is busy")
    server.restart()
    clock.set(LATER)
    assert (ended(server, waiting)["output"], len(refunds(shop))) == ("Refunded.", 1)


def test_clearing_a_conversation_puts_its_postponed_delivery_into_the_inbox(server, provider):
    put_with_webhook(server, workflow(model_config(provider)), user="ada", chat="desk")
    provider.script(DOWN)
    run = postponed(server, deliver(server))
    server.api.delete("/workflows/helper/conversation", params={"user": "ada", "chat": "desk"}).raise_for_status()
    run = ended(server, run)
    assert run["needs_review"] is True
    assert run["can_run_again"] is True


def test_a_delivery_that_has_set_a_reminder_is_never_run_again(server, provider):
    put_with_webhook(server, workflow(model_config(provider), tools=["reminders"]))
    provider.script(call("schedule", text="Tea", at="in 1 hour"), failure(401))
    run = ended(server, deliver(server, key="once"))
    assert deliver(server, key="once")["run_id"] == run["run_id"]
    assert len(server.api.get("/schedules").json()) == 1


@ON_BOTH_DATABASES
def test_a_postponed_run_can_be_stopped_and_its_action_is_not_hidden(server, provider, shop):
    put_with_webhook(server, with_refunds(provider, shop))
    provider.script(REFUND, DOWN)
    run = postponed(server, deliver(server))
    server.api.post(f"/runs/{run['run_id']}/stop").raise_for_status()
    run = ended(server, run)
    assert run["status"] == "stopped"
    assert run["needs_review"] is True
    assert run["can_run_again"] is False
    assert [action["outcome"] for action in run["actions"]] == ["done"]


def test_a_persons_message_is_not_kept_waiting(server, provider):
    server.put(workflow(model_config(provider)))
    provider.script(DOWN)
    run = server.send()
    assert run["status"] == "failed"
    assert run["needs_review"] is False
    assert run["view"]["can_retry"] is True


async def test_time_that_parallel_agents_lose_to_their_provider_is_excused_once(storage):
    run = SimpleNamespace(waits_out_outages=True)
    execution = SimpleNamespace(control=SimpleNamespace(run=run), journal=Journal(storage, "one"))
    for since, execution.seconds_used in [(10, 40), (20, 50), (70, 75)]:
        excuse(execution, since)
    assert excused_seconds(execution) == 45
    await execution.journal.batch.close()


def test_after_a_day_it_gives_up_and_the_owner_sees_that(server, clock, provider):
    put_with_webhook(server, workflow(model_config(provider)))
    provider.respond = lambda _: DOWN
    run = postponed(server, deliver(server))
    clock.set("2040-01-03 07:30Z")
    assert "overloaded" in ended(server, run)["error"]
    assert [(each["run_id"], each["can_run_again"]) for each in server.api.get("/reviews").json()] == [
        (run["run_id"], True)
    ]


def test_a_run_postponed_while_the_clock_was_ahead_is_not_left_there(server, clock, provider):
    put_with_webhook(server, workflow(model_config(provider)))
    provider.script(DOWN, "Done.")
    clock.set("2040-02-01 07:00Z")
    run = postponed(server, deliver(server))
    server.kill()
    clock.set("2040-01-02 07:00Z")
    server.start()
    assert ended(server, run)["output"] == "Done."


@ON_BOTH_DATABASES
def test_a_wrong_key_fails_at_once_and_its_deliveries_can_be_run_again(server, provider):
    put_with_webhook(server, workflow(model_config(provider)))
    provider.respond = lambda _: failure(401, "Incorrect API key")
    failed = [ended(server, deliver(server, f"Ticket {number}", key=f"t{number}")) for number in range(3)]
    assert (len(provider.requests), len(server.api.get("/reviews").json())) == (3, 3)

    provider.respond = lambda request: f"Did {request.texts('user')[-1]}"
    again = f"/runs/{failed[0]['run_id']}/again"
    (first,) = server.api.post(again).raise_for_status().json()["run_ids"]
    assert server.api.post(again).status_code == 409
    assert deliver(server, "Ticket 0", key="t0")["run_id"] == first

    redelivered = deliver(server, "Ticket 1", key="t1")["run_id"]
    (last,) = server.api.post("/workflows/helper/failed-runs/again").raise_for_status().json()["run_ids"]
    outputs = [ended(server, {"run_id": run_id})["output"] for run_id in (first, redelivered, last)]
    assert outputs == ["Did Ticket 0", "Did Ticket 1", "Did Ticket 2"]
    assert (len(provider.requests), server.api.get("/reviews").json()) == (6, [])


def test_a_delivery_that_has_acted_is_never_run_again(server, provider, shop):
    put_with_webhook(server, with_refunds(provider, shop))
    provider.script(REFUND, failure(401))
    run = ended(server, deliver(server, key="once"))
    assert server.api.post(f"/runs/{run['run_id']}/again").status_code == 409
    assert server.api.post("/workflows/helper/failed-runs/again").json() == {"run_ids": []}
    assert deliver(server, key="once")["run_id"] == run["run_id"]
    assert len(refunds(shop)) == 1


@pytest.mark.parametrize("path", ["/runs/any/again", "/workflows/helper/failed-runs/again"])
def test_only_the_owner_runs_anything_again(server, provider, path):
    server.put(workflow(model_config(provider)))
    key = {"authorization": f"Bearer {server.new_key()['key']}"}
    assert httpx.post(f"{server.url}/api/v1{path}", headers=key).status_code in (401, 403)
