"""Turns, claims, stubs, repeats and expected calls."""

import pytest

from deepnode.cases.format import CaseFile
from deepnode.cases.matching import has_part
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError
from tests.support.judging import step
from tests.support.nodes import model_config, workflow
from tests.support.orders import ANN, CUSTOMER, from_file, with_node
from tests.support.replies import call, calls
from tests.support.site import Answer

LOOK_UP = step("look_up_order", order_id="12")
REFUND = step("refund", order_id="12", amount=5)


@pytest.fixture
def shop(provider, web):
    return with_node(provider, "openapi", from_file(web, fixed_arguments=CUSTOMER), conversation_memory=True)


async def test_turns_share_a_conversation(play, shop, provider):
    provider.script("Hello, Ann.", "You said that you are Ann.")
    turns = [{"message": "I am Ann."}, {"message": "Who am I?", "expect": {"answer": ["Bob"]}}]
    result = await play(shop, turns=turns)
    assert "Hello, Ann." in provider.last.text
    assert result.faults == ["turn 2: the answer lacks 'Bob': 'You said that you are Ann.'"]
    assert result.usage.llm_calls == 2


async def test_each_turn_plays_its_own_script_from_its_start(play, shop):
    turns = [
        {"message": "Hi", "script": ["One."]},
        {"message": "Order 12?", "script": [LOOK_UP, "Two.", "Unused."], "expect": {"tools": ["look_up_order"]}},
        {"message": "Thanks", "script": ["Three."], "expect": {"not_tools": ["look_up_order"]}},
    ]
    result = await play(shop, turns=turns, claims=ANN, stubs={"look_up_order": "sent"})
    assert result.faults == []
    assert [turn.answer for turn in result.turns] == ["One.", "Two.", "Three."]


async def test_a_turn_answers_the_question_of_the_one_before(play, provider):
    asking = step("ask_user", question="Which order?") | {"input_tokens": 7}
    turns = [
        {"message": "Refund it.", "script": [asking], "expect": {"status": "waiting"}},
        {"message": "12", "script": ["Order 12, then."], "expect": {"answer": ["Order 12"]}},
    ]
    result = await play(workflow(model_config(provider), {"enable_questions": True}), turns=turns)
    assert result.faults == []
    assert result.usage.input_tokens == 7


async def test_claims_fill_the_fixed_arguments_of_a_real_look_up(play, shop, web):
    web.pages["/customers/ann-7/orders/12"] = Answer("shipped")
    expect = {"tool_results": ["shipped"], "calls": [{"tool": "look_up_order", "args": {"customer_id": "ann-7"}}]}
    result = await play(shop, message="Order 12?", claims=ANN, script=[LOOK_UP, "Shipped."], expect=expect)
    assert result.faults == []


async def test_a_stub_does_not_sign_anybody_in(play, shop):
    expect = {"tool_results": ["sign in"], "not_tools": ["look_up_order"]}
    result = await play(shop, message="12?", script=[LOOK_UP, "No."], stubs={"look_up_order": "x"}, expect=expect)
    assert result.faults == []


async def test_stubs_answer_in_order_and_the_last_one_repeats(play, shop, provider, web):
    first, second, third, fourth = (call("look_up_order", order_id=str(number)) for number in range(4))
    provider.script(calls(first, second), third, fourth)
    stubs = {"look_up_order": [{"total": 5}, {"$error": "HTTP 404"}, "lost"], "look_up": "never"}
    result = await play(shop, message="All four?", claims=ANN, stubs=stubs)
    assert provider.last.results == ['{"total": 5}', "HTTP 404", "lost", "lost"]
    assert web.visits == []
    assert result.notes[0].startswith("the stub 'look_up' names no tool.")


@pytest.mark.parametrize(("guest", "handling"), [(True, "waiting"), (False, "stubbed")])
async def test_a_guests_action_waits_for_the_owner(play, shop, guest, handling):
    result = await play(shop, message="Go", claims=ANN, guest=guest, script=[REFUND, "Done."], stubs={"refund": "ok"})
    assert [action.handling for action in result.turns[0].actions] == [handling]


async def test_a_message_behind_a_call_that_waits_fails_and_does_not_hang(play, shop):
    turns = [{"message": "Refund", "script": [REFUND]}, {"message": "Well?", "script": ["Soon."]}]
    [fault] = (await play(shop, turns=turns, claims=ANN, guest=True)).faults
    assert fault.startswith("turn 2: an earlier call still waits for the owner")


async def test_a_wrong_call_is_shown_beside_the_expected_one(play, shop):
    expect = {"calls": [{"tool": "refund", "args": {"amount": 6}}, {"tool": "look_up_order"}]}
    result = await play(shop, message="Go", claims=ANN, script=[REFUND, "Done."], expect=expect)
    assert result.faults == [
        'refund was not called with {"amount": 6}, but with {"order_id": "12", "amount": 5, "customer_id": "ann-7"}',
        "look_up_order was not called",
    ]


@pytest.mark.parametrize(
    ("actual", "wanted", "fits"),
    [
        ({"body": '{"order": 12, "amount": 5.0}'}, {"body": {"amount": 5}}, True),
        ({"id": "12"}, {"id": 12}, True),
        ({"city": "Paris"}, {"city": "paris"}, True),
        ({"id": "123"}, {"id": "12"}, False),
        ({"is_gift": True}, {"is_gift": 1}, False),
        ({"items": [1, 2]}, {"items": [1]}, False),
        ({}, {"note": None}, False),
    ],
)
def test_which_arguments_fit(actual, wanted, fits):
    assert has_part(actual, wanted) == fits


async def test_repeats_start_afresh_and_all_have_to_pass(play, shop, provider):
    provider.script("yes", "no", "yes")
    result = await play(shop, message="Well?", repeats=3, expect={"answer": ["yes"]})
    assert (result.passes, result.repeats) == (2, 3)
    assert result.turns[0].answer == "no"
    assert result.usage.llm_calls == 3
    assert len(provider.last.turns) == len(provider.requests[0].turns)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ({}, "a 'message' is required"),
        ({"turns": [{"message": "a"}], "decision": "approve"}, "'decision' cannot stand beside 'turns'"),
        ({"turns": [{"mesage": "a"}]}, "Did you mean 'message'?"),
        ({"message": "a", "stubs": {"refund": []}}, "it needs one"),
        ({"message": "a", "repeats": 0}, "1 or more"),
        ({"attachments": [{"name": "a.png", "base64": "?"}]}, "this is not Base64"),
        ({"attachments": [{"nam": "a.png", "base64": ""}]}, "name: a value is required"),
    ],
)
def test_a_mistake_is_explained(case, words):
    with pytest.raises(ConfigError) as refusal:
        parse_config(CaseFile, {"cases": [{"name": "a", **case}]})
    assert words in str(refusal.value)
