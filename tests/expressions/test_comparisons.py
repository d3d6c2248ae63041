from itertools import product

import pytest

from deepnode.expressions.comparisons import excludes, implies, in_words, texts_taken_for_numbers
from deepnode.expressions.conditions import holds


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("args.body.amount <= 20", "body.amount is at most 20"),
        ("args.items[0]['unit price'] > -1.5", "items.0.unit price is over -1.5"),
        ("args.method != 'GET'", 'method is not "GET"'),
        ("args.force == false", "force is false"),
        ('"é" in args.path', 'path contains "é"'),
        ('args.host.endswith(".test")', 'host ends with ".test"'),
    ],
)
def test_a_comparison_is_said_in_the_editors_words(condition, words):
    assert in_words(condition) == words


@pytest.mark.parametrize(
    "condition",
    ["args.a > 1 and args.b", "1 < args.a < 5", "user.id == 'a'", "args.a in 'abc'", "args.a.startswith('b', 1)"],
)
def test_any_other_condition_stays_as_it_was_written(condition):
    assert in_words(condition) == condition


def test_what_is_said_of_two_comparisons_agrees_with_evaluating_them():
    conditions = [f"args.a {sign} {limit}" for sign in ("==", "!=", "<", "<=", ">", ">=") for limit in (-2, 20)]
    matched = {each: {a for a in (-3, -2, 0, 20, 21) if holds(each, {"args": {"a": a}})} for each in conditions}
    for first, second in product(conditions, repeat=2):
        assert excludes(first, second) == matched[first].isdisjoint(matched[second])
        assert implies(first, second) == (matched[first] <= matched[second])


@pytest.mark.parametrize("other", ["args.b < 5", "args.b > 5", "args.a == 'x'", "args.a < 5 or args.b", ""])
def test_nothing_is_concluded_from_conditions_of_different_kinds(other):
    assert not excludes(other, "args.a > 9")
    assert not implies(other, "args.a > 9")


def test_only_dates_and_times_are_ordered_as_text():
    condition = "'1' < args.a <= '$20' or args.day > '2027-01-31' or args.at < '09:30' or args.b == 'x'"
    assert list(texts_taken_for_numbers(condition)) == ["1", "$20"]
