"""The times of a cron expression, across both clock changes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepnode.expressions.cron import Cron
from deepnode.spec.errors import ConfigError
from deepnode.workflow.validation import validate
from tests.support.clock import moment
from tests.support.nodes import add_trigger, workflow

NIGHTLY = Cron("30 2 * * *", "Europe/Berlin")


def test_a_time_that_spring_skips_runs_right_after_the_change():
    expected = ["2040-03-25 03:00+02:00", "2040-03-26 02:30+02:00"]
    assert NIGHTLY.next_times(moment("2040-03-24 12:00Z"), 2) == list(map(moment, expected))


@pytest.mark.parametrize("now", ["02:30+02:00", "02:59+02:00", "02:00+01:00", "02:29+01:00"])
def test_a_time_that_autumn_repeats_does_not_come_again(now):
    assert NIGHTLY.next_after(moment(f"2040-10-28 {now}")) == moment("2040-10-29 02:30+01:00")


@settings(max_examples=200)
@given(
    st.sampled_from(["30 2 * * *", "0 * * * *", "*/15 * * * *", "0,30 1-3 * * *", "0 0 L * *"]),
    st.sampled_from(["Europe/Berlin", "UTC", "Australia/Lord_Howe", "America/Santiago"]),
    st.sampled_from(["2040-03-25 01:00Z", "2040-10-28 01:00Z", "2040-03-31 15:00Z", "2040-09-02 04:00Z"]),
    st.floats(-7200, 7200),
)
def test_times_lie_on_the_right_side_of_now_and_never_repeat(expression, zone, change, offset):
    times, now = Cron(expression, zone), moment(change) + offset
    coming = times.next_times(now, 5)
    assert times.last_until(now) <= now < coming[0]
    assert coming == sorted(set(coming))


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("cron", "61 * * * *", "minute is impossible"),
        ("cron", "0 0 30 2 *", "day of month is impossible"),
        ("cron", "* * * * * *", "five fields"),
        ("cron", "every morning", "five fields"),
        ("timezone", "Berlin", "Europe/Berlin"),
    ],
)
def test_an_impossible_setting_is_an_error_at_its_field(setting, value, words):
    with pytest.raises(ConfigError) as raised:
        validate(add_trigger(workflow({"model": "m"}), "schedule", text="hi", **{setting: value}))
    assert [(each.node, each.setting, words in each.message) for each in raised.value.problems] == [
        ("schedule", setting, True)
    ]


def test_each_day_has_its_right_ending():
    words = Cron("0 9 11,22,23,31 * *", "UTC").in_words()
    assert "the 11th, the 22nd, the 23rd, and the 31st" in words
