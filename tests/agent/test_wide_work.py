"""Many tasks at once: they take turns, a limit leaves finished reports and an answer, and the work can go on."""

import asyncio
import threading

import pytest

from deepnode.agent.execution.context import current_scope
from tests.support.nodes import decide, helper, make_tool, of_type, say, stream
from tests.support.replies import Reply, call, calls, task

LAST_REPLY = "this is your last reply"
LEAD = "You lead."


def companies(count):
    return [f"company-{number:02}" for number in range(count)]


def obedient(wanted, steps=1):
    """The lead hands out what has no whole report yet. A researcher takes its steps, unless it is told to answer."""

    def respond(request):
        is_told_to_answer = LAST_REPLY in request.turns[-1].text
        if LEAD not in request.system:
            company = request.texts("user")[0]
            if len(request.results) < steps and not is_told_to_answer:
                return call("lookup", query=f"{company}/{len(request.results)}")
            return f"Report on {company}."
        left = [company for company in wanted if f"Report on {company}." not in request.text]
        if left and not is_told_to_answer:
            return calls(*(task("researcher", company) for company in left))
        return f"{len(wanted) - len(left)} are done."

    return respond


@pytest.fixture
def team(build):
    def make(tool=None, **settings):
        return build([tool or make_tool()], system_prompt=LEAD, subagents=[helper("researcher")], **settings)

    return make


def most_at_once(events):
    at_work = most = 0
    for event in events:
        at_work += {"subagent_started": 1, "subagent_finished": -1}.get(event.type, 0)
        most = max(most, at_work)
    return most


def extends(later, earlier):
    return later.body["messages"][: len(earlier.body["messages"])] == earlier.body["messages"]


@pytest.mark.slow
def test_fifty_tasks_under_a_limit_of_a_hundred_calls_are_finished_by_continue(team, provider):
    wanted, ran = companies(50), []
    provider.respond = obedient(wanted)
    node = team(make_tool(ran=ran), conversation_memory=True)
    first = node(say("Research them all."))
    assert (first["_status"], first["_ending"]) == ("completed", "limit")
    assert first["output"] == f"{len(ran)} are done."
    assert len(ran) >= 45
    assert first["usage"]["llm_calls"] == len(provider.requests) <= 100
    assert first["_warnings"] == [
        "The work may be unfinished, because it reached the limit of 100 model calls (max_model_calls)."
    ]
    second = node(say("continue"))
    assert (second["_ending"], second["output"]) == ("answered", "50 are done.")
    assert sorted(ran) == [f"{company}/0" for company in wanted]
    leads = provider.sent_to(LEAD)
    assert all(map(extends, leads[1:], leads))


@pytest.mark.parametrize(("settings", "expected"), [({}, 5), ({"max_parallel_subagents": 2}, 2)])
async def test_further_tasks_wait_their_turn(team, provider, settings, expected):
    together, respond = threading.Barrier(expected), obedient(companies(10), steps=0)
    provider.respond = lambda request: (
        respond(request) if LEAD in request.system else Reply(respond(request), hold=together)
    )
    events, result = await stream(team(**settings), say())
    assert result["output"] == "10 are done."
    assert most_at_once(events) == expected


def test_subagents_at_the_limit_report_what_they_have_and_are_marked(team, provider):
    provider.respond = obedient(companies(3), steps=99)
    result = team(max_model_calls=14)(say())
    assert (result["output"], result["_ending"], len(provider.requests)) == ("3 are done.", "limit", 14)
    assert all("The limit cut this task short" in report for report in provider.last.results)


def test_subagents_that_ignore_the_notice_cannot_take_the_last_call(team, provider):
    provider.script(calls(*(task("researcher", company) for company in companies(3))), "What I have.", to=LEAD)
    provider.respond = lambda request: call("lookup", query=str(len(request.results)))
    result = team(max_model_calls=12)(say())
    assert (result["output"], result["_ending"], len(provider.requests)) == ("What I have.", "limit", 12)


@pytest.mark.parametrize(
    "limit", [{"max_cost_usd": 20}, {"max_total_tokens": 2200}], ids=["max_cost_usd", "max_total_tokens"]
)
def test_a_limit_on_spending_during_research_leaves_an_answer(team, provider, limit):
    provider.respond = obedient(companies(3), steps=99)
    result = team(options={"prices": {"gpt-4o-mini": {"input": 10_000, "output": 0}}}, **limit)(say())
    assert (result["output"], result["_ending"]) == ("3 are done.", "limit")
    assert next(iter(limit)) in result["_warnings"][0]
    assert 12 <= len(provider.requests) <= 20


