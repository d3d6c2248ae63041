"""`enable_tool_search`."""

from tests.support.nodes import decide, helper, make_tool, say
from tests.support.replies import call, task


def many(ran=None):
    weather = make_tool("get_forecast", "Rain.", ran).model_copy(update={"description": "Tells the weather of a city."})
    return [weather, *(make_tool(f"tool_{number}") for number in range(200))]


def test_the_model_sees_names_and_gets_what_it_loads(build, provider):
    provider.script(call("load_tools", names=["get_forecast", "tool_7"]), call("get_forecast"), "Rain.")
    node = build(many(), enable_tool_search=True, conversation_memory=True)
    assert node(say())["output"] == "Rain."
    node(say())
    first, second, _, next_turn = provider.requests
    assert first.tools == ["load_tools"]
    assert "tool_199" in str(first.body["tools"])
    assert second.tools == next_turn.tools == ["get_forecast", "tool_7", "load_tools"]


def test_words_find_a_tool_and_an_unknown_name_is_an_error(build, provider):
    provider.script(call("load_tools", names=["zzz"]), call("load_tools", names="the weather"))
    build(many(), enable_tool_search=True)(say())
    assert "No tool fits 'zzz'" in provider.last.results[0]
    assert provider.last.tools == ["get_forecast", "load_tools"]


def test_a_loaded_tool_still_waits_for_approval(build, provider):
    ran, state = [], say(execution_id="one")
    provider.script(call("load_tools", names=["get_forecast"]), call("get_forecast", query="Oslo"))
    waiting = build(many(ran), enable_tool_search=True, require_approval=["get_forecast"])(state)
    assert ran == []
    build(many(ran), enable_tool_search=True, require_approval=["get_forecast"]).resume(state, decide(waiting))
    assert ran == ["Oslo"]
    assert "get_forecast" in provider.last.tools


def test_a_subagent_can_load_only_its_own_tools(build, provider):
    provider.script(task("a"))
    provider.script(call("load_tools", names=["get_forecast"]), to="the a")
    build(many(), enable_tool_search=True, subagents=[helper("a", tools=["tool_1"])])(say())
    assert provider.sent_to("the a")[-1].tools == ["load_tools"]


def test_loading_is_not_the_one_round_that_triage_allows(build, provider):
    provider.script("TOOL", call("load_tools", names=["get_forecast"]), call("get_forecast"), "Rain.")
    build(many(), enable_tool_search=True, enable_triage=True, enable_todos=True)(say())
    assert provider.last.tools == ["get_forecast", "load_tools"]
