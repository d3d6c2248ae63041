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
    assert (reply.text, reply.styled("bold"), user.next().file) == ("A late reply.", ["late"], ("list.txt", b"tea"))
    upgraded.script("chatting", "Welcome back.")
    assert user.ask("Again.") == "Welcome back."
    assert "A **late** reply." in upgraded.request_to("chatting").texts("assistant")


def test_an_unsent_question_arrives_and_can_be_approved(upgraded, person):
    user = person(8)
    upgraded.script("chatting", "Paid.")
    user.press(user.next(), "Approve")
    assert (user.next().text, upgraded.ledger("chat 8")) == ("Paid.", ["paid chat 8"])


def test_the_buttons_that_the_release_sent_still_work(upgraded, person):
    user, asked = person(9), Sent(**upgraded.recorded["asked"])
    upgraded.telegram.sent.insert(0, asked)
    upgraded.script("chatting", "Paid.")
    user.press(user.next(), "Approve")
    assert (user.next().text, upgraded.ledger("chat 9")) == ("Paid.", ["paid chat 9"])
