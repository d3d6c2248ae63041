"""A refusal is quoted with its cause and its fix, is retried only if that can help, and jams no conversation."""

import json
import socket

import pytest

from deepnode import ConfigError
from deepnode.agent.middleware import retries
from tests.support.dialects.shared import sse
from tests.support.nodes import model_config, of_type, workflow
from tests.support.replies import Reply, call, failure

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def answer(status, body, **headers):
    return Reply(status=status, recorded={"json": body}, headers=headers)


def error(message, **more):
    return {"error": {"message": message, **more}}


RAW = json.dumps({"type": "error", "error": {"message": "tools.0: the name is wrong"}})
LASTING = [
    ("openai", answer(429, error("You exceeded your current quota", type="insufficient_quota")), "add credit"),
    ("anthropic", answer(400, error("Your credit balance is too low to access the Anthropic API.")), "add credit"),
    ("openai_compatible", answer(402, error("Insufficient Balance")), "Insufficient Balance. Waiting"),
    ("google", answer(429, error("Quota exceeded for metric: requests, limit: 0, model: x", code=429)), "add credit"),
    ("google", answer(400, error("API key not valid. Please pass a valid API key.", code=400)), "the credential"),
    ("openrouter", answer(400, error("Provider returned error", metadata={"raw": RAW})), "the name is wrong"),
    ("openrouter", answer(404, error("No endpoints found that support tool use")), "a model that can call tools"),
    ("ollama", answer(404, {"error": "model 'llama3:8b' not found"}), "ollama pull llama3:8b"),
    ("ollama", answer(400, {"error": "gemma3:latest does not support tools"}), "a model that can call tools"),
    ("ollama", answer(500, {"error": "model requires more system memory (9 GiB)"}), "a smaller model"),
    ("openai_compatible", answer(500, error("tools param requires --jinja flag")), "llama-server with --jinja"),
    (
        "openai_compatible",
        answer(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice'}),
        "Start vLLM",
    ),
    ("openai_compatible", answer(404, error("The API deployment for this resource does not exist.")), "On Azure"),
    ("openai_compatible", answer(400, [error("Corrupted request.")]), "400: Corrupted request."),
    ("openai_compatible", answer(400, error("`x` has been decommissioned")), "retired"),
    ("openai", answer(400, error("Invalid schema for function 'a': 'context_length'")), "'context_length'."),
    ("openai", answer(400, error("Invalid 'tools': array too long.")), "enable_tool_search"),
]


@pytest.mark.parametrize(("kind", "reply", "words"), LASTING, ids=[words for *_, words in LASTING])
async def test_what_waiting_cannot_cure_is_tried_once(send, provider, kind, reply, words):
    provider.script(reply)
    run = await send(workflow(model_config(provider, kind)))
    assert (run.status, len(provider.requests)) == ("failed", 1)
    assert words in run.error


async def test_lm_studios_200_for_a_wrong_path_is_explained(send, provider):
    provider.respond = lambda _: answer(200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"})
    assert "ends in /v1" in (await send(workflow(model_config(provider, "openai_compatible")))).error


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("openrouter", answer(402, error("In-flight budget is used"), **{"retry-after": "0"})),
        ("openai", answer(429, error("Rate limit reached"), **{"retry-after-ms": "10", "retry-after": "3600"})),
        ("openrouter", Reply(recorded={"sse": sse(error("Rate limit exceeded", code=429))})),
        ("anthropic", Reply(recorded={"sse": sse(error("Overloaded", type="overloaded_error"), "error")})),
        ("openai_compatible", answer(400, error("Failed to call a function.", code="tool_use_failed"))),
        ("openai_compatible", answer(400, error("No.", code="tool_use_failed", failed_generation="credit_balance"))),
        ("ollama", answer(500, {"error": "error parsing tool call: raw='its context window is 4096'"})),
    ],
)
async def test_what_passes_is_tried_again(send, provider, kind, reply):
    provider.script(reply)
    assert (await send(workflow(model_config(provider, kind)))).output == "ok"


async def test_a_retired_model_is_named_with_its_successor(send, provider):
    run = await send(workflow(model_config(provider, model="gpt-5-mini")))
    assert "was shut down by its provider on 2026-12-11. Use 'gpt-6.1-terra' instead." in run.error
    assert len(provider.take_refusals()) == 1


