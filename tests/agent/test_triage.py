import pytest

from deepnode.agent.capabilities.research.verdicts import read_breadth, read_effort
from deepnode.spec.lookups import search_breadth
from tests.support.nodes import MODELS, decide, helper, make_tool, of_type, say, stream, streamed_text
from tests.support.replies import call, failure

EVERYTHING = {
    "enable_todos": True,
    "enable_filesystem": True,
    "enable_grading": True,
    "enable_reflection": True,
    "conversation_memory": True,
    "memory_files": ["/memories/user.md"],
    "subagents": [helper("researcher")],
}


@pytest.mark.parametrize(
    ("reply", "effort", "breadth"),
    [
        ("DIRECT", "DIRECT", 5),
        ("**tool**, 3", "TOOL", 3),
        ("Lane: deep research 10", "DEEP_RESEARCH", 10),
        ("TOOL many\nIt is not DIRECT.", "TOOL", 10),
        ("DIRECT or TOOL", None, 5),
        ("Maybe DIRECT", None, 5),
        ("I would be glad to give you a direct answer about that.", None, 5),
        ("", None, 5),
    ],
)
def test_verdicts_are_read_leniently(reply, effort, breadth):
    assert (read_effort(reply), read_breadth(reply)) == (effort, breadth)


async def test_the_direct_effort_can_only_remember_and_both_calls_are_counted(build, provider):
    provider.script("DIRECT", "Hello.")
    node = build([make_tool("web_search")], enable_triage=True, system_prompt="Be kind.", **EVERYTHING)
    events, result = await stream(node, say())
    assert provider.last.tools == ["edit_file"]
    assert provider.last.system.startswith("Be kind.\n\nKeep lasting facts")
    assert [event.effort for event in of_type(events, "triage")] == ["DIRECT"]
    assert streamed_text(events) == result["output"] == "Hello."
    assert result["_token_usage"]["total_tokens"] == 220


async def test_the_tool_effort_has_one_round_of_the_wired_tools_at_the_chosen_breadth(build, provider):
    provider.script("TOOL 8", call("web_search", query="rain"), "Wet.")
    search = make_tool("web_search", lambda _: f"{search_breadth.get()} results")
    result = await build([search], enable_triage=True, enable_todos=True).ainvoke(say("Weather?"))
    assert [request.tools for request in provider.requests] == [[], ["web_search"], ["web_search"]]
    assert (provider.last.results, result["output"]) == (["8 results"], "Wet.")


async def test_a_second_round_brings_the_whole_agent(build, provider):
    provider.script("TOOL", call("lookup", query="a"), call("lookup", query="b"), "Both.")
    events, result = await stream(build([make_tool()], enable_triage=True, enable_todos=True), say())
    assert (provider.last.results, provider.last.tools) == (["found it"] * 2, ["write_todos", "lookup"])
    assert result["output"] == "Both."
    assert "takes over" in of_type(events, "notice")[0].text


@pytest.mark.parametrize("verdict", ["DIRECT", "TOOL", "DEEP_RESEARCH"])
async def test_every_effort_can_remember(build, provider, verdict):
    note = call("edit_file", file_path="/memories/user.md", old_string="", new_string="Allergic to peanuts.")
    provider.script(verdict, note, "Noted.", "DIRECT")
    node = build([make_tool()], enable_triage=True, memory_files=["/memories/user.md"])
    for text in ("No peanuts, I am allergic", "A snack?"):
        await node.ainvoke(say(text))
    assert "edit_file" in provider.requests[1].tools
    assert "Allergic to peanuts." in provider.last.system


@pytest.mark.parametrize("verdict", ["DEEP_RESEARCH", "Bananas.", failure(400)])
async def test_doubt_or_failure_means_the_highest_effort(build, provider, verdict):
    provider.script(verdict, "Done.")
    result = await build(enable_triage=True, enable_todos=True).ainvoke(say())
    assert (provider.last.tools, result["output"]) == (["write_todos"], "Done.")


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_efforts_share_a_conversation_that_stays_valid_without_tools(build, provider, chat_model, kind):
    provider.script("DEEP_RESEARCH", call("lookup", query="x"), "It is 42.", "DIRECT", "Welcome.", "TOOL", "Same.")
    node = build([make_tool(result="forty-two")], chat_model(kind), enable_triage=True, conversation_memory=True)
    for text in ("Look it up", "Thanks", "Again?"):
        await node.ainvoke(say(text, user="u"))
    *_, triage, direct, _, last = provider.requests
    assert "It is 42." in triage.text
    assert (direct.tools, direct.results) == ([], [])
    assert "forty-two" in direct.texts("assistant")[0]
    assert "forty-two" not in str(direct.texts("user"))
    assert last.results == ["forty-two"]


async def test_a_greeting_sends_a_small_share_of_the_bytes(build, provider):
    tools = [make_tool("web_search"), make_tool("fetch_page")]
    await build(tools, **EVERYTHING).ainvoke(say(user="a"))
    provider.script("DIRECT")
    await build(tools, enable_triage=True, **EVERYTHING).ainvoke(say(user="b"))
    without, triage, answer = (request.size for request in provider.requests)
    assert triage + answer <= 0.25 * without


async def test_the_utility_model_triages_and_grades(build, provider):
    provider.script("TOOL", "ALL", to="gpt-4.1-mini")
    provider.script(call("web_search", query="x"), "Done.", to=MODELS["openai"])
    node = build([make_tool("web_search")], enable_triage=True, enable_grading=True, utility_model="gpt-4.1-mini")
    result = await node.ainvoke(say())
    assert [request.model for request in provider.requests] == ["gpt-4.1-mini", MODELS["openai"]] * 2
    assert result["_token_usage"]["llm_calls"] == 4


async def test_a_result_too_long_for_one_round_can_be_read(build, provider):
    provider.script("TOOL", call("lookup"))
    await build([make_tool(result="word " * 40_000)], enable_triage=True).ainvoke(say())
    assert "read_file" in provider.last.tools


async def test_triage_knows_of_subagents(build, provider):
    await build(enable_triage=True, subagents=[helper("poet")]).ainvoke(say())
    assert "work for poet" in provider.requests[0].text


async def test_triage_turned_on_during_a_pause_leaves_the_turn_alone(build, provider):
    ran, state = [], say(execution_id="one")
    provider.script(call("lookup", query="x"), "Done.")
    _, waiting = await stream(build([make_tool(ran=ran)], require_approval=["lookup"]), state)
    changed = build([make_tool(ran=ran)], require_approval=["lookup"], enable_triage=True)
    _, result = await stream(changed, state, decide(waiting))
    assert (ran, result["output"]) == (["x"], "Done.")
