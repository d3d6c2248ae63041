"""Wired tools: their names, who may call them, and calls that go wrong."""

import asyncio
import threading

import pytest
from langgraph.types import interrupt

from deepnode import ConfigError
from tests.support.nodes import helper, make_tool, say, stream
from tests.support.replies import Call, Reply, call, calls, failure, task


def test_awkward_names_become_unique_and_acceptable(build, provider):
    names = ["Größe prüfen.v2", "lookup", "lookup", "read_file", "lookup_2", "検索", "x" * 70]
    tools = [make_tool(name, result=f"tool {index}") for index, name in enumerate(names)]
    offered = ["Grosse_prufen_v2", "lookup", "lookup_3", "read_file_2", "lookup_2", "tool", "x" * 64]
    provider.script(calls(*map(call, offered)))
    build(tools)(say())
    assert provider.last.tools == offered
    assert provider.last.results == [f"tool {index}" for index in range(len(names))]


def test_a_renamed_tool_is_gated_by_the_name_that_it_was_wired_with(build, provider):
    provider.script(call("Grosse_prufen_v2"))
    result = build([make_tool("Größe prüfen.v2")], require_approval=["Größe prüfen.v2"])(say())
    assert result["_status"] == "waiting"


def test_a_plain_function_is_a_tool(build, provider):
    def shout(text: str) -> str:
        """Shouts."""
        return text.upper()

    provider.script(call("shout", text="hey"))
    build([shout])(say())
    assert provider.last.results == ["HEY"]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("bad_call", "told"),
    [
        (Call("lookup", "not json"), "not a complete JSON object"),
        (Call("lookup", '{"query": "cut of'), "not a complete JSON object"),
        (Call("lookup", "[1]"), "not a complete JSON object"),
        (Call("no such.tool", {}), "no tool named"),
        (Call("lookup", {"query": {"a": 10**30}}), "query"),
    ],
)
async def test_a_bad_call_is_an_error_for_the_model(build, provider, bad_call, told, streamed):
    ran = []
    provider.script(Reply(calls=[bad_call]), "Sorry.", "Recovered.")
    node = build([make_tool(ran=ran)])
    result = (await stream(node, say()))[1] if streamed else await node.ainvoke(say())
    assert (result["output"], ran) == ("Recovered.", [])
    assert told in provider.last.results[0]


async def test_cut_arguments_from_anthropic_are_an_error_too(build, chat_model, provider):
    ran = []
    provider.script(Reply("Looking.", calls=[Call("lookup", '{"query": "cut of')]), "Sorry.", "Recovered.")
    _, result = await stream(build([make_tool(ran=ran)], chat_model("anthropic")), say())
    assert (result["output"], ran) == ("Recovered.", [])


def test_a_server_that_repeats_call_ids_still_has_every_call_run(build, provider):
    ran = []
    provider.script(*[Reply(calls=[Call("lookup", {"query": q}, "call_0") for q in pair]) for pair in ("ab", "cd")])
    result = build([make_tool(ran=ran)])(say())
    assert (sorted(ran), result["usage"]["tool_invocations"]) == (list("abcd"), 4)


def test_a_failing_tool_leaves_its_sibling_and_the_run_going(build, provider):
    provider.script(calls(call("broken"), call("lookup")))
    result = build([make_tool("broken", RuntimeError("no disk for sk-test-host-key")), make_tool()])(say())
    assert provider.last.results == ["Error: no disk for [secret]", "found it"]
    assert result["_status"] == "completed"


def test_a_tool_that_pauses_the_graph_fails_clearly(build, provider):
    provider.script(call("lookup"))
    assert build([make_tool(result=interrupt)])(say())["_status"] == "completed"
    assert "tried to pause" in provider.last.results[0]


def test_a_tool_that_returns_directly_still_gets_an_answer(build, provider):
    provider.script(call("lookup"), "The answer.")
    assert build([make_tool(result="", return_direct=True)])(say())["output"] == "The answer."


def test_lead_tools_and_subagent_tools_divide_the_wired_tools(build, provider):
    ran = []
    tools = [make_tool("a"), make_tool("b", ran=ran), make_tool("c")]
    subagents = [helper("picky", tools=["b"]), helper("bare", tools=[]), helper("greedy")]
    provider.script(task("picky"), task("bare"), task("greedy"), call("b"), to="Lead.")
    build(tools, system_prompt="Lead.", lead_tools=["a"], subagents=subagents)(say())
    offered = [provider.sent_to(who)[0].tools for who in ("Lead.", "picky", "bare", "greedy")]
    assert offered == [["task", "a"], ["b"], [], ["a", "b", "c"]]
    assert ran == []
    assert "no tool named 'b'" in provider.last.results[-1]


