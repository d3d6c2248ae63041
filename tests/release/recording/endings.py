"""A finished run for each way in which the second release could end one. Each has a conversation of its own."""

import threading
from dataclasses import replace

from tests.release.recording.first_features import document
from tests.support.nodes import add_trigger
from tests.support.replies import Reply, call, failure
from tests.support.servers import wait_until

CALCULATE = call("calculator", expression="6*7")


def send_and_hold(site, name, reply, **body):
    """Returns a run whose model call is under way, and the event that lets the model reply."""
    release, before = threading.Event(), len(site.provider.requests)
    site.provider.script(replace(reply, hold=release))
    run = site.send(name, "Take your time.", wait=False, **body)
    site.provider.wait_for(before + 1)
    return run, release


def joined_to(site, run):
    history = site.read(f"/runs?workflow={run['workflow_id']}")
    [joined] = [each for each in map(site.server.run, history) if each["joined_to"] == run["run_id"]]
    return joined


def by_the_model(site):
    site.server.put(document("ending"))
    for label, replies in {
        "answered": ["Here you are."],
        "cut by its token limit": [Reply("The first half of", finish="length")],
        "no answer": ["", ""],
        "no answer within its token limit": [Reply(finish="length")] * 2,
        "refused by the model": [Reply(finish="content_filter")],
        "failed": [failure(400, "no such model")],
    }.items():
        site.provider.script(*replies)
        yield label, site.send("ending", "Answer me.", user=label)


def by_a_schedule(site):
    scheduled = add_trigger(document("silent"), "schedule", text="Any news?")
    site.server.put(scheduled | {"active": False})
    site.provider.script("NOTHING_TO_REPORT")
    started = site.api.post("/workflows/silent/triggers/schedule/runs").raise_for_status().json()
    yield "nothing to report", site.server.run(started)


def by_a_limit(site):
    for label, name, agent, daily in [
        ("limit of model calls reached", "few_calls", {"max_model_calls": 1}, {}),
        ("limit of tokens reached", "few_tokens", {"max_total_tokens": 100}, {}),
        ("limit of cost reached", "little_money", {"max_cost_usd": 0.00001}, {}),
        ("daily limit reached", "little_money_a_day", {}, {"daily_cost_usd": 0.01}),
    ]:
        site.server.put(document(name, ["calculator"], **agent) | {"limits": daily})
        site.provider.script(replace(CALCULATE, usage=(100_000, 10)))
        yield label, site.send(name, "Work it out.")
    site.server.put(document("little_time", max_seconds=1))
    # A call that stays silent is tried again.
    site.script("little_time", *[Reply(hold=threading.Event())] * 3)
    yield "limit of time reached", site.send("little_time", "Take your time.")


def by_a_person(site):
    site.server.put(document("stopping", ["calculator"], require_approval=["calculator"]))
    run, _ = send_and_hold(site, "stopping", Reply("Too late."), user="stops")
    site.api.post(f"/runs/{run['run_id']}/stop").raise_for_status()
    yield "stopped", site.server.run(run)

    site.provider.script(CALCULATE, "Something else, then.")
    run = site.send("stopping", "Work it out.", user="moves on")
    site.send("stopping", "Never mind.", user="moves on")
    yield "superseded", site.server.run(run)

    site.provider.script(CALCULATE)
    run = site.send("stopping", "Work it out.", user="clears")
    site.api.delete("/workflows/stopping/conversation", params={"user": "clears"}).raise_for_status()
    yield "stopped by clearing", site.server.run(run)


def by_joining(site):
    site.server.put(document("joining", ["calculator"], while_busy="steer", enable_questions=True))
    run, release = send_and_hold(site, "joining", CALCULATE, user="steers")
    site.provider.script("It is 42, in words forty-two.")
    site.send("joining", "In words, too.", wait=False, user="steers")
    release.set()
    yield "steered", site.server.run(run)
    yield "joined by steering", joined_to(site, run)

    site.provider.script(call("ask_user", question="Which day?"), "Friday it is.")
    run = site.send("joining", "Book it.", user="answers")
    yield "answered after a question", site.send("joining", "Friday", user="answers")
    yield "joined as an answer", joined_to(site, run)


def after_a_side_effect(site):
    posting = document("posting", ["http_request"], require_approval=["http_request"])
    posting["nodes"][-1]["config"] = {"allowed_hosts": ["127.0.0.1"]}
    site.server.put(posting)
    site.provider.pages["/refunds"] = {"refunded": 12}
    post = call("http_request", method="POST", url=f"{site.provider.root}/refunds", body={"order": 12})
    site.provider.script(post, failure(400, "no such model"))
    run = site.send("posting", "Refund order 12.")
    site.server.decide(run).raise_for_status()
    wait_until(lambda: site.server.run(run)["status"] == "failed")
    assert "refunded" in site.provider.last.results[-1]
    yield "failed after an approved POST", site.server.run(run)


def end_runs_in_every_way(site):
    """Returns the runs by their labels."""
    ways = (by_the_model, by_a_schedule, by_a_limit, by_a_person, by_joining, after_a_side_effect)
    return {label: run for way in ways for label, run in way(site)}
