"""Each provider's own rules. The stand-in refuses a request that breaks one, and that fails the test."""

import json

import pytest

from deepnode.credentials.store import Credential, Credentials
from deepnode.providers.lineup import SUGGESTED
from tests.providers.test_clients import dig
from tests.support.dialects.shared import sse
from tests.support.nodes import make_tool, model_config, of_type, say, stream, streamed_text, workflow
from tests.support.replies import Call, Reply, call

SUM = call("calculator", expression="6*7")
REMEMBERING = {"conversation_memory": True}
GPT, CLAUDE = SUGGESTED["openai"].everyday, SUGGESTED["anthropic"].stronger


@pytest.fixture
def talk(send, provider):
    """One turn of a remembered conversation, with a calculator."""

    async def run(kind, agent=None, **model):
        ended = await send(workflow(model_config(provider, kind, **model), REMEMBERING | (agent or {}), ["calculator"]))
        assert ended.status == "completed", ended.error
        return ended

    return run


async def test_openai_gets_tools_on_responses_and_keeps_nothing(talk, provider):
    provider.script(SUM, "42.")
    run = await talk("openai", model=GPT)
    assert {(request.path, request.body["store"]) for request in provider.requests} == {("/v1/responses", False)}
    assert [item["type"] for item in provider.last.body["input"]][1:3] == ["reasoning", "function_call"]
    assert provider.last.body["tools"][0]["strict"] is False
    assert (run.output, run.usage.total_tokens, run.usage.unpriced_calls) == ("42.", 220, 0)


@pytest.mark.parametrize("name", ["gpt-5.6-luna", GPT])
async def test_a_hosts_openai_client_follows_the_same_rules(build, chat_model, provider, name):
    provider.script(call("lookup"), "Found.")
    result = await build([make_tool()], chat_model("openai", name)).ainvoke(say())
    assert result["output"] == "Found."
    assert provider.last.body["store"] is False


async def test_a_model_that_asks_for_responses_gets_them(talk, provider):
    provider.script(SUM, "42.")
    assert (await talk("openai_compatible", model=GPT)).output == "42."
    assert len(provider.take_refusals()) == 1


async def test_a_gateway_without_responses_gets_chat_completions(talk, provider):
    provider.service = "gateway"
    provider.script(SUM, "42.")
    assert (await talk("openai", model=GPT)).output == "42."
    assert provider.take_refusals() == ["Not Found"]


async def test_reasoning_that_another_account_encrypted_is_left_out_for_good(talk, provider, storage):
    for key in ("sk-the-first-account", "sk-the-second-account", "sk-the-second-account"):
        Credentials(storage).add(Credential("work", "openai", provider.url), key, replace=True)
        provider.script(SUM, "42.")
        await talk("openai", model=GPT, credential="work")
    assert len(provider.take_refusals()) == 1
    assert [item["type"] for item in provider.last.body["input"]].count("reasoning") == 3


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama", "openrouter"])
async def test_a_cut_answer_gets_a_warning(talk, provider, kind):
    provider.script(Reply("Half of", finish="length"))
    run = await talk(kind, model=SUGGESTED[kind].everyday)
    assert run.output == "Half of"
    assert "'max_tokens'" in run.nodes["agent"].warnings[0]


async def test_a_refusal_is_quoted_and_paid_for_once(talk, provider):
    provider.script(Reply(refusal="I cannot help with that."), "Hello.")
    run = await talk("openai", model=GPT)
    assert (run.output, run.usage.llm_calls) == ("The model declined: I cannot help with that.", 1)
    assert (await talk("openai", model=GPT)).output == "Hello."


@pytest.mark.parametrize(
    ("kind", "settings", "warning"),
    [
        ("openai", {"model": GPT, "temperature": 0.2}, "takes no temperature"),
        ("openai", {"model": SUGGESTED["openai"].stronger, "thinking": "off"}, "cannot stop thinking"),
        ("anthropic", {"model": CLAUDE, "temperature": 0}, "takes no temperature"),
        ("anthropic", {"model": "claude-opus-5-5", "temperature": 0}, "takes no temperature"),
        ("anthropic", {"model": CLAUDE, "thinking": "off"}, "cannot stop thinking"),
        ("anthropic", {"model": "claude-opus-5-9", "thinking": "off"}, "cannot stop thinking"),
    ],
)
async def test_a_setting_that_the_model_refuses_is_a_warning(talk, caplog, kind, settings, warning):
    await talk(kind, **settings)
    assert warning in caplog.text


