"""Schedule nodes, and the reminders that an agent sets."""

import pytest

from tests.support.clock import moment
from tests.support.nodes import add_trigger, model_config, workflow
from tests.support.replies import call, calls, failure
from tests.support.servers import ON_BOTH_DATABASES, wait_until


def listed(server, **query):
    return server.api.get("/schedules", params=query).json()


def until_next(server, text):
    wait_until(lambda: listed(server)[0]["next_at"] == moment(text))


@pytest.fixture
def put(server, provider, clock):
    def make(agent=None, tools=(), **config):
        server.put(
            document := add_trigger(
                workflow(model_config(provider), agent, tools), "schedule", text="Brief me", **config
            )
        )
        return document

    return make


def test_a_tick_runs_in_its_conversation_and_may_have_nothing_to_say(server, provider, clock, put):
    put(cron="0 9 * * *", timezone="europe/berlin", user="7", chat="news")
    (own,) = listed(server)
    assert (own["repeats"], own["next_at"]) == ("At 09:00 every day", moment("2040-01-02 08:00Z"))
    provider.script("Rain.", "**NOTHING_TO_REPORT**")
    for count, day in enumerate(("02", "03"), 1):
        clock.set(f"2040-01-{day} 08:00Z")
        run = server.runs(count)[-1]
        assert (run["origin"], run["user"], run["chat"], run["is_silent"]) == ("schedule", "7", "news", count == 2)
    server.send()
    assert ["NOTHING_TO_REPORT" in each.text for each in provider.requests] == [True, True, False]


def test_downtime_is_caught_up_on_once_and_time_switched_off_is_not(server, clock, put):
    document = put(cron="0 * * * *")
    server.kill()
    clock.set("2040-01-05 12:20Z")
    server.start()
    assert [run["payload"]["due_at"] for run in server.runs(1)] == [moment("2040-01-05 12:00Z")]
    server.put(document | {"active": False})
    assert listed(server) == []
    clock.set("2040-01-06 12:20Z")
    server.put(document)
    assert (listed(server)[0]["next_at"], len(server.runs())) == (moment("2040-01-06 13:00Z"), 1)


@ON_BOTH_DATABASES
@pytest.mark.parametrize("restarts", [False, True])
def test_a_schedule_recovers_from_a_clock_that_was_ahead_and_runs_no_time_twice(server, clock, put, restarts):
    put(cron="0 9 * * *")
    clock.set("2040-02-01 09:30Z")
    server.runs(1)
    if restarts:
        server.kill()
    clock.set("2040-01-02 07:05Z")
    if restarts:
        server.start()
    until_next(server, "2040-01-02 09:00Z")
    for count, day in enumerate(("01-02", "01-31"), 2):
        clock.set(f"2040-{day} 09:00Z")
        server.runs(count)
    clock.set("2040-02-01 09:00Z")
    until_next(server, "2040-02-02 09:00Z")
    due = [moment(f"2040-{day} 09:00Z") for day in ("02-01", "01-02", "01-31")]
    assert [run["payload"]["due_at"] for run in server.runs()] == due


def test_a_clock_that_was_behind_leaves_no_time_to_catch_up_on(server, clock, put):
    put(cron="0 9 * * *")
    clock.set("2039-01-02 07:00Z")
    until_next(server, "2039-01-02 09:00Z")
    clock.set("2040-01-02 07:05Z")
    until_next(server, "2040-01-02 09:00Z")
    assert server.runs() == []


def test_a_tick_is_skipped_while_the_last_one_waits(server, provider, clock, put):
    put({"require_approval": ["calculator"]}, ["calculator"], cron="0 * * * *")
    provider.script(call("calculator", expression="1"))
    clock.set("2040-01-02 08:00Z")
    (waiting,) = server.runs(1)
    clock.set("2040-01-02 09:00Z")
    until_next(server, "2040-01-02 10:00Z")
    assert (listed(server)[0]["skipped"], [run["status"] for run in server.runs()]) == (1, ["waiting"])
    server.decide(waiting)
    server.run(waiting)
    clock.set("2040-01-02 10:00Z")
    assert [run["status"] for run in server.runs(2)] == ["completed"] * 2


def test_one_that_keeps_failing_is_paused_until_it_is_resumed(server, provider, clock, put):
    put(cron="0 * * * *")
    provider.script(failure(401), "Fine.", *[failure(401, "Incorrect API key")] * 3)
    for count in range(1, 6):
        clock.set(f"2040-01-02 {7 + count:02}:00Z")
        server.runs(count)
    (paused,) = wait_until(lambda: listed(server, paused=True))
    (status,) = server.api.get("/workflows/helper/triggers").json()
    assert status["state"] == "problem"
    assert "Incorrect API key" in status["detail"]
    clock.set("2040-01-02 20:30Z")
    assert server.api.post(f"/schedules/{paused['id']}/resume").json()["next_at"] == moment("2040-01-02 21:00Z")
    assert len(server.runs()) == 5