OVERFLOWS = [
    (500, "Context size has been exceeded."),
    (413, "Request too large for model `m` on tokens per minute (TPM): Limit 2000, Requested 9816, please reduce"),
    (429, "Request too large for gpt in organization o on tokens per min (TPM): Limit 2000, Requested 9816."),
    (413, "<html>413 Request Entity Too Large</html>"),
    (400, "request (9214 tokens) exceeds the available context size (2000 tokens), try increasing it"),
    (400, "You passed 9000 input tokens. However, the model's context length is only 2000 tokens"),
    (400, "However, the model is loaded with context length of only 2000 tokens, which is not enough."),
    (400, "This model's maximum prompt length is 2000 but the request contains 537812 tokens"),
    (400, "Prompt contains 9000 tokens, too large for model with 2000 maximum context length"),
    (400, "Your request exceeded model token limit: 2000 (requested: 9000)"),
    (400, "Range of input length should be [1, 2000]"),
    (400, "Please reduce the length of the messages or completion."),
    (400, "the prompt is longer than the context length currently available to the model"),
]


@pytest.mark.parametrize(("status", "wording"), OVERFLOWS)
async def test_each_wording_of_an_overflow_brings_a_summary(send, provider, status, wording):
    refused = []
    provider.respond = lambda request: refused.append(1) or failure(status, wording) if request.size > 7000 else "ok"
    document = workflow(model_config(provider, "openai_compatible"), {"conversation_memory": True})
    assert {(await send(document, "word " * 400)).output for _ in range(8)} == {"ok"}
    # A window that the refusal names is kept to from then on.
    assert (len(refused) == 1) == ("2000" in wording)


@pytest.mark.parametrize(
    "pages",
    [
        {"/v1/models": {"data": [{"id": "qwen3", "max_model_len": 2000}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 2000}}},
        {"/api/v1/models": {"models": [{"key": "qwen3", "loaded_instances": [{"config": {"context_length": 2000}}]}]}},
        {"/api/ps": {"models": [{"model": "qwen3:latest", "context_length": 2000}]}},
    ],
    ids=["vLLM", "llama.cpp", "LM Studio", "Ollama"],
)
async def test_a_local_servers_window_is_asked_for(send, provider, pages):
    provider.pages = pages
    document = workflow(model_config(provider, "openai_compatible"), {"conversation_memory": True})
    for _ in range(6):
        await send(document, "word " * 400)
    assert max(request.size for request in provider.requests) < 7000


@pytest.mark.parametrize(
    ("own", "setting", "sent"), [(65_536, None, 65_536), (8192, None, 8192), (4096, None, 16_384), (65_536, 9000, 9000)]
)
async def test_ollama_keeps_its_own_window_unless_that_is_its_smallest(send, provider, own, setting, sent):
    provider.ollama_window = own
    await send(workflow(model_config(provider, "ollama"), {"context_window": setting}))
    assert provider.last.body["options"]["num_ctx"] == sent


async def test_summaries_start_by_200_000_tokens(build, chat_model, provider):
    history = [{"role": role, "content": "word " * 15_000} for _ in range(5) for role in ("user", "assistant")]
    await build(model=chat_model("anthropic", "claude-sonnet-4-6")).ainvoke({"messages": [*history, "hi"]})
    assert provider.requests[0].is_summary


async def test_a_message_that_is_refused_for_any_reason_does_not_fail_later_turns(send, provider):
    provider.respond = lambda request: failure(400, "Something odd") if "poison" in request.text else "ok"
    document = workflow(model_config(provider), {"conversation_memory": True}, ["calculator"])
    runs = [await send(document, text) for text in ("first", "poison", "more poison", "third", "fourth")]
    assert [run.status for run in runs] == ["completed", "failed", "failed", "completed", "completed"]
    assert "is left out from now on" in runs[3].nodes["agent"].warnings[0]
    assert (runs[4].nodes["agent"].warnings, provider.last.texts("user")[0]) == ([], "first")


async def test_a_message_that_met_a_passing_failure_stays(send, provider):
    provider.script(failure(401))
    document = workflow(model_config(provider), {"conversation_memory": True})
    for text in ("My name is on the card.", "Go on."):
        await send(document, text)
    assert "on the card" in provider.last.text


async def test_an_image_stays_through_a_passing_500(send, provider):
    provider.script(failure(500))
    run = await send(workflow(model_config(provider)), files={"a.png": PNG})
    assert (provider.requests[0].body, run.nodes["agent"].warnings) == (provider.last.body, [])


async def test_a_model_that_takes_no_images_is_not_sent_them_again(send, provider):
    provider.script(failure(500, "image input is not supported - hint: provide the mmproj"), call("datetime"))
    run = await send(workflow(model_config(provider, "openai_compatible"), tools=["datetime"]), files={"a.png": PNG})
    assert ["image_url" in json.dumps(request.body) for request in provider.requests] == [True, False, False]
    assert "without its images" in run.nodes["agent"].warnings[0]


