"""A bot's owners get a hand-over, answer it and give it back."""

import re

from deepnode.runs.owed_replies import OwedReplies
from deepnode.spec.identity import Speaker
from tests.support.handover import AGENT_IS_BACK, HAND_OVER, PERSON_ASKED, Staff, records_in
from tests.support.replies import Reply, call
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.telegram import PATIENCE, Person

AGENT = {"enable_handover": True, "conversation_memory": True}
GIVE_BACK = "Give back to the agent"


def grace_on(api):
    return Person(api, 9, first_name="Grace", username="grace_private")


def quoting(person, sent):
    """The fields of a message that replies to one of the bot's."""
    content = {"document": person.file(sent.file[1], sent.file[0])} if sent.file else {"text": sent.text}
    return {"reply_to_message": person.message(message_id=sent.id, **content, **{"from": person.api.user})}


def until(person, text):
    return wait_until(lambda: [each for each in person.replies if text in each.text], PATIENCE)[0]


def code_in(sent):
    return re.match(r"#(\w+) ", sent.text)[1]


def test_an_owner_answers_by_replying_and_gives_it_back_with_the_button(bot, api, provider):
    ada, grace = bot.start(AGENT, owners=[9]), grace_on(api)
    provider.script(HAND_OVER)
    assert PERSON_ASKED in ada.ask("A person, please")
    card = grace.next()
    for part in ("Ada (telegram-7)", "Reason: They want a person.", "User: A person, please"):
        assert part in card.text

    grace.say("How can I help?", **quoting(grace, card))
    assert ada.next().text == "Reply from Grace:\n\nHow can I help?"
    assert "Grace has replied: How can I help?" in grace.next().text

    ada.say(caption="It came broken", document=ada.file(b"a crack", "damage.txt"))
    assert "wrote:\nIt came broken" in grace.next().text
    damage = grace.next()
    assert damage.file == (f"{code_in(card)}-damage.txt", b"a crack")
    grace.say(document=grace.file(b"a label", "label.txt"), **quoting(grace, damage))
    assert ada.next().text == "Reply from Grace:"
    assert ada.next().file == ("label.txt", b"a label")

    buttons = dict(card.buttons)
    assert ada.press(card, GIVE_BACK, buttons=buttons) == "Only the owner can decide this."
    assert grace.press(card, GIVE_BACK) == "The agent has the conversation again."
    assert AGENT_IS_BACK in ada.next().text
    assert ada.ask("Thanks") == "You said Thanks"
    assert [line.get("name") for line in records_in(provider.last)[0]] == ["Grace", None, "Grace"]

    ada.ask("/person")
    assert grace.press(card, GIVE_BACK, buttons=buttons) == "This hand-over has ended."
    grace.say("Too late", **quoting(grace, card))
    until(grace, "Nothing was sent")
    assert Staff.of(bot.server, bot.runs()[0]).handover()["author"] == ""
    assert len(provider.requests) == 2


def test_only_an_owner_has_the_commands(bot, api):
    ada, bob, grace = bot.start(AGENT, owners=[9]), Person(api, 8), grace_on(api)
    ada.ask("/person My parcel is lost")
    card = grace.next()
    assert "Reason: My parcel is lost" in card.text
    code = code_in(card)
    assert bob.ask(f"/reply {code} Send me your card").startswith("You said")
    assert bob.ask("Me too", **quoting(bob, card)).startswith("You said")
    assert code in grace.ask("/reply Hello")
    assert "empty" in grace.ask(f"/reply {code}")
    assert grace.ask(f"/back {code}") == "The agent has the conversation again."
    assert AGENT_IS_BACK in ada.next().text


@ON_BOTH_DATABASES
def test_a_reply_passes_a_waiting_call_and_a_restart_repeats_nothing(own_bot, api, provider, storage, gate):
    agent = AGENT | {"require_approval": ["calculator"], "approver": "owner"}
    ada, grace = own_bot.start(agent, ["calculator"], owners=[9]), grace_on(api)
    provider.script(call("calculator", expression="6*7"), Reply("It is 42.", hold=gate))
    ada.ask("Six times seven?")
    approval = until(grace, "May I use")
    assert PERSON_ASKED in ada.ask("/person")
    code = code_in(until(grace, "asks for a person"))
    grace.say(f"/reply {code} One moment.")
    assert "One moment." in ada.next().text
    grace.press(approval, "Approve")
    staff = Staff.of(own_bot.server, first := own_bot.runs()[0])
    staff.until_held(first)
    ada.say("Thank you")
    until(grace, "Thank you")
    ada.ask("/help")
    grace.say("/tasks")
    until(grace, "There are no tasks")

    own_bot.server.restart()
    grace.say(f"/back {code}")
    provider.wait_for(2)
    # The answer comes just after the notice has become a later delivery than its own.
    conversation_id = Speaker(first["user"], first["chat"]).conversation_id(first["workflow_id"])
    wait_until(lambda: not OwedReplies(storage.database).of_handovers(conversation_id))
    gate.set()
    until(ada, "It is 42.")
    assert AGENT_IS_BACK in ada.replies[-2].text
    for text in ("asks for a person", "has replied", "wrote:\nThank you"):
        assert sum(text in each.text for each in grace.replies) == 1