def test_run_now_works_in_a_workflow_that_is_off_and_times_are_read_back(server, put):
    server.put(put() | {"active": False})
    started = server.api.post("/workflows/helper/triggers/schedule/runs").json()
    assert (server.run(started)["status"], started["origin"]) == ("completed", "schedule")
    assert server.api.post("/workflows/helper/triggers/chat/runs").status_code == 404
    reading = server.api.post("/schedule-readings", json={"cron": "30 7 * * 1-5", "timezone": "Asia/Tokyo"}).json()
    assert reading["next_times"] == [moment(f"2040-01-0{day} 07:30+09:00") for day in (3, 4, 5)]
    assert server.api.post("/schedule-readings", json={"cron": "0 25 * * *"}).status_code == 422


@pytest.fixture
def remind(server, provider, clock):
    """Returns the results of the tool calls."""
    server.put(workflow(model_config(provider), {"conversation_memory": True}, ["reminders"], timezone="Europe/Berlin"))

    def run(*replies, **speaker):
        provider.script(calls(*replies), "Done.")
        server.send(**speaker)
        return provider.last.results[-len(replies) :]

    return run


@ON_BOTH_DATABASES
def test_reminders_come_back_in_their_conversation_and_set_no_others(server, provider, clock, remind):
    remind(
        call("schedule", text="Tea", at="2040-01-02 09:00"),
        call("schedule", text="Stretch", cron="0 10 * * *"),
        user="7",
    )
    assert [each["next_at"] for each in listed(server)] == [moment("2040-01-02 08:00Z"), moment("2040-01-02 09:00Z")]
    server.restart()
    provider.script(call("schedule", text="Again", at="in 10 minutes"), "Time for tea.")
    clock.set("2040-01-02 08:00Z")
    run = server.runs(2)[-1]
    assert run["user"] == "7"
    assert run["origin"] == "schedule"
    assert run["text"].endswith("Tea")
    assert run["output"] == "Time for tea."
    assert "cannot set a reminder" in provider.last.results[-1]
    assert "NOTHING" not in provider.last.text
    clock.set("2040-01-02 09:00Z")
    assert server.runs(3)[-1]["text"].endswith("Stretch")
    assert [each["next_at"] for each in listed(server)] == [moment("2040-01-03 09:00Z")]
    server.api.delete("/workflows/helper/user?user=7").raise_for_status()
    assert listed(server) == []


@ON_BOTH_DATABASES
def test_a_repeating_reminder_recovers_from_a_clock_that_was_ahead(server, clock, remind):
    remind(call("schedule", text="Stretch", cron="0 10 * * *"), call("schedule", text="Tax", at="2040-06-01 09:00"))
    clock.set("2040-02-01 07:00Z")
    server.runs(2)
    clock.set("2040-01-02 07:05Z")
    until_next(server, "2040-01-02 09:00Z")
    clock.set("2040-01-02 09:00Z")
    assert server.runs(3)[-1]["payload"]["due_at"] == moment("2040-01-02 09:00Z")
    assert [each["next_at"] for each in listed(server)] == [moment("2040-01-03 09:00Z"), moment("2040-06-01 07:00Z")]


def test_a_reminder_belongs_to_its_conversation(server, remind):
    remind(call("schedule", text="Tea", at="in 2 hours"), call("schedule", text="Lunch", at="in 1 day"), user="7")
    tea, lunch = listed(server)
    assert remind(call("list_schedules"), call("cancel_schedule", id=tea["id"]), user="8") == [
        "There are none.",
        "Error: there is no such reminder. The reminders are:\nThere are none.",
    ]
    assert remind(call("cancel_schedule", id=tea["id"]), user="7") == ["It is cancelled."]
    assert [server.api.delete(f"/schedules/{lunch['id']}").status_code for _ in range(2)] == [204, 404]


def test_a_reminder_that_cannot_be_is_refused_with_the_reason(server, remind):
    wrong = {
        "It is now Mon 2040-01-02 08:00 (Europe/Berlin)": {"at": "2040-01-01 09:00"},
        "clear time of day": {"at": "tomorrow"},
        "at most every 5 minutes": {"cron": "0,2 9 * * *"},
        "hour is impossible": {"cron": "0 24 * * *"},
        "no time zone": {"at": "in 1 hour", "timezone": "Mars"},
        "either": {},
    }
    results = remind(*(call("schedule", text="Tea", **arguments) for arguments in wrong.values()))
    assert ([words in result for words, result in zip(wrong, results, strict=True)], listed(server)) == ([True] * 6, [])
    results = remind(*(call("schedule", text=f"Tea {number}", at="in 1 hour") for number in range(21)))
    assert (len(listed(server)), sum("which is the limit" in each for each in results)) == (20, 1)


def test_a_reminder_waits_while_its_workflow_is_broken(server, clock, remind):
    remind(call("schedule", text="Tea", at="in 1 hour"))
    document = server.api.get("/workflows/helper").json()
    server.put(document | {"edges": []})
    clock.set("2040-01-02 09:00Z")
    wait_until(lambda: listed(server)[0]["trouble"])
    server.put(document)
    clock.set("2040-01-02 10:00Z")
    assert server.runs(2)[-1]["text"].endswith("Tea")
