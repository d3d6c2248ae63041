"""The released variables still take effect. Those that `installation.py` sets are needed by every test of data."""

from unittest.mock import patch

import pytest

from deepnode import Storage, build_deep_agent
from tests.release.installation import ENVIRONMENT_BOT_TOKEN
from tests.support.nodes import MODELS, helper, workflow
from tests.support.replies import call, task
from tests.support.servers import wait_until


@pytest.mark.parametrize(
    ("kind", "key_variable", "url_variable"),
    [
        ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        ("openai", "OPENAI_API_KEY", "OPENAI_API_BASE"),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_API_URL"),
        ("google", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST"),
        ("openrouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    ],
)
def test_a_providers_key_and_address(kind, key_variable, url_variable, provider, chat_model, storage, monkeypatch):
    monkeypatch.setenv(key_variable, "key-from-the-environment")
    monkeypatch.setenv(url_variable, provider.url if kind.startswith("open") else provider.root)
    provider.script(task("expert"))
    config = {"subagents": [helper("expert", model=f"{kind}:{MODELS[kind]}")]}
    build_deep_agent(config, model=chat_model(), storage=storage)({"messages": ["hi"]})
    assert "key-from-the-environment" in str(provider.sent_to("the expert")[0].headers)


def test_the_redis_address(chat_model, monkeypatch, caplog):
    monkeypatch.setenv("DEEPNODE_REDIS_URL", "not an address")
    storage = Storage()
    build_deep_agent({}, model=chat_model(), storage=storage)({"messages": ["hi"]})
    storage.close()
    assert "Redis" in caplog.text


def test_tavilys_key_and_address(on_sqlite):
    searching = workflow({"model": "gpt-4o-mini"}, {"system_prompt": "You are searching."}, ["web_search"])
    searching["nodes"][-1]["config"] = {"engine": "tavily"}
    on_sqlite.server.put(searching | {"id": "searching"})
    on_sqlite.provider.pages["/search"] = {"results": [{"title": "Tea", "url": "https://tea.test", "content": "Hot."}]}
    on_sqlite.script("searching", call("web_search", query="tea"))
    on_sqlite.send("searching", "hi")
    assert "https://tea.test" in on_sqlite.request_to("searching").results[0]


def test_the_bot_token(on_sqlite):
    bot = workflow({"model": "gpt-4o-mini"}, id="tokenless", active=True)
    bot["nodes"][0] |= {"type": "trigger_telegram", "config": {"allowed_users": [7]}}
    # The Bot API refuses all but the stored token before it notes a call.
    with patch.object(on_sqlite.telegram, "call", wraps=on_sqlite.telegram.call) as called:
        on_sqlite.server.put(bot)
        assert wait_until(lambda: ENVIRONMENT_BOT_TOKEN in [each.args[0] for each in called.call_args_list])
    on_sqlite.api.delete("/workflows/tokenless")