def test_the_main_agents_long_context_does_not_keep_a_small_task_from_beginning(team, provider):
    provider.script(Reply(calls=task("researcher").calls, usage=(100_000, 10)), to=LEAD)
    team(max_total_tokens=150_000)(say())
    assert len(provider.sent_to("the researcher")) == 1


def test_a_long_result_is_counted_before_it_is_sent(build, provider):
    provider.script(call("lookup"), Reply("From the page.", usage=(3000, 10)))
    result = build([make_tool(result="word " * 2000)], max_total_tokens=2000)(say())
    assert LAST_REPLY in provider.last.results[0]
    assert result["_ending"] == "limit"


def test_near_the_time_limit_the_agent_is_told_to_answer(build, provider):
    def use_the_time(_query):
        current_scope.get().execution.seconds_before += 1650
        return "found it"

    provider.script(call("lookup"))
    result = build([make_tool(result=use_the_time)])(say())
    assert LAST_REPLY in provider.last.results[0]
    assert "(max_seconds)" in result["_warnings"][0]


def test_far_from_a_limit_nothing_is_said_of_it(team, provider):
    provider.respond = obedient(companies(2))
    assert team(max_total_tokens=100_000)(say())["_ending"] == "answered"
    assert not any("limit" in request.text for request in provider.requests)


def test_a_summary_does_not_take_the_last_call(build, provider):
    provider.script(call("lookup"), call("lookup", query="more"), "What I have.")
    result = build([make_tool(result="word " * 170)], max_model_calls=3, context_window=1000)(say("word " * 300))
    assert (result["output"], result["_ending"]) == ("What I have.", "limit")


def test_tasks_keep_their_places_while_their_calls_wait_for_approval(team, provider):
    wanted, ran = companies(5), []
    provider.respond = obedient(wanted)
    node = team(make_tool(ran=ran), max_parallel_subagents=2, require_approval=["lookup"])
    result, asked = node(say()), []
    while result["_status"] == "waiting":
        asked.append(len(result["_approvals"]))
        result = node.resume(say(), decide(result)[:1])
    assert asked == [2, 2, 2, 2, 1]
    assert result["output"] == "5 are done."
    assert sorted(ran) == [f"{company}/0" for company in wanted]
    assert len(provider.requests) == 12


async def test_after_a_stop_continue_does_only_the_rest(team, provider):
    wanted, never, ran = companies(4), threading.Event(), []
    provider.respond = obedient(wanted)
    provider.script(call("lookup", query="first"), "Report on company-00.", Reply(hold=never), to="the researcher")
    provider.script(calls(*(task("researcher", company) for company in wanted)), to=LEAD)
    node = team(make_tool(ran=ran), max_parallel_subagents=1, conversation_memory=True)
    turn = asyncio.create_task(node.ainvoke(say()))
    await asyncio.to_thread(provider.wait_for, 4)
    await node.astop(say())
    told = [message.text for message in (await turn)["_messages"] if message.type == "tool"]
    never.set()
    assert sorted(text.partition(":")[0] for text in told) == [
        "Not run",
        "Not run",
        "Outcome unknown",
        "Report on company-00.",
    ]
    events, result = await stream(node, say("continue"))
    assert result["output"] == "4 are done."
    assert len(of_type(events, "subagent_started")) == 3


@pytest.mark.parametrize(("backend", "path"), [("state", "/notes/a.md"), ("conversation", "/scratch/a.md")])
def test_files_of_unfinished_work_last_for_the_next_message(build, provider, backend, path):
    node = build(enable_filesystem=True, filesystem_backend=backend, conversation_memory=True, max_model_calls=3)
    look = calls(call("read_file", file_path=path), call("glob", pattern="**/*.md"))
    provider.script(call("write_file", file_path=path, content="Found so far."), call("ls", path="/"), "Half.")
    assert node(say())["_ending"] == "limit"
    provider.script(look, "Done.", look)
    node(say("continue"))
    assert "Found so far." in provider.last.results[-2]
    assert provider.last.results[-1].count("a.md") == 1
    node(say("thanks"))
    assert "Found so far." not in provider.last.results[-2]


def test_the_description_of_task_says_which_subagent_works_in_the_background(build, provider):
    build(subagents=[helper("slow", background=True), helper("quick")])(say())
    (described,) = (
        tool["function"]["description"] for tool in provider.last.body["tools"] if tool["function"]["name"] == "task"
    )
    assert "returns its report" not in described
    assert [line.split(":")[0] for line in described.splitlines() if "background" in line] == ["- slow"]
