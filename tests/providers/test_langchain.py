"""`provider: langchain`. Azure's client stands for the others, since its package is always installed."""

import sys

import pytest

from deepnode import ConfigError
from deepnode.providers.langchain_names import parts_of, pricing_of, relative_of
from deepnode.providers.settings import ModelSettings
from deepnode.workflow.validation import validate
from tests.support.nodes import workflow
from tests.support.replies import call, failure

KEY = "the-key-of-this-machine"
SUM = call("calculator", expression="6*7")
NOVA = "us.amazon.nova-pro-v1:0"


@pytest.fixture(autouse=True)
def environment(monkeypatch, provider):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", provider.root)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")


def through_langchain(model="azure_openai:gpt-4o", agent=None, **settings):
    return workflow({"provider": "langchain", "model": model, **settings}, agent, ["calculator"])


async def test_it_is_counted_and_priced_and_uses_its_packages_credentials(send, provider):
    provider.script(SUM, "42.")
    run = await send(through_langchain(temperature=0.5, max_tokens=300))
    assert run.output == "42."
    assert run.usage.by_model["gpt-4o"].total_tokens == 220
    assert run.usage.cost_usd == pytest.approx((200 * 2.5 + 20 * 10) / 1e6)
    assert provider.last.headers["api-key"] == KEY
    assert (provider.last.body["temperature"], provider.last.body["max_completion_tokens"]) == (0.5, 300)


@pytest.mark.parametrize("priced", ["mine", "azure_openai:mine"])
async def test_a_cost_limit_holds_at_its_own_price_and_needs_one(send, provider, priced):
    with pytest.raises(ConfigError, match="no known price"):
        validate(through_langchain("azure_openai:mine", {"max_cost_usd": 0.05}))
    provider.respond = lambda _request: SUM
    prices = {priced: {"input": 1000, "output": 0}}
    run = await send(through_langchain("azure_openai:mine", {"max_cost_usd": 0.05}, prices=prices))
    assert run.ending == "limit"
    assert run.usage.cost_usd == pytest.approx(0.1)


async def test_a_fallback_has_the_same_provider_and_an_error_hides_the_key(send, provider):
    provider.respond = lambda _request: failure(401, f"{KEY} is not valid")
    run = await send(through_langchain(agent={"fallback_model": "gpt-4o-mini"}))
    assert [request.model for request in provider.requests] == ["gpt-4o", "gpt-4o-mini"]
    assert "[secret] is not valid" in run.error


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "gpt-4o"}, "provider:name"),
        ({"base_url": "http://127.0.0.1:1"}, "takes its URL from"),
        ({"credential": "work"}, "own credentials"),
        ({"headers": {"X-Team": "7"}}, "no headers"),
        ({"thinking": "high"}, "thinks as"),
    ],
)
def test_a_setting_that_it_cannot_honour_is_an_error(settings, words):
    with pytest.raises(ConfigError, match=words):
        validate(through_langchain(**settings))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (f"bedrock_converse:{NOVA}", "pip install langchain-aws"),
        ("bedrok:nova", "bedrock_converse"),
        ("azure_openai:gpt-4o", "OPENAI_API_VERSION"),
    ],
)
async def test_what_is_missing_is_named(send, monkeypatch, model, words):
    monkeypatch.setitem(sys.modules, "langchain_aws", None)
    monkeypatch.delenv("OPENAI_API_VERSION")
    with pytest.raises(ConfigError, match=words) as raised:
        await send(through_langchain(model))
    assert KEY not in str(raised.value)


async def test_an_agents_setting_cannot_reach_it_past_the_model_node(send, provider):
    wired = {"provider": "openai_compatible", "base_url": provider.url, "model": "any"}
    with pytest.raises(ConfigError, match="only a model node"):
        await send(workflow(wired, {"fallback_model": "langchain:azure_openai:gpt-4o"}))


@pytest.mark.parametrize(
    ("wired", "name", "meant"),
    [
        ("bedrock:a", NOVA, ("bedrock", NOVA)),
        ("bedrock:a", "arn:aws:bedrock:x", ("bedrock", "arn:aws:bedrock:x")),
        ("bedrock:a", "groq:b", ("groq", "b")),
        ("ollama:a", "mistral:7b", ("ollama", "mistral:7b")),
    ],
)
def test_a_colon_in_a_name_does_not_always_name_a_provider(wired, name, meant):
    assert parts_of(relative_of(ModelSettings(provider="langchain", model=wired), name).model) == meant


def test_a_model_on_bedrock_has_amazons_price():
    assert pricing_of(ModelSettings(provider="langchain", model=f"bedrock_converse:{NOVA}")).knows(NOVA)
