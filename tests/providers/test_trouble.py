"""Provider trouble ends in a retry, the fallback or a clear cause."""

import pytest

from tests.support.nodes import model_config, of_type, streamed_text, workflow
from tests.support.replies import Call, Reply, call, failure
from tests.support.servers import free_port

KINDS = ["openai", "anthropic", "google", "ollama"]


@pytest.mark.parametrize("kind", KINDS)
async def test_a_401_is_quoted_and_not_retried(send, provider, kind):
    provider.script(failure(401, "Invalid API key"))
    run = await send(workflow(model_config(provider, kind)))
    assert (run.status, len(provider.requests), run.usage.llm_calls, run.usage.interrupted_calls) == ("failed", 1, 0, 0)
    assert run.error.endswith("answered 401: Invalid API key. Check the credential.")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("status", [429, 500])
async def test_a_busy_provider_is_tried_again(send, provider, kind, status):
    provider.script(failure(status), "Now it works.")
    run = await send(workflow(model_config(provider, kind)))
    assert (run.output, run.usage.llm_calls, run.usage.interrupted_calls) == ("Now it works.", 1, 0)
    assert [notice.kind for notice in of_type(send.events, "notice")] == ["retry"]


async def test_the_providers_wait_is_kept_unless_it_is_too_long(send, provider):
    provider.script(failure(429, retry_after="0.3"), failure(429, "Daily quota used", retry_after="3600"))
    run = await send(workflow(model_config(provider)))
    assert of_type(send.events, "notice")[0].text.endswith("Trying again in 0.3 s.")
    assert (run.status, len(provider.requests)) == ("failed", 2)
    assert "Daily quota used" in run.error


async def test_retries_are_bounded(send, provider):
    provider.respond = lambda request: failure(503, "Overloaded")
    run = await send(workflow(model_config(provider)))
    assert (run.status, len(provider.requests)) == ("failed", 3)
    assert "answered 503: Overloaded." in run.error


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cut", ["cleanly", "abruptly"])
async def test_a_stream_cut_midway_is_counted_and_asked_for_again(send, provider, kind, cut):
    provider.script(Reply("Half an ans", cut=cut), "The whole answer.")
    run = await send(workflow(model_config(provider, kind)))
    assert streamed_text(send.events) == run.output == "The whole answer."
    assert (run.usage.llm_calls, run.usage.interrupted_calls, run.usage.total_tokens) == (1, 1, 110)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_server_that_is_down_is_named_as_the_cause(send, provider, kind):
    run = await send(workflow(model_config(provider, kind, base_url=f"http://127.0.0.1:{free_port()}")))
    assert "cannot be reached" in run.error
    assert run.usage.interrupted_calls == 0


async def test_the_fallback_takes_over_mid_run_and_stays(send, provider):
    provider.script(call("calculator", expression="1+1"), *[failure(500)] * 3, to="gpt-4o-mini")
    provider.script(call("calculator", expression="2+2"), "Four.", to="gpt-5.2")
    document = workflow(model_config(provider), {"fallback_model": "gpt-5.2"}, ["calculator"])
    run = await send(document)
    assert [request.model for request in provider.requests] == ["gpt-4o-mini"] * 4 + ["gpt-5.2"] * 2
    assert (run.output, provider.last.results) == ("Four.", ["2", "4"])
    assert {name: part.llm_calls for name, part in run.usage.by_model.items()} == {"gpt-4o-mini": 1, "gpt-5.2": 2}
    assert of_type(send.events, "notice")[-1].kind == "fallback"
    await send(document)
    assert provider.last.model == "gpt-4o-mini"


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", KINDS)
async def test_a_conversation_carries_on_at_another_provider(send, provider, first, second):
    provider.script(
        Reply("Let me see.", [Call("calculator", {"expression": "1+1"})], "Hm."), Reply("Two.", thinking="Hm.")
    )
    for kind in (first, second):
        run = await send(workflow(model_config(provider, kind), {"conversation_memory": True}, ["calculator"]))
    assert (run.output, provider.last.results, provider.last.texts("assistant")) == (
        "ok",
        ["2"],
        ["Let me see.", "Two."],
    )


@pytest.mark.parametrize("quirk", [{"usage_in_every_chunk": True}, {"finish": None}])
async def test_a_compatible_servers_way_of_streaming_is_counted_right(send, provider, quirk):
    provider.script(Reply("A reply in several chunks.", **quirk))
    run = await send(workflow(model_config(provider, "openai_compatible")))
    assert (run.output, run.usage.total_tokens, len(provider.requests)) == ("A reply in several chunks.", 110, 1)


async def test_a_server_that_cannot_stream_is_not_asked_to_again(send, provider):
    provider.respond = lambda request: Reply("Whole.", ignores_streaming=True)
    runs = [await send(workflow(model_config(provider, "openai_compatible"))) for _ in range(2)]
    assert [(run.output, run.usage.interrupted_calls) for run in runs] == [("Whole.", 1), ("Whole.", 0)]


async def test_an_address_that_serves_a_web_page_is_named(send, provider):
    provider.respond = lambda request: Reply(recorded={"sse": "<html>Welcome</html>"})
    assert "Check 'base_url'" in (await send(workflow(model_config(provider, "openai_compatible")))).error
