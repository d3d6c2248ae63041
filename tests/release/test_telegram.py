"""The release's bot carries on with its stored token. Each test has a chat of its own."""

from itertools import count

import pytest

from tests.support.telegram import Person
from tests.support.telegram_api import Sent


@pytest.fixture
def person(upgraded):
    # An id that the release has seen would count as a repeat.
    upgraded.telegram.update_ids = count(next(upgraded.telegram.update_ids) + 1000)
    return lambda user: Person(upgraded.telegram, user)


def test_an_unsent_reply_and_its_file_arrive_once_and_the_chat_goes_on(upgraded, person):
    user = person(7)
    reply = user.next()
    assert reply.text == "A late reply."
    assert reply.styled("bold") == ["late"]
    assert user.next().file == ("list.txt", b"tea")
    upgraded.script("chatting", "Welcome back.")
    assert user.ask("Again.") == "Welcome back."
    assert "A **late** reply." in upgraded.request_to("chatting").texts("assistant")


def test_an_unsent_question_arrives_and_can_be_approved(upgraded, person):
    user = person(8)
    upgraded.script("chatting", "Paid.")
    user.press(user.next(), "Approve")
    assert user.next().text == "Paid."
    assert upgraded.ledger("chat 8") == ["paid chat 8"]


def test_the_buttons_that_the_release_sent_still_work(upgraded, person):
    user, asked = person(9), Sent(**upgraded.recorded["asked"])
    upgraded.telegram.sent.insert(0, asked)
    upgraded.script("chatting", "Paid.")
    user.press(user.next(), "Approve")
    assert user.next().text == "Paid."
    assert upgraded.ledger("chat 9") == ["paid chat 9"]


def test_a_message_in_the_inbox_is_answered_with_its_file(second):
    assert Person(second.telegram, 10).next().text == "ok"
    [run] = second.read("/workflows/chatting/conversation?user=telegram-10&chat=10")
    assert run["text"] == "Keep this."
    assert second.read(f"/runs/{run['run_id']}/files?path=slow.txt") == b"A slow file.".hex()


def test_the_answer_of_a_run_that_was_under_way_is_delivered(second):
    assert Person(second.telegram, 11).next().text == "ok"


def test_a_reminder_reaches_the_chat_in_which_it_was_set(second):
    assert Person(second.telegram, 12).next().text == "ok"
    reminded = second.read("/workflows/chatting/conversation?user=telegram-12&chat=12")[-1]
    assert "Water the plants" in reminded["text"]