@pytest.fixture
def time_outs(provider, gate, monkeypatch):
    """The model "slow" never answers. All time-outs are listed, but only its own apply, cut to a second."""
    allowed, listed = retries.silence_allowed, []

    def only_for_slow(scope, model):
        listed.append(allowed(scope, model))
        return min(listed[-1], 1) if model.name == "slow" else None

    monkeypatch.setattr(retries, "silence_allowed", only_for_slow)
    provider.script(Reply(hold=gate), Reply(hold=gate), to="slow")
    return listed


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama"])
async def test_a_silent_provider_is_tried_again_and_then_the_fallback(send, provider, kind, time_outs):
    run = await send(
        workflow(model_config(provider, kind, model="slow", timeout_seconds=1), {"fallback_model": "quick"})
    )
    retry, fallback = of_type(send.events, "notice")
    assert set(time_outs) == {1}
    assert (run.output, run.usage.interrupted_calls, retry.kind, fallback.kind) == ("ok", 2, "retry", "fallback")
    assert "silent for 1 s. If it is just slow, raise the model's 'timeout_seconds'" in retry.text


async def test_the_default_time_out_leaves_time_for_the_fallback(send, provider, time_outs):
    run = await send(workflow(model_config(provider, model="slow"), {"fallback_model": "quick", "max_seconds": 100}))
    assert (run.status, provider.last.model, set(time_outs)) == ("completed", "quick", {20})


async def test_a_short_time_limit_does_not_cut_off_a_model_that_works(send, provider, time_outs):
    await send(workflow(model_config(provider, model="slow"), {"fallback_model": "quick", "max_seconds": 60}))
    assert set(time_outs) == {20}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, "Store the key as a credential"),
        ({"headers": {"x-api-key": "abc"}}, "Store the key as a credential"),
        ({"headers": {"X-AuthToken": "abc"}}, "Store the key as a credential"),
        ({"headers": {"x-portkey-virtual-key": "abc"}}, "Store the key as a credential"),
        ({"base_url": "http://127.0.0.1:1/v1?accessToken=abc"}, "Store the key as a credential"),
        ({"headers": {"X-Title": "a\r\nHost: b"}}, "one line"),
        ({"headers": {"X Title": "a"}}, "such as X-Title"),
        ({"base_url": "http://127.0.0.1:1/v1?api_key=abc"}, "Store the key as a credential"),
    ],
)
async def test_a_secret_or_a_broken_header_is_refused(send, settings, words):
    with pytest.raises(ConfigError, match=words) as caught:
        await send(workflow({"model": "any", **settings}))
    assert "abc" not in str(caught.value)


async def test_a_withheld_message_stays_out_of_summaries_and_the_summary_stays_in(send, provider):
    def respond(request):
        return failure(400, "Filtered") if "poison" in request.text else "ok"

    provider.respond = respond
    document = workflow(model_config(provider), {"conversation_memory": True, "context_window": 1500})
    runs = [await send(document, text) for text in ["word " * 300] * 2 + ["poison " * 300] + ["word " * 300] * 5]
    assert [run.status for run in runs].count("failed") == 1
    assert "THE SUMMARY" in provider.last.text
    assert not any("poison" in request.text for request in provider.requests[-6:])


async def test_one_bad_image_does_not_blind_the_model_for_others(send, provider):
    provider.script(failure(400, "Image format gif is not supported"))
    for _ in range(2):
        await send(workflow(model_config(provider)), files={"a.png": PNG})
    assert "image_url" in json.dumps(provider.last.body)


async def test_the_fallback_takes_a_request_that_no_summary_can_shrink(send, provider):
    provider.script(failure(413, "Request too large on tokens per minute (TPM): Limit 8000"), to="small")
    run = await send(workflow(model_config(provider, model="small"), {"fallback_model": "large"}))
    assert (run.output, provider.last.model) == ("ok", "large")


async def test_an_ollama_that_never_answers_is_called_silent(send):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        model = {"provider": "ollama", "model": "m", "base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "was silent" in (await send(workflow({**model, "timeout_seconds": 0.2}))).error


async def test_an_address_without_v1_gets_the_hint(send, provider):
    provider.script(failure(404, "404 page not found"))
    run = await send(workflow(model_config(provider, "openai_compatible", base_url=provider.root)))
    assert run.error.endswith(f"Try {provider.root}/v1.")
