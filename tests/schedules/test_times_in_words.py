"""When a reminder is due, however the model writes it."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from deepnode import InputError
from deepnode.schedules.nodes.times_in_words import moment_meant

BERLIN = ZoneInfo("Europe/Berlin")
# A Tuesday. The clocks go forward on the 25th.
NOW = datetime(2040, 3, 20, 12, 0, tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("in 1 hour 30 minutes", "03-20 13:30"),
        ("in half an hour", "03-20 12:30"),
        ("+90m", "03-20 13:30"),
        ("in two hours", "03-20 14:00"),
        ("in 6 days", "03-26 12:00"),
        ("in 144 hours", "03-26 13:00"),
        ("Tomorrow 09:00", "03-21 09:00"),
        ("tomorrow at nine pm", "03-21 21:00"),
        ("09:00", "03-21 09:00"),
        ("15:00", "03-20 15:00"),
        ("in 6 days at 9am", "03-26 09:00"),
        ("on Friday at noon", "03-23 12:00"),
        ("next Monday 09:00", "03-26 09:00"),
        ("Tue 27 March 18:00", "03-27 18:00"),
        ("on the 5th of April at 9am", "04-05 09:00"),
        ("at midnight", "03-21 00:00"),
        ("1h30m", "03-20 13:30"),
        ("13/04/2040 09:00", "04-13 09:00"),
        ("2040-04-03 09:00", "04-03 09:00"),
        ("2040-04-03T09:00:00Z", "04-03 11:00"),
    ],
)
def test_a_clear_time_is_read(words, expected):
    moment = moment_meant(words, NOW)
    assert f"{moment.astimezone(BERLIN) if moment.tzinfo else moment:%Y-%m-%d %H:%M}" == f"2040-{expected}"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("at nine", "such as 09:00 or 21:00. Ask the user"),
        ("tomorrow at 9", "such as 09:00 or 21:00. Ask the user"),
        ("2040-04-03", "needs a clear time of day"),
        ("03/04/2040 09:00", "either number can be the month. Ask the user"),
        ("Tuesday 18:00", "Tue 2040-03-20 or Tue 2040-03-27. Ask the user"),
        ("next Friday 09:00", "Fri 2040-03-23 or Fri 2040-03-30. Ask the user"),
        ("Friday 2040-03-24 09:00", "is a Saturday. Ask the user"),
        ("the 5th 09:00", "give the month too"),
        ("09:00 on the 5", "give the month too"),
        ("Friday midnight", "can begin or end that day. Ask the user"),
        (f"a {'hrs ' * 24}!", "needs a clear time of day"),
        ("tonight 8:00", "24-hour clock"),
        ("09:00 IST", "give it as `timezone`"),
        ("tomorrow 25:00", "write `at` in English"),
        ("in 99999999 weeks", "write `at` in English"),
        ("09:00 " * 100, "write `at` in English"),
    ],
)
def test_any_other_is_not_guessed(words, advice):
    with pytest.raises(InputError, match=re.escape(advice)) as caught:
        moment_meant(words, NOW)
    assert str(caught.value).endswith("It is now Tue 2040-03-20 12:00 (Europe/Berlin).")
