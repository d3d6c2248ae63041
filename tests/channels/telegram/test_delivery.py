"""Every message runs once and is answered, whatever goes wrong in between."""

import signal
import threading
from collections import Counter
from itertools import count, groupby

import pytest
from sqlalchemy import func, select, update

from deepnode.storage import trigger_tables as tables
from deepnode.triggers.records import drop_old_rows
from tests.support.replies import Reply, call
from tests.support.server import Server
from tests.support.servers import wait_until
from tests.support.telegram import Person
from tests.support.telegram_api import RefusalError, flood

WORK = (tables.inbox, tables.deliveries, tables.outbox)


def rows(storage, table):
    return storage.database.first(select(func.count()).select_from(table))[0]


def test_an_update_that_is_delivered_twice_runs_once(bot, api, mode):
    ada, api.repeats = bot.start(mode=mode), lambda update: True
    assert [ada.ask("one"), ada.ask("two")] == ["You said one", "You said two"]
    wait_until(lambda: not api.pending)
    assert (ada.ask("/stop"), len(bot.runs())) == ("Nothing is running.", 2)


def test_update_ids_may_jump_back(bot, api):
    ada = bot.start()
    ada.ask("one")
    api.update_ids = count(3)
    assert ada.ask("two") == "You said two"


def test_an_answer_outlasts_a_flood_wait_and_an_outage(bot, api):
    troubles = [flood(2), RefusalError(502, "Bad Gateway"), ConnectionError(), RefusalError(401, "Unauthorized")]

    def fail(method, fields):
        if method == "sendMessage" and troubles:
            raise troubles.pop(0)

    ada, api.before = bot.start(), fail
    ada.say("one")
    assert [ada.ask("two"), ada.next().text, troubles] == ["You said one", "You said two", []]


def test_a_reply_whose_receipt_is_lost_is_sent_again_but_not_run_again(bot, api, provider):
    def lose_the_first_receipt(method, fields):
        if method == "sendMessage" and len(api.sent) == 1:
            raise ConnectionError

    ada, api.after = bot.start(), lose_the_first_receipt
    assert [ada.ask("one"), ada.next().text, ada.ask("two")] == ["You said one", "You said one", "You said two"]
    assert len(provider.requests) == 2


def test_a_chat_that_is_blocked_or_flooded_holds_up_no_other(bot, api):
    def flood_grace(method, fields):
        if method == "sendMessage" and fields["chat_id"] == 8:
            raise flood(600)

    ada, api.before = bot.start(allow_everyone=True), flood_grace
    api.blocked.add(9)
    for user in (8, 9):
        Person(api, user).say("hi")
    wait_until(lambda: api.calls.count("sendMessage") == 2)
    assert ada.ask("hi") == "You said hi"
    wait_until(lambda: "refused a reply to the chat 9" in bot.server.log.read_text())
    api.blocked.clear()
    assert Person(api, 9).ask("back") == "You said back"


def test_an_answer_to_a_deleted_topic_goes_to_its_group(bot, api):
    bot.start()
    ada = Person(api, 7, -100, topic=5)
    api.topics.clear()
    ada.say("@Helper_bot hi")
    assert Person(api, 7, -100).next().text == "You said hi"


def test_an_answer_waits_while_the_workflow_is_off(bot, api, provider, mode):
    ada, hold = bot.start(mode=mode), threading.Event()
    provider.script(Reply("Kept.", hold=hold))
    ada.say("one")
    provider.wait_for(1)
    bot.server.put(bot.document() | {"active": False})
    assert bot.until("off")["name"] == "@Helper_bot"
    hold.set()
    ada.say("two")
    bot.start(mode=mode)
    assert [ada.next().text, ada.next().text] == ["Kept.", "You said two"]