async def test_openai_takes_a_temperature_with_thinking_off(talk, provider):
    await talk("openai", model=GPT, temperature=0.2, thinking="off")
    assert provider.last.body["temperature"] == 0.2


@pytest.mark.parametrize("name", [CLAUDE, "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-9"])
async def test_bound_thinking_survives_an_edited_prompt(talk, provider, name):
    for prompt in ("Be brief.", "Be kind."):
        provider.script(SUM, "42.")
        await talk("anthropic", {"system_prompt": prompt}, model=name)
    first_reply = provider.last.body["messages"][3]  # After the prompt's copy, its answer, and the message.
    assert first_reply["content"][0]["type"] == "thinking"
    assert provider.last.body["max_tokens"] >= 32_000


async def test_a_hosts_claude_client_survives_it_too(build, chat_model, provider):
    for prompt in ("Be brief.", "Be kind."):
        node = build(model=chat_model("anthropic", CLAUDE), system_prompt=prompt, **REMEMBERING)
        assert (await node.ainvoke(say()))["output"] == "ok"


async def test_bound_thinking_behind_a_gateway_that_lacks_the_beta(talk, provider):
    provider.service = "gateway"
    for prompt in ("Be brief.", "Be kind."):
        await talk("anthropic", {"system_prompt": prompt}, model=CLAUDE)
    assert "bound to a different conversation" in provider.take_refusals()[-1]


async def test_many_photos_stay_within_a_requests_size(send, provider):
    photo = b"\x89PNG\r\n\x1a\n" + bytes(3_700_000)
    document = workflow(model_config(provider, "anthropic", model=CLAUDE), REMEMBERING)
    for files in ({f"{n}.png": photo + bytes([n]) for n in range(7)}, {}):
        assert (await send(document, files=files)).output == "ok"
    assert (provider.last.text.count("read it again"), json.dumps(provider.last.body).count('"image"')) == (4, 3)


async def test_a_gemini_alias_is_taken_for_a_current_model(talk, provider):
    provider.script(SUM, "42.")
    await talk("google", model="gemini-flash-latest", thinking="low")
    assert dig(provider.last.body, "generationConfig.temperature") is None
    assert dig(provider.last.body, "generationConfig.thinkingConfig") == {"thinking_level": "LOW"}
    assert "gemini-flash-latest" in provider.last.path


async def test_a_gemini_alias_takes_over_another_models_calls(send, provider, storage):
    Credentials(storage).add(Credential("google", "google", provider.root), "a-google-key")
    provider.script(SUM, Reply("Gone.", status=401), "42.")
    agent = {"fallback_model": "google:gemini-flash-latest"}
    assert (await send(workflow(model_config(provider), agent, ["calculator"]))).output == "42."


async def test_gemini_gets_a_tools_schema_as_it_is(build, chat_model, provider):
    properties = {"count": {"type": ["integer", "null"]}, "labels": {"type": "object"}}
    tool = make_tool().model_copy(update={"args_schema": {"type": "object", "properties": properties}})
    await build([tool], chat_model("google")).ainvoke(say())
    (declaration,) = provider.last.body["tools"][0]["functionDeclarations"]
    assert declaration["parameters_json_schema"]["properties"] == properties


async def test_a_blocked_prompt_is_named_and_does_not_block_later_turns(talk, send, provider):
    blocked = Reply(recorded={"sse": sse({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})})
    provider.respond = lambda request: blocked if "forbidden" in request.text else "Hello."
    document = workflow(model_config(provider, "google"), REMEMBERING)
    runs = [await send(document, text) for text in ("forbidden", "Hi.", "Hi again.")]
    assert "blocked the message (PROHIBITED_CONTENT)" in runs[0].output
    assert [(run.output, run.usage.llm_calls) for run in runs[1:]] == [("Hello.", 2), ("Hello.", 1)]


async def test_a_malformed_call_is_asked_for_again(talk, provider):
    provider.script(Reply(finish="MALFORMED_FUNCTION_CALL"), SUM, "42.")
    run = await talk("google")
    assert "could not be read (it ended with MALFORMED_FUNCTION_CALL.)" in provider.requests[1].text
    assert (run.output, run.usage.llm_calls) == ("42.", 3)


SERVICES = ["deepseek", "kimi", "openrouter", "groq", "mistral", "gemini"]


