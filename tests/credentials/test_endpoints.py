"""A key goes to its own address and nowhere else."""

import pytest

from deepnode import ConfigError
from deepnode.credentials.store import Credential, Credentials
from deepnode.providers.embeddings import Embedder
from deepnode.workflow.building import build_context
from tests.support.model_routes import embeddings
from tests.support.nodes import MODELS, helper, model_config, workflow
from tests.support.replies import failure, task

KEY = "sk-very-secret-key"
VARIABLES = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "GEMINI_API_KEY"]
VARIABLES += ["OLLAMA_API_KEY", "OPENROUTER_API_KEY"]


@pytest.mark.parametrize("kind", MODELS)
async def test_an_environment_key_never_goes_to_a_nodes_address(send, provider, monkeypatch, kind):
    for name in VARIABLES:
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {KEY}")
    await send(workflow(model_config(provider, kind)))
    assert KEY not in str(provider.last.headers)
    assert "no-key" in str(provider.last.headers)


@pytest.mark.parametrize(
    ("kind", "key", "url"),
    [
        ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        ("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST"),
        ("openrouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    ],
)
async def test_an_environment_key_goes_to_the_environments_address(send, provider, monkeypatch, kind, key, url):
    model = model_config(provider, kind)
    monkeypatch.setenv(key, f"{KEY}\n")
    monkeypatch.setenv(url, model.pop("base_url"))
    await send(workflow(model))
    assert KEY in str(provider.last.headers)


async def test_a_stored_key_is_used_and_appears_nowhere(send, provider, storage, home):
    Credentials(storage).add(Credential("work", "openai", provider.url), KEY)
    provider.script(failure(401, f"Incorrect API key provided: {KEY}"))
    run = await send(workflow({"model": "gpt-4o", "credential": "work"}, {"conversation_memory": True}))
    assert provider.last.headers["authorization"] == f"Bearer {KEY}"
    assert "Incorrect API key provided: [secret]" in run.error
    assert KEY not in run.model_dump_json() + str(send.events)
    assert not any(KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


async def test_a_replaced_key_is_used_at_once(send, provider, storage):
    for key in (KEY, "sk-the-new-key"):
        Credentials(storage).add(Credential("work", "openai", provider.url), key, replace=True)
        await send(workflow({"model": "gpt-4o", "credential": "work"}))
        assert provider.last.headers["authorization"] == f"Bearer {key}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"credential": "work", "base_url": "http://127.0.0.1:1/v1"}, "'base_url'.*sent nowhere else"),
        ({"credential": "work", "provider": "anthropic"}, "'credential'.*a key for openai"),
        ({"credential": "wrok"}, "'credential'.*Did you mean 'work'"),
        ({"credential": KEY}, "'credential': no credential has this name"),
        ({}, "'credential'.*variable OPENAI_API_KEY"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1:1"}, "'base_url'.*must not hold a password"),
        ({"base_url": "localhost:8080"}, "'base_url'.*should look like"),
    ],
)
async def test_a_key_that_cannot_be_used_names_the_setting(send, storage, settings, message):
    Credentials(storage).add(Credential("work", "openai"), KEY)
    with pytest.raises(ConfigError, match=f"node 'model', setting {message}") as caught:
        await send(workflow({"model": "gpt-4o", **settings}))
    assert KEY not in str(caught.value)


async def test_a_name_with_a_provider_uses_that_providers_own_key(send, provider, storage):
    Credentials(storage).add(Credential("wired", "openai", provider.url), "sk-the-wired-key")
    Credentials(storage).add(Credential("claude", "anthropic", provider.root), KEY)
    subagents = [helper("other", model="anthropic:claude-haiku-4-5"), helper("plain", model="llama3:8b")]
    provider.script(task("other"), task("plain"), to="gpt-4o")
    await send(workflow({"model": "gpt-4o", "credential": "wired"}, {"subagents": subagents}))
    assert KEY in str(provider.sent_to("claude-haiku-4-5")[0].headers)
    assert provider.sent_to("llama3:8b")[0].headers["authorization"] == "Bearer sk-the-wired-key"


@pytest.mark.parametrize("is_the_gateway", [False, True])
async def test_a_gateways_headers_go_to_no_other_embedding_server(
    provider, storage, monkeypatch, tmp_path, is_the_gateway
):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url if is_the_gateway else "http://127.0.0.1:1/v1")
    received = []

    def embed(server, raw, headers):
        received.append(headers)
        return embeddings(server, raw, headers)

    provider.routes["/v1/embeddings"] = embed
    context = build_context("policies", "helper", tmp_path, storage, {})
    await Embedder(context, "openai:text-embedding-3-small", base_url=provider.url).embed(["holiday"])
    (headers,) = received
    assert (KEY in str(headers)) is is_the_gateway
