"""One decision, whichever channel makes it."""

import json

import pytest

from tests.support.nodes import helper
from tests.support.replies import call, calls, task
from tests.support.servers import wait_until
from tests.support.shop import paid, refund
from tests.support.site import Site
from tests.support.telegram import Person
from tests.support.wary_shop import SUM, wary_shop

GATED = {"require_approval": ["calculator"], "conversation_memory": True}


def question(person, provider, text="sum"):
    provider.script(call("calculator", expression="6*7"), "Finished.")
    person.say(text)
    return person.next()


def outcome(asked):
    wait_until(lambda: not asked.buttons)
    return asked.text.rpartition("\n")[2]


def test_only_the_asking_user_decides_and_only_once(bot, api, provider, mode):
    bot.start(GATED, ["calculator"], mode=mode)
    ada, grace = Person(api, 7, -100), Person(api, 8, -100)
    asked = question(ada, provider, "@Helper_bot sum")
    buttons = asked.buttons
    assert (asked.styled("bold"), json.loads(asked.styled("pre")[0])) == (["calculator"], {"expression": "6*7"})
    assert "Only the person who asked" in grace.press(asked, "Approve")
    assert "no longer open" in ada.press(asked, "Approve", buttons={"Approve": "approve:unknown"})
    waiting = bot.last_run()
    assert ada.press(asked, "Approve") == "Approved."
    assert ada.press(asked, "Reject", buttons=buttons) == "Too late: this call is already approved."
    assert (ada.next().text, provider.last.results, outcome(asked)) == ("Finished.", ["42"], "Approved")
    assert bot.server.decide(waiting, "reject").status_code == 409


def test_tools_can_be_allowed_for_the_conversation_only_where_that_is_offered(bot, api, provider):
    provider.script(SUM, refund(1), refund(2), "Paid.")
    ada, allow = Person(api), "Allow for this conversation"
    with Site() as shop:
        document = wary_shop(provider, shop, require_approval=["calculator"]) | {"id": bot.id, "active": True}
        document["nodes"][0] = bot.document()["nodes"][0]
        bot.server.put(document)
        ada.say("Pay")
        listed = ada.next()
        assert list(listed.buttons) == ["Approve", "Reject"]
        forged = {allow: listed.buttons["Approve"].replace("approve", "conversation")}
        assert "no longer open" in ada.press(listed, allow, buttons=forged)
        ada.press(listed, "Approve")
        assert ada.press(ada.next(), allow) == "Approved."
        assert ada.next().text == "Paid."
    assert paid(shop) == [1, 2]


def test_a_question_can_be_answered_after_a_restart(own_bot, api, provider):
    ada = own_bot.start(GATED, ["calculator"])
    asked = question(ada, provider)
    ada.ask("/help")  # Once this has come, the question is no longer in the outbox.
    own_bot.server.restart()
    assert ada.press(asked, "Reject") == "Rejected."
    wait_until(lambda: ada.replies[-1].text == "Finished.")
    assert "rejected" in provider.last.results[0]
    assert (outcome(asked), sum("calculator" in each.text for each in ada.replies)) == ("Rejected", 1)


@pytest.mark.parametrize(("decision", "shown"), [("approve", "Approved"), ("reject", "Rejected")])
def test_a_decision_on_the_canvas_reaches_the_chat(bot, provider, decision, shown):
    ada = bot.start(GATED, ["calculator"])
    asked = question(ada, provider)
    bot.server.decide(bot.last_run(), decision).raise_for_status()
    assert (ada.next().text, outcome(asked)) == ("Finished.", shown)


def test_two_calls_of_a_subagent_are_decided_in_two_places(bot, provider):
    provider.script(task("clerk"), "Finished.")
    provider.script(
        calls(call("calculator", expression="1+1"), call("calculator", expression="2+2")), "ok", to="the clerk"
    )
    ada = bot.start({**GATED, "subagents": [helper("clerk")]}, ["calculator"])
    ada.say("sums")
    first, second = ada.next(), ada.next()
    assert "the subagent clerk" in first.text
    bot.server.decide(bot.last_run(), "edit", args={"expression": "5+5"}).raise_for_status()
    assert (outcome(first), ada.press(second, "Approve")) == ("Approved with changes", "Approved.")
    assert (ada.next().text, provider.sent_to("the clerk")[-1].results[1]) == ("Finished.", "4")


def test_a_newer_message_ends_the_question(bot, provider):
    ada = bot.start(GATED, ["calculator"])
    asked = question(ada, provider)
    buttons = asked.buttons
    assert "a newer message arrived" in ada.ask("never mind")
    assert (ada.next().text, outcome(asked)) == ("Finished.", "The run has ended")
    assert ada.press(asked, "Approve", buttons=buttons).startswith(
        "Too late: the run was stopped because a newer message"
    )


def test_a_stop_on_the_canvas_reaches_the_chat(bot, provider):
    ada = bot.start(GATED, ["calculator"])
    asked = question(ada, provider)
    bot.server.api.post(f"/runs/{bot.last_run()['run_id']}/stop")
    assert (ada.next().text[:7], outcome(asked)) == ("Stopped", "The run has ended")


def test_long_arguments_are_shown_in_full_and_a_removed_user_cannot_decide(bot, provider):
    arguments = {"file_path": "/a\u202e.txt", "content": "😀" * 5000}
    provider.script(call("write_file", **arguments))
    settings = {"enable_filesystem": True, "require_approval": ["write_file"]}
    ada = bot.start(settings)
    ada.say("write")
    whole, asked = ada.next(), ada.next()
    assert json.loads(whole.file[1]) == arguments
    assert "/a\\u202e.txt" in asked.text
    bot.start(settings, allowed_users=[])
    assert "not allowed" in ada.press(asked, "Approve")