def test_task_lists_only_the_configured_subagents(build, provider):
    provider.script(task("general-purpose"))
    build(subagents=[helper("reviewer", description="Checks {code}.")])(say())
    assert provider.last.body["tools"][0]["function"]["description"].endswith("Subagents:\n- reviewer: Checks {code}.")
    assert "no subagent named 'general-purpose'" in provider.last.results[0]


def test_subagents_run_in_parallel_and_a_failing_one_spares_its_sibling(build, provider):
    both_asked = threading.Barrier(2)
    provider.script(calls(task("good"), task("bad")), "Merged.")
    provider.script(Reply("Good report.", hold=both_asked), to="the good")
    provider.script(Reply("bad key", status=401, hold=both_asked), to="the bad")
    result = build(subagents=[helper("good"), helper("bad")])(say())
    assert provider.last.results[0] == "Good report."
    assert "answered 401: bad key" in provider.last.results[1]
    assert result["output"] == "Merged."
    assert both_asked.broken is False


def test_a_subagent_sees_only_its_task(build, provider):
    node = build(conversation_memory=True, system_prompt_fallback=False, subagents=[helper("reviewer")])
    provider.script("Noted.", task("reviewer", "check this"))
    node(say("private"))
    node(say("go"))
    assert provider.sent_to("reviewer")[0].texts("user") == ["check this"]


def test_a_subagents_model_uses_the_wired_address_and_key(build, provider):
    provider.script(task("reviewer"))
    build(subagents=[helper("reviewer", model="llama3:8b")])(say())
    request = provider.sent_to("reviewer")[0]
    assert (request.model, request.headers["authorization"]) == ("llama3:8b", "Bearer sk-test-host-key")


def test_a_host_can_resolve_model_names_itself(build, chat_model, provider):
    provider.script(failure(401), to="gpt-4o-mini")
    options = {"resolve_model": lambda name: chat_model("anthropic", f"claude-{name}")}
    assert build(fallback_model="haiku-4-5", options=options)(say())["_status"] == "completed"
    assert provider.last.model == "claude-haiku-4-5"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            {"require_approval": ["lokup"]},
            "'require_approval': the agent has no tool named 'lokup'. Did you mean 'lookup'",
        ),
        ({"require_approval": ["write_file"]}, "It needs Files .'enable_filesystem'"),
        ({"lead_tools": ["nope"]}, "'lead_tools': no connected tool is named 'nope'"),
        ({"subagents": [helper("a", tools=["grep"])]}, r"subagents\[0\].tools.*built in"),
        ({"subagents": [helper("a"), helper("a ")]}, "two subagents are named 'a'"),
        ({"subagents": [{"name": "a", "description": "b"}]}, r"subagents\[0\].system_prompt': a value is required"),
        ({"subagents": [helper(f"s{n}") for n in range(51)]}, "there are 51; the limit is 50"),
        ({"system_prompt": "{{ oops"}, "'system_prompt': the expression on line 1 cannot be read"),
        ({"fallback_model": "anthropic:claude-haiku-4-5"}, "'fallback_model'.*Set ANTHROPIC_API_KEY"),
        ({"enable_filesystem": True, "initial_files": {"../x": ""}}, "'initial_files'.*not allowed"),
    ],
)
def test_a_wrong_setting_fails_the_build_by_name(build, config, message):
    with pytest.raises(ConfigError, match=f"node 'agent'.*{message}"):
        build([make_tool()], **config)


def raise_it(error):
    raise error


@pytest.mark.parametrize(("error", "told"), [(SystemExit(2), "exited with 2"), (asyncio.CancelledError(), "cancelled")])
def test_a_tool_that_exits_or_cancels_itself_is_an_error_for_the_model(build, provider, error, told):
    provider.script(call("lookup"))
    assert build([make_tool(result=lambda _: raise_it(error))])(say())["_status"] == "completed"
    assert told in provider.last.results[0]


def test_an_image_or_an_odd_artifact_from_a_tool_does_not_break_the_conversation(build, provider):
    blocks = [
        {"type": "text", "text": "A chart."},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}},
    ]
    node = build(
        [make_tool(result=lambda _: (blocks, object()), response_format="content_and_artifact")],
        conversation_memory=True,
    )
    provider.script(call("lookup"))
    assert [node(say())["_status"] for _ in range(2)] == ["completed"] * 2
    assert provider.last.results[0].startswith("A chart.\n[The result has a file")


def test_a_key_in_the_environment_is_kept_from_the_model(build, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-in-a-dotenv")
    provider.script(call("lookup"))
    build([make_tool(result="KEY=sk-ant-in-a-dotenv")])(say())
    assert provider.last.results == ["KEY=[secret]"]


def test_a_failed_subagents_side_effects_are_reported(build, provider):
    provider.script(task("clerk"))
    provider.script(call("pay", query="order 1"), failure(400), to="the clerk")
    build([make_tool("pay")], subagents=[helper("clerk")])(say())
    assert provider.last.results[0].endswith("had already called: pay {'query': 'order 1'}.")
