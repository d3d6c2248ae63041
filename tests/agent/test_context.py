"""Keeping within the context window: offloaded results and summaries."""

import re

import pytest

from tests.support.nodes import helper, make_tool, of_type, say, stream, streamed_text
from tests.support.replies import call, calls, failure, task

FILLER = "lorem ipsum " * 50


@pytest.mark.parametrize("files_on", [True, False])
def test_a_huge_result_is_offloaded_and_can_be_read_to_its_end(build, provider, files_on):
    node = build([make_tool(result="x" * 280_000 + "THE END")], enable_filesystem=files_on, conversation_memory=True)
    provider.script(call("lookup"))
    assert node(say())["files"] == {}
    assert provider.last.size < 12_000
    assert ["read_file" in request.tools for request in provider.requests] == [files_on, True]
    provider.script(
        call("read_file", file_path=re.search(r"/large_tool_results/\S+txt", provider.last.text)[0], offset=275)
    )
    node(say())
    assert provider.last.results[-1].endswith("THE END\n\n[Lines 276 to 281 of 281.]")


def test_a_huge_message_is_offloaded_too(build, provider):
    node = build(conversation_memory=True)
    node(say("x" * 1_000_000))
    assert provider.last.size < 5000
    assert node.read_file(say(), "/uploads/message.txt") == b"x" * 1_000_000


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google"])
async def test_history_is_summarised_before_it_overflows(build, chat_model, provider, storage, kind):
    node = build([make_tool(result=FILLER)], chat_model(kind), conversation_memory=True, context_window=2000)
    provider.respond = lambda request: (
        "Answer." if request.roles[-1] == "tool" else calls(call("lookup"), call("lookup"))
    )
    counted, notices = 0, []
    for turn in range(12):
        events, result = await stream(node, say(f"question {turn}."))
        assert (result["output"], streamed_text(events)) == ("Answer.", "Answer.")
        assert [message.type for message in result["_messages"]] == ["ai", "tool", "tool", "ai"]
        counted += result["usage"]["llm_calls"]
        notices += of_type(events, "notice")
    assert counted == len(provider.requests) > 24
    assert max(len(request.text) for request in provider.requests) < 2000 * 3.5
    assert {notice.kind for notice in notices} == {"summary"}
    assert "THE SUMMARY" in result["messages"][0].text
    assert len(result["messages"]) < 25
    assert provider.last.tools == ["lookup"]

    files = storage.conversations.files("local:flow")
    kept = " ".join([*(files.find(entry.path).read().decode() for entry in files.walk("/")), str(result["messages"])])
    assert all(f"question {turn}." in kept for turn in range(12))


def test_without_the_setting_the_models_own_window_serves(build, provider):
    node = build(conversation_memory=True)
    for _ in range(12):
        node(say(FILLER * 2))
    assert not any(request.is_summary for request in provider.requests)


def test_a_long_turn_is_summarised_midway_and_keeps_its_request(build, provider):
    provider.script(task("digger", "find the needle"))
    provider.script(*[call("lookup")] * 15, "Found.", to="the digger")
    result = build([make_tool(result=FILLER)], context_window=1500, subagents=[helper("digger")])(say())
    last = provider.sent_to("the digger")[-1]
    assert "THE SUMMARY" in last.text
    assert "find the needle" in last.text
    assert result["usage"]["by_agent"]["digger"]["llm_calls"] == len(provider.requests) - 2


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google"])
async def test_an_overflow_that_was_not_foreseen_leads_to_a_summary(build, chat_model, provider, kind):
    provider.largest_request = 5000
    node = build(model=chat_model(kind), conversation_memory=True, fallback_model="never-used")
    assert {(await node.ainvoke(say(f"{n} {FILLER}")))["_status"] for n in range(15)} == {"completed"}
    assert "THE SUMMARY" in provider.last.text
    assert provider.sent_to("never-used") == []


def test_an_overflow_that_no_summary_can_cure_fails_clearly(build, provider):
    provider.largest_request = 500
    result = build(system_prompt=FILLER)(say())
    assert (result["_status"], len(provider.requests)) == ("failed", 1)
    assert "maximum context length" in result["_error"]
    assert "context_window" in result["_error"]


def test_a_failed_summary_loses_no_history(build, provider):
    node = build(conversation_memory=True, context_window=1000)
    provider.script(failure(500), to="summary")
    results = [node(say(f"{n} {FILLER}")) for n in range(5)]
    failed = next(result for result in results if result["_status"] == "failed")
    assert failed["messages"][0].text.startswith("0 lorem")
    assert node(say())["_status"] == "completed"


async def test_ollama_is_told_the_window(build, chat_model, provider):
    await build(model=chat_model("ollama"), context_window=6000).ainvoke(say())
    assert provider.last.body["options"]["num_ctx"] == 6000
