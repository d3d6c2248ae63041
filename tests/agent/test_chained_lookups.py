"""A model that gives up on a lookup for want of a value that another tool gives."""

import pytest
from langchain_core.tools import StructuredTool

from tests.support.nodes import decide, say, stream, streamed_text
from tests.support.replies import call, calls

WRONG_VALUE, SUPPLIER, RIGHT_VALUE = (
    call("locate", shelf_mark="Emma"),
    call("catalogue", title="Emma"),
    call("locate", shelf_mark="F-12"),
)


def library(actions=(), error="There is no shelf mark {}."):
    def catalogue(title: str) -> str:
        """Gives a book's shelf mark."""
        return "F-12"

    def locate(shelf_mark: str) -> str:
        """Says on which floor a book is."""
        if shelf_mark != "F-12":
            raise ValueError(error.format(shelf_mark))
        return "Second floor"

    def neighbours(shelf_mark: str) -> str:
        """Lists the books beside a shelf mark."""
        return "Persuasion"

    return [
        StructuredTool.from_function(each, metadata={"read_only": each.__name__ not in actions})
        for each in (catalogue, locate, neighbours)
    ]


async def test_it_is_pointed_to_the_tool_that_gives_the_value_and_then_back(build, provider):
    provider.script(WRONG_VALUE, "Sorry.", SUPPLIER, "It is F-12.", RIGHT_VALUE, "On the second floor.")
    events, result = await stream(build(library()), say())
    assert [provider.requests[place].texts("user")[-1] for place in (2, 4)] == [
        "If you can, call catalogue to get the shelf_mark, then call locate again.",
        "If that gave the right shelf_mark, call locate with it.",
    ]
    assert streamed_text(events) == result["output"] == "On the second floor."
    assert "If " not in str(result["messages"])


async def test_the_first_answer_stands_if_no_call_follows(build, provider):
    provider.script(WRONG_VALUE, "We have no such book.", "As I said, I cannot call that.")
    events, result = await stream(build(library()), say())
    assert streamed_text(events) == result["output"] == "We have no such book."
    assert result["usage"]["llm_calls"] == 3


def test_a_file_given_in_place_of_a_value_is_to_be_read(build, provider):
    provider.script(call("locate", shelf_mark="/request.txt"), "Sorry.", "Sorry.")
    build(library(), enable_filesystem=True)(say())
    assert "call read_file to get the shelf_mark" in provider.last.texts("user")[-1]


def test_it_is_pointed_there_only_once(build, provider):
    provider.script(WRONG_VALUE, "Sorry.", call("locate", shelf_mark="Austen"), "Sorry again.")
    assert build(library())(say())["usage"]["llm_calls"] == 4


@pytest.mark.parametrize(
    ("tools", "replies"),
    [
        pytest.param(library(actions=["catalogue"]), [WRONG_VALUE], id="the other tool is an action"),
        pytest.param(library(actions=["locate"]), [WRONG_VALUE], id="the failed tool is an action"),
        pytest.param(library(error="The server is down."), [WRONG_VALUE], id="the value was not at fault"),
        pytest.param(library(), [SUPPLIER, WRONG_VALUE], id="the other tool was asked already"),
        pytest.param(library(), [calls(WRONG_VALUE, RIGHT_VALUE)], id="another call worked"),
        pytest.param(library(), [WRONG_VALUE, SUPPLIER, RIGHT_VALUE], id="it finds its own way"),
    ],
)
def test_other_answers_cost_no_further_call(build, provider, tools, replies):
    provider.script(*replies, "That is how it is.")
    assert build(tools)(say())["usage"]["llm_calls"] == len(replies) + 1


def test_a_lookup_that_a_person_rejected_is_not_urged_again(build, provider):
    node, state = build(library(), require_approval=["locate"]), say(execution_id="one")
    provider.script(WRONG_VALUE, "I may not.")
    result = node.resume(state, decide(node(state), "reject", reason="Do not look for Emma."))
    assert "Emma" in provider.last.results[0]
    assert len(provider.requests) == 2
    assert result["output"] == "I may not."


def test_a_failure_in_an_earlier_turn_is_left_alone(build, provider):
    node = build(library(), conversation_memory=True)
    provider.script(WRONG_VALUE, "Sorry.", "Sorry.", "You are welcome.")
    node(say())
    assert node(say("Thanks."))["usage"]["llm_calls"] == 1