def test_an_answer_outlasts_a_restart_and_a_clean_stop_repeats_nothing(own_bot, api, storage):
    def outage(method, fields):
        if method == "sendMessage":
            raise RefusalError(502, "Bad Gateway")

    def stop_server_midway(method, fields):
        if method == "sendMessage":
            api.after = lambda *_: None
            own_bot.server.process.send_signal(signal.SIGTERM)
            threading.Event().wait(1)

    ada, api.before = own_bot.start(), outage
    ada.say("one")
    wait_until(lambda: "sendMessage" in api.calls)
    own_bot.server.kill()
    api.before = lambda *_: None
    own_bot.server.start()
    assert ada.next().text == "You said one"
    wait_until(lambda: not rows(storage, tables.outbox))
    api.after = stop_server_midway
    assert ada.ask("two") == "You said two"
    own_bot.server.process.wait(60)
    own_bot.server.restart()
    assert ada.ask("three") == "You said three"

    wait_until(lambda: not rows(storage, tables.outbox))
    assert [row.arrival for row in storage.database.rows(select(tables.inbox))] == [None] * 3
    storage.database.change(update(tables.inbox).values(at=tables.inbox.c.at - 3 * 24 * 3600))
    drop_old_rows(storage.database, f"telegram:{api.id}")
    assert [rows(storage, table) for table in WORK] == [0, 0, 0]


@pytest.mark.slow
def test_20_chats_and_200_messages_with_repeats_flood_waits_and_a_kill(own_bot, api, provider, storage, mode):
    server, sends = own_bot.server, count(1)

    def flood_now_and_then(method, fields):
        if method == "sendMessage" and next(sends) % 9 == 0:
            raise flood(1)

    own_bot.start({"conversation_memory": True}, mode=mode, allow_everyone=True)
    api.before, api.repeats = flood_now_and_then, lambda update: update["update_id"] % 3 == 0
    people = [Person(api, user) for user in range(101, 121)]

    def send(numbers):
        for number in numbers:
            for person in people:
                person.say(f"{person.chat}-{number}")

    send(range(5))
    wait_until(lambda: len(api.sent) >= 20, 200)
    send(range(5, 8))
    wait_until(lambda: len(api.sent) >= 30, 200)
    server.kill()
    at_the_kill = {person.chat: len(person.replies) for person in people}
    send(range(8, 10))
    server.start()
    wait_until(lambda: all(person.replies and person.replies[-1].text.endswith("-9") for person in people), 250)

    runs = own_bot.runs()
    assert Counter(run["status"] for run in runs) == {"completed": 200}
    assert rows(storage, tables.inbox) == 200
    for person in people:
        sent, texts = [f"{person.chat}-{number}" for number in range(10)], [each.text for each in person.replies]
        assert [run["text"] for run in runs if run["chat"] == str(person.chat)] == sent
        # A call that ended just before the kill is made again, and both are counted.
        assert sum(run["usage"]["llm_calls"] for run in runs if run["chat"] == str(person.chat)) in (10, 11)
        assert [text for text, _ in groupby(texts)] == [f"You said {text}" for text in sent]
        # The one window: Telegram had taken a reply, and the server died before it could note that.
        repeated = [place for place in range(1, len(texts)) if texts[place] == texts[place - 1]]
        assert repeated in ([], [at_the_kill[person.chat]], [at_the_kill[person.chat] + 1])


@pytest.mark.databases("postgres")
def test_a_second_server_takes_the_bot_over_and_a_database_outage_loses_nothing(
    own_bot, api, provider, storage, postgres, tmp_path
):
    ada = own_bot.start({"require_approval": ["write_file"], "enable_filesystem": True})
    (tmp_path / "second").mkdir()
    with Server(tmp_path / "second") as second:
        provider.script(call("write_file", file_path="/a.txt", content="a\x00b"), "Written.")
        ada.say("write \x00 it")
        asked = ada.next()
        assert second.api.get(f"/workflows/{own_bot.id}/triggers").json()[0]["state"] == "online"
        assert api.calls.count("getMe") == 1
        wait_until(lambda: not rows(storage, tables.outbox))
        own_bot.server.kill()
        assert ada.press(asked, "Approve") == "Approved."
        assert (ada.next().text, ada.next().file) == ("Written.", ("a.txt", b"a\x00b"))
        wait_until(lambda: not rows(storage, tables.outbox))
        postgres.crash()
        try:
            ada.say("during the outage")
            wait_until(lambda: "Cannot use the PostgreSQL" in second.log.read_text())
        finally:
            postgres.start()
        assert (ada.next().text, ada.ask("after")) == ("You said during the outage", "You said after")
