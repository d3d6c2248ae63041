import json

import pytest

from deepnode.agent.capabilities.research.queries import gist
from deepnode.agent.capabilities.research.verdicts import read_relevant
from tests.support.nodes import helper, make_tool, of_type, say, stream, streamed_text
from tests.support.replies import call, calls, failure, task

REFLECT = call("reflect", known="little", missing="much")


def search(ran=None, name="web_search"):
    def results(query):
        return json.dumps([{"title": f"{query} {rank}", "url": f"{query}/{rank}"} for rank in ("one", "two")])

    return make_tool(name, results, ran)


@pytest.mark.parametrize(
    ("reply", "relevant"),
    [
        ("1, 3", {1, 3}),
        ("Relevant results: [2] and [3].", {2, 3}),
        ("1-2", {1, 2}),
        ("**ALL**", {1, 2, 3}),
        ("None of them.", set()),
        ("1. yes\n2. irrelevant\n3. relevant", {1, 3}),
        ("1\n3", {1, 3}),
        ("Relevant:\n- 1\n- 3", {1, 3}),
        ("[1] Owls in 2024\n[3] Top 2 barns", {1, 3}),
        ("1, 3\nResult 2 is not about owls.", {1, 3}),
        ("Relevant:\n1, 3\nIrrelevant:\n2", {1, 3}),
        ("Irrelevant: 2", None),
        ("All of them are unrelated.", None),
        ("All but 2", None),
        ("7", None),
        ("What a nice query.", None),
    ],
)
def test_grades_are_read_leniently(reply, relevant):
    assert read_relevant(reply, 3) == relevant


async def test_good_results_pass_and_the_grader_sees_only_query_and_results(build, provider):
    provider.script(call("web_search", query="owls"), "ALL", "Done.")
    await build([search()], enable_grading=True, system_prompt="PRIVATE").ainvoke(say("PERSONAL"))
    grader = provider.requests[1].text
    assert "owls two" in grader
    assert "PRIVATE" not in grader
    assert "PERSONAL" not in grader
    assert "owls two" in provider.last.results[0]


async def test_mixed_results_keep_the_good_and_search_once_more(build, provider):
    ran = []
    provider.script(call("web_search", query="owls"), "1", 'Query: "barn"', "2", "Done.")
    events, result = await stream(build([search(ran)], enable_grading=True), say())
    [shown] = provider.last.results
    assert ran == ["owls", "barn"]
    assert "found 2 results, 1 of them relevant" in provider.requests[2].text
    assert [title in shown for title in ("owls one", "owls two", "barn one", "barn two")] == [True, False, False, True]
    assert [[source.title for source in event.dropped] for event in of_type(events, "grading")] == [
        ["owls two"],
        ["barn one"],
    ]
    assert (result["_token_usage"]["llm_calls"], result["_token_usage"]["tool_invocations"]) == (5, 2)


async def test_bad_results_twice_become_a_gap(build, provider):
    provider.script(call("web_search", query="owls"), "NONE", "barn", "NONE", "Unknown.")
    await build([search()], enable_grading=True).ainvoke(say())
    assert "Gap: nothing relevant was found for 'owls' or 'barn'" in provider.last.results[0]
    assert "owls one" not in provider.last.text


@pytest.mark.parametrize("grade", ["Lovely.", failure(400)])
async def test_without_a_readable_grade_results_pass_as_ungraded(build, provider, grade):
    provider.script(call("web_search", query="owls"), grade, "Done.")
    await build([search()], enable_grading=True).ainvoke(say())
    assert "ungraded" in provider.last.results[0]
    assert "owls two" in provider.last.results[0]


async def test_only_lookups_are_graded_and_a_failed_one_stays_an_error(build, provider):
    tools = [search(), search(name="wiki"), make_tool("down", RuntimeError("it is down"))]
    provider.script(call("web_search", query="a"), call("down"), call("wiki", query="b"), "ALL", "Done.")
    events, _ = await stream(build(tools, enable_grading=True, lookup_tools=["wiki", "down"]), say())
    assert [event.query for event in of_type(events, "grading")] == ["b"]
    assert "it is down" in provider.last.results[1]


async def test_reflection_is_enforced_before_a_lookup_and_after_its_result(build, provider):
    ran, lookup = [], call("web_search", query="owls")
    provider.script(lookup, calls(REFLECT, lookup), "Hasty.", call("reflect", known="all", missing="nothing"), "Done.")
    events, result = await stream(build([search(ran)], enable_reflection=True), say())
    assert "first call `reflect`" in provider.requests[1].results[0]
    assert "broad" in provider.last.system
    assert ran == ["owls"]
    assert [each["known"] for each in result["_reflections"]] == ["little", "all"]
    assert streamed_text(events) == result["output"] == "Done."


async def test_a_reworded_query_is_answered_from_the_earlier_result_across_agents(build, provider):
    ran = []
    provider.script(calls(REFLECT, call("web_search", query="barn owl diet")), calls(REFLECT, task("scout")))
    provider.script(calls(REFLECT, call("web_search", query="What is the diet of Barn Owls?")), REFLECT, to="the scout")
    await build([search(ran)], enable_reflection=True, subagents=[helper("scout")]).ainvoke(say())
    assert ran == ["barn owl diet"]
    assert "barn owl diet one" in provider.sent_to("the scout")[-1].text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("owl diet", "owl diet 2024"),
        ("flights from Oslo to Rome", "flights from Rome to Oslo"),
        ("C++ tutorial", "C# tutorial"),
        ("python 3.11", "python 3.12"),
    ],
)
def test_a_different_question_is_no_repeat(first, second):
    assert gist("search", {"query": first}) != gist("search", {"query": second})


@pytest.mark.parametrize(("enabled", "output"), [(True, "Second."), (False, "First.")])
async def test_open_todos_send_the_answer_back_once(build, provider, enabled, output):
    provider.script(call("write_todos", todos=[{"content": "Count owls", "status": "pending"}]), "First.", "Second.")
    result = await build(enable_reflection=enabled, enable_todos=True).ainvoke(say())
    assert result["output"] == output
    assert ("These todos are open: Count owls" in provider.last.text) == enabled


@pytest.mark.parametrize(("limit", "again"), [(2, "Second."), (9, failure(401))])
async def test_an_answer_stands_if_sending_it_back_fails(build, provider, limit, again):
    provider.script(calls(REFLECT, call("web_search", query="owls")), "First.", again)
    events, result = await stream(build([search()], enable_reflection=True, max_model_calls=limit), say())
    assert (result["_status"], result["output"], streamed_text(events)) == ("completed", "First.", "First.")
