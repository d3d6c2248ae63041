"""Every token is counted once, at its own model's price."""

import pytest

from deepnode import ConfigError
from deepnode.spec.usage import Usage
from tests.support.nodes import decide, helper, make_tool, say, stream
from tests.support.replies import Reply, call, calls, task

MINI, FULL = (100 * 0.15 + 10 * 0.6) / 1e6, (100 * 2.5 + 10 * 10) / 1e6


def test_turn_three_reports_turn_three(build):
    node = build(conversation_memory=True)
    usage = [node(say())["_token_usage"] for _ in range(3)][-1]
    assert (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"], usage["llm_calls"]) == (
        100,
        10,
        110,
        1,
    )
    assert usage["cost_usd"] == pytest.approx(MINI)


def test_subagent_calls_are_counted_at_their_own_price(build, chat_model, provider):
    provider.script(task("intern"), to="gpt-4o")
    provider.script(call("lookup"), call("lookup"), to="the intern")
    node = build([make_tool()], chat_model(name="gpt-4o"), subagents=[helper("intern", model="gpt-4o-mini")])
    usage = node(say())["usage"]
    assert (usage["llm_calls"], usage["tool_invocations"], usage["total_tokens"]) == (5, 3, 550)
    assert usage["cost_usd"] == pytest.approx(2 * FULL + 3 * MINI)
    assert {name: part["llm_calls"] for name, part in usage["by_agent"].items()} == {"agent": 2, "intern": 3}
    assert usage["by_model"]["gpt-4o-mini"]["cost_usd"] == pytest.approx(3 * MINI)


def test_calls_before_a_pause_are_counted_once(build, provider):
    provider.script(calls(task("intern"), call("free")))
    provider.script(call("free"), call("lookup"), to="the intern")
    settings = {"subagents": [helper("intern")], "require_approval": ["lookup"]}
    waiting = build([make_tool(), make_tool("free")], **settings)(say())
    done = build([make_tool(), make_tool("free")], **settings).resume(say(), decide(waiting))
    assert (waiting["usage"]["llm_calls"], done["usage"]["llm_calls"], len(provider.requests)) == (3, 5, 5)
    assert done["usage"]["tool_invocations"] == 4


def test_a_model_call_inside_a_tool_is_counted(build, chat_model, provider):
    provider.script(call("lookup", query="x"), to="gpt-4o-mini")
    usage = build([make_tool(result=lambda query: chat_model(name="gpt-4o").invoke(query).text)])(say())["usage"]
    assert (usage["llm_calls"], usage["cost_usd"]) == (3, pytest.approx(2 * MINI + FULL))


def test_an_unknown_price_is_unknown_and_never_zero(build, chat_model):
    usage = build(model=chat_model(name="my-own-model"))(say())["usage"]
    assert (usage["cost_usd"], usage["unpriced_calls"], usage["total_tokens"]) == (None, 1, 110)
    assert Usage(**usage).describe().endswith("cost unknown")


def test_a_partly_known_cost_is_shown_as_a_lower_bound(build, provider):
    provider.script(task("intern"))
    usage = build(subagents=[helper("intern", model="my-own-model")])(say())["usage"]
    assert (usage["cost_usd"], usage["unpriced_calls"]) == (pytest.approx(2 * MINI), 1)
    assert Usage(**usage).describe().endswith("at least $0.000042 (1 call of unknown cost)")


def test_own_prices_come_before_the_list_and_know_of_the_cache(build, provider):
    provider.script(Reply("ok", cached=40))
    prices = {"gpt-4o-mini": {"input": 3, "output": 15, "cache_read": 1}}
    usage = build(options={"prices": prices})(say())["usage"]
    assert (usage["input_tokens"], usage["cache_read_tokens"]) == (100, 40)
    assert usage["cost_usd"] == pytest.approx((60 * 3 + 40 * 1 + 10 * 15) / 1e6)


async def test_ollama_is_free(build, chat_model):
    usage = (await build(model=chat_model("ollama"), max_cost_usd=1).ainvoke(say()))["usage"]
    assert (usage["cost_usd"], usage["unpriced_calls"], usage["total_tokens"]) == (0, 0, 110)


async def test_usage_is_asked_for_and_its_absence_is_shown(build, provider):
    provider.script(Reply("ok", usage=None))
    _, result = await stream(build(), say())
    assert provider.last.body["stream_options"] == {"include_usage": True}
    assert (result["usage"]["unreported_calls"], result["usage"]["cost_usd"]) == (1, None)
    assert Usage(**result["usage"]).describe() == "tokens not reported · 1 model call · cost unknown"


@pytest.mark.parametrize(
    "config", [{"fallback_model": "my-own-model"}, {"subagents": [helper("a", model="my-own-model")]}]
)
def test_a_cost_limit_needs_every_models_price(build, config):
    with pytest.raises(ConfigError, match=r"'max_cost_usd': the model 'my-own-model' has no known price.*'prices'"):
        build(max_cost_usd=1, **config)


def test_a_node_called_by_a_tool_is_counted_by_its_caller_too(build, provider):
    inner = build(node_id="inner", system_prompt="Inner.")
    provider.script(call("lookup"))
    provider.script(to="Inner.")
    usage = build([make_tool(result=lambda _: inner(say())["output"])])(say())["usage"]
    assert {name: part["llm_calls"] for name, part in usage["by_agent"].items()} == {"agent": 2, "inner": 1}
