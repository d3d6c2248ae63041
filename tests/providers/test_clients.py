"""The six providers' real clients, and each setting of `ai_model`."""

import pytest

from deepnode import ConfigError
from tests.support.nodes import MODELS, helper, model_config, of_type, streamed_text, workflow
from tests.support.replies import call, task


def dig(body, path):
    for key in path.split("."):
        body = body.get(key) if body else None
    return body


@pytest.mark.parametrize("kind", MODELS)
async def test_a_streamed_turn_with_every_built_in_tool(send, provider, kind):
    agent = {"system_prompt": "Lead.", "enable_todos": True, "enable_filesystem": True, "subagents": [helper("a")]}
    provider.script(call("calculator", expression="6*7"), task("a"), "It is 42, exactly.", to="Lead.")
    run = await send(workflow(model_config(provider, kind), agent, ["calculator", "datetime"]))
    assert (run.output, provider.last.results) == ("It is 42, exactly.", ["42", "ok"])
    assert streamed_text(send.events) == run.output
    assert len(of_type(send.events, "token")) > 2
    assert (run.usage.input_tokens, run.usage.output_tokens, run.usage.llm_calls) == (400, 40, 4)
    assert (run.usage.cost_usd is None) == (kind == "openai_compatible")
    assert {request.model for request in provider.requests} == {MODELS[kind]}


@pytest.mark.parametrize(
    ("kind", "temperature", "max_tokens"),
    [
        ("openai", "temperature", "max_completion_tokens"),
        ("openrouter", "temperature", "max_tokens"),
        ("openai_compatible", "temperature", "max_tokens"),
        ("anthropic", "temperature", "max_tokens"),
        ("google", "generationConfig.temperature", "generationConfig.maxOutputTokens"),
        ("ollama", "options.temperature", "options.num_predict"),
    ],
)
async def test_temperature_and_max_tokens_reach_the_provider(send, provider, kind, temperature, max_tokens):
    await send(workflow(model_config(provider, kind)))
    assert dig(provider.last.body, temperature) is None
    await send(workflow(model_config(provider, kind, temperature=0, max_tokens=77)))
    assert (dig(provider.last.body, temperature), dig(provider.last.body, max_tokens)) == (0, 77)


@pytest.mark.parametrize(
    ("kind", "model", "path", "sent"),
    [
        ("openai", "gpt-5.1", "reasoning_effort", ["none", "low", "high"]),
        ("openai_compatible", "qwen3", "reasoning_effort", ["none", "low", "high"]),
        ("openrouter", "openai/gpt-5.1", "reasoning.effort", ["none", "low", "high"]),
        ("anthropic", "claude-haiku-4-5", "thinking.type", ["disabled", "enabled", "enabled"]),
        ("anthropic", "claude-haiku-4-5", "thinking.budget_tokens", [None, 1024, 24576]),
        ("anthropic", "claude-sonnet-4-6", "output_config.effort", [None, "low", "high"]),
        ("google", "gemini-2.5-flash-lite", "generationConfig.thinkingConfig.thinking_budget", [0, 1024, 24576]),
        ("google", "gemini-3.5-flash", "generationConfig.thinkingConfig.thinking_level", ["MINIMAL", "LOW", "HIGH"]),
        ("ollama", "qwen3", "think", [False, "low", "high"]),
    ],
)
async def test_thinking_reaches_the_provider(send, provider, kind, model, path, sent):
    for level in ("default", "off", "low", "high"):
        run = await send(workflow(model_config(provider, kind, model=model, thinking=level)))
        assert run.status == "completed", run.error
    assert [dig(request.body, path) for request in provider.requests] == [None, *sent]


async def test_anthropics_thinking_fits_within_max_tokens(send, provider):
    await send(workflow(model_config(provider, "anthropic", thinking="high", max_tokens=4000)))
    assert (provider.last.body["max_tokens"], provider.last.body["thinking"]["budget_tokens"]) == (4000, 3500)
    with pytest.raises(ConfigError, match="node 'model', setting 'max_tokens'"):
        await send(workflow(model_config(provider, "anthropic", thinking="low", max_tokens=500)))


async def test_prices_price_a_model_that_the_list_lacks(send, provider):
    model = model_config(provider, "openai_compatible", prices={"qwen3": {"input": 3, "output": 15}})
    run = await send(workflow(model, {"max_cost_usd": 1}))
    assert run.usage.cost_usd == pytest.approx((100 * 3 + 10 * 15) / 1e6)


async def test_the_price_list_goes_by_name_whatever_the_address(send, provider):
    run = await send(workflow(model_config(provider, "openai_compatible", model="claude-haiku-4-5")))
    assert run.usage.cost_usd == pytest.approx((100 * 1 + 10 * 5) / 1e6)
