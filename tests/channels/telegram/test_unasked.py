"""What reaches a chat by itself: reports, scheduled runs, reminders, and runs that were started over HTTP."""

import threading
import time

from sqlalchemy import select

from deepnode.storage.run_table import runs
from tests.support.nodes import add_trigger, helper
from tests.support.replies import Reply, call, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.telegram import Person

SCOUT = {"conversation_memory": True, "enable_filesystem": True, "subagents": [helper("scout", background=True)]}
SUM = call("calculator", expression="6*7")


def test_a_task_asks_in_the_chat_and_its_report_arrives_with_its_file(bot, provider):
    ada = bot.start(SCOUT | {"require_approval": ["write_file"]})
    provider.script(task("scout", "Find gold"), "On it.", "Hello.", "Here it is.")
    provider.script(call("write_file", file_path="/found.md", content="gold"), "Found.", to="the scout")
    ada.say("Go")
    answer, asked = sorted([ada.next(), ada.next()], key=lambda each: bool(each.buttons))
    assert answer.text == "On it."
    assert "the subagent scout" in asked.text
    assert ada.ask("hi") == "Hello."
    assert "scout, waiting: Find gold" in ada.ask("/tasks")
    ada.press(asked, "Approve")
    assert (ada.next().text, ada.next().file) == ("Here it is.", ("found.md", b"gold"))
    assert "660 tokens" in ada.ask("/cost")


def test_stop_and_new_say_what_becomes_of_tasks_and_reminders(bot, provider):
    ada, gate = bot.start(SCOUT, ["reminders"]), threading.Event()
    assert ada.ask("/tasks") == "There are no tasks and no reminders."
    provider.script(call("schedule", text="Tea", at="in 1 hour"), "Set.", *[task("scout"), "On it."] * 2)
    provider.script(*[Reply("Found.", hold=gate)] * 2, to="the scout")
    assert [ada.ask("Remind me"), ada.next().text] == ["Set.", "Reminder set: Tea"]
    for command in ("/stop", "/new"):
        ada.ask("Go")
        assert ada.ask(command).endswith("I have stopped 1 background task. I have kept 1 reminder; see /tasks.")
    listed = ada.ask("/tasks")
    assert listed.startswith("Reminders:")
    assert "Tea" in listed
    gate.set()


def test_a_run_over_http_is_delivered_only_when_asked_and_only_to_those_allowed(bot, api, provider):
    ada = bot.start({"require_approval": ["calculator"]}, ["calculator"])

    def send(text, user=7, **more):
        body = {"text": text, "user": f"telegram-{user}", "chat": str(user), **more}
        return bot.server.api.post(f"/workflows/{bot.id}/runs?wait=true", json=body).json()

    send("quiet")
    send("for a stranger", user=99, deliver=True)
    provider.script(SUM)
    send("loud", deliver=True)
    ada.press(ada.next(), "Approve")
    assert (ada.next().text, len(ada.replies), Person(api, 99).replies) == ("You said loud", 2, [])


@ON_BOTH_DATABASES
def test_replies_for_a_bot_that_cannot_start_rest_until_it_does(own_bot, api, storage):
    ada, server = own_bot.start(), own_bot.server
    assert ada.ask("hi") == "You said hi"
    server.put(own_bot.document(credential="gone"))
    own_bot.until("problem")
    for text in ("one", "two", "three"):
        body = {"text": text, "user": "telegram-7", "chat": "7", "deliver": True}
        server.api.post(f"/workflows/{own_bot.id}/runs?wait=true", json=body).raise_for_status()

    # Nothing looks at a run before its `deliver_at`.
    resting = select(runs.c.id).where(runs.c.deliver_at > time.time() + 29 * 24 * 3600)
    wait_until(lambda: len(storage.database.rows(resting)) == 3)
    server.restart()
    own_bot.start()
    assert [ada.next().text for _ in range(3)] == ["You said one", "You said two", "You said three"]
    assert storage.database.rows(resting) == []


def test_a_schedule_is_silent_or_sends_and_its_owner_hears_of_the_first_failure_and_the_pause(
    clock, own_bot, api, provider
):
    document = own_bot.document(owners=[9])
    own_bot.server.put(
        add_trigger(document, "schedule", cron="0 * * * *", text="Brief me", user="telegram-7", chat="7")
    )
    ada, owner = Person(api), Person(api, 9)
    provider.script("NOTHING_TO_REPORT", "Rain.", *[failure(401)] * 3)
    for count in range(1, 6):
        clock.set(f"2040-01-02 {7 + count:02}:00Z")
        own_bot.server.runs(count, own_bot.id)
    assert ([ada.next().text[:5] for _ in range(4)], ada.progress) == (["Rain.", "Sorry", "Sorry", "Sorry"], [])
    assert "It is in the Inbox" in owner.next().text
    assert "failed 3 times in a row, so it is paused" in owner.next().text
    assert (owner.ask("/tasks"), len(owner.replies)) == ("There are no tasks and no reminders.", 3)


def test_a_reminder_arrives_in_its_topic_and_ends_with_its_users_access(clock, own_bot, api, provider):
    own_bot.start({}, ["reminders"], allowed_users=["@ada"])
    ada = Person(api, 7, chat=-100, topic=5, username="ada")
    provider.script(call("schedule", text="Stretch", cron="0 * * * *"), "Set.", "Time to stretch.")
    ada.ask(f"@{api.user['username']} remind me")
    assert ada.next().text == "Reminder set: Stretch"
    clock.set("2040-01-02 08:00Z")
    assert ada.next().text == "Time to stretch."
    own_bot.start({}, ["reminders"], allowed_users=[8])
    clock.set("2040-01-02 09:00Z")
    wait_until(lambda: own_bot.server.api.get("/schedules").json() == [])
    assert len(own_bot.runs()) == 2


def test_a_postponed_reminder_holds_up_no_answer_and_arrives_later(clock, own_bot, provider):
    ada = own_bot.start({"conversation_memory": True}, ["reminders"])
    provider.script(call("schedule", text="Tea", at="in 5 minutes"), "Set.", failure(503, retry_after="600"))
    assert [ada.ask("Remind me"), ada.next().text] == ["Set.", "Reminder set: Tea"]
    clock.set("2040-01-02 07:06Z")
    wait_until(lambda: own_bot.server.api.get("/ready").json()["postponed"])
    provider.script("Hello.", "Time for tea.")
    assert ada.ask("Hi") == "Hello."

    own_bot.server.restart()
    clock.set("2040-01-02 08:00Z")
    # The kill may come before the last reply is noted as sent.
    wait_until(lambda: ada.next().text == "Time for tea.")