@pytest.mark.parametrize("service", SERVICES)
async def test_what_a_server_attached_goes_back_to_it(talk, provider, send, service):
    provider.service = service
    for _ in range(2):
        provider.script(Reply("Let me see.", SUM.calls, "First I multiply."), "", "42.")
        run = await talk("openai_compatible", max_tokens=500)
    assert (run.output, provider.last.results) == ("42.", ["42", "42"])
    assert "First I multiply." not in streamed_text(send.events)
    assert service == "gemini" or "First I multiply." in json.dumps(provider.last.body)


@pytest.mark.parametrize("service", SERVICES)
async def test_it_does_so_for_a_hosts_client_that_does_not_stream(build, chat_model, provider, service):
    provider.service = service
    provider.script(Reply(calls=[Call("lookup", {})], thinking="Hm."), "Found.")
    result = await build([make_tool()], chat_model("openai", "any", max_tokens=500)).ainvoke(say())
    assert result["output"] == "Found."
    assert provider.last.stream is False


@pytest.mark.parametrize("second", SERVICES)
async def test_it_goes_to_no_other_server(talk, provider, second):
    for service, name in (("deepseek", "one"), (second, "another")):
        provider.service = service
        provider.script(
            Reply(calls=[Call("calculator", {"expression": "1"}, f"functions.calculator:{name}")], thinking=name)
        )
        await talk("openai_compatible", model=name)
    assert '"one"' not in json.dumps(provider.last.body)
    assert len(provider.take_refusals()) == (second in ("deepseek", "kimi"))


async def test_a_refused_temperature_is_left_out_with_a_warning(talk, provider):
    provider.service = "kimi"
    run = await talk("openai_compatible", temperature=0)
    assert "takes no temperature" in run.nodes["agent"].warnings[0]
    assert len(provider.take_refusals()) == 1


async def test_azures_older_url_keeps_its_query_and_gets_its_header(talk, provider, storage):
    provider.service = "azure"
    url = f"{provider.root}/openai/deployments/mine?api-version=2025-04-01-preview"
    Credentials(storage).add(Credential("azure", "openai_compatible", url), "the-azure-key")
    provider.script(SUM, "42.")
    await talk("openai_compatible", model="mine", base_url="", credential="azure", max_tokens=500)
    assert (provider.last.headers["api-key"], provider.last.body["max_completion_tokens"]) == ("the-azure-key", 500)
    assert len(provider.take_refusals()) == 1


@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.2}}, 0.25),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
    ],
)
async def test_openrouter_caches_claude_and_its_bill_is_the_cost(talk, provider, reported, cost):
    provider.service = "openrouter"
    provider.script(Reply("Hello.", more_usage=reported))
    run = await talk("openrouter", {"max_cost_usd": 5}, model="anthropic/claude-not-yet-priced")
    assert (provider.last.body["cache_control"], run.usage.cost_usd) == ({"type": "ephemeral"}, pytest.approx(cost))


async def test_reasoning_that_only_the_total_shows_is_counted(talk, provider):
    provider.script(Reply("Hello.", more_usage={"total_tokens": 400}))
    assert (await talk("openai_compatible")).usage.output_tokens == 300


async def test_ollama_gets_whole_schemas_and_its_thinking_and_may_not_truncate(build, chat_model, provider):
    text = '{ "a":1 }'
    provider.script(Reply(calls=[Call("write_file", {"file_path": "/a.json", "content": text})], thinking="Hm."))
    _, result = await stream(build(model=chat_model("ollama"), enable_filesystem=True, enable_todos=True), say())
    assert result["files"] == {"/a.json": text.encode()}
    assert provider.last.body["truncate"] is False
    assert provider.last.body["messages"][-2]["thinking"] == "Hm."
    assert "in_progress" in json.dumps(provider.last.body["tools"])


async def test_an_error_inside_ollamas_stream_is_retried(talk, provider, send):
    provider.script(Reply(recorded={"sse": '{"error": "an error was encountered while running the model"}\n'}))
    assert (await talk("ollama")).output == "ok"
    assert "while running the model" in of_type(send.events, "notice")[0].text


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama", "openrouter", "openai_compatible"])
async def test_headers_and_the_urls_query_reach_the_provider(talk, provider, kind):
    url = model_config(provider, kind)["base_url"]
    await talk(kind, base_url=f"{url}/?team=blue", headers={"X-Title": "My agent"})
    assert "team=blue" in provider.last.path
    assert provider.last.headers["x-title"] == "My agent"
