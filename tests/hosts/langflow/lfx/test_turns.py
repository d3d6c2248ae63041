import asyncio
import base64
import threading
from dataclasses import replace

import pytest

from tests.hosts.langflow.flows import FLOW_ID, MODEL, RESEARCHER
from tests.support.replies import Reply, call, failure, task


async def test_steps_stream_and_usage_counts_the_subagent(flow, run, provider):
    provider.script(task("researcher"), "It is 42, she says.")
    provider.script(call("evaluate_expression", expression="6*7"), "PRIVATE NOTES", to="the researcher")
    saved = flow(subagents=[RESEARCHER | {"model": "gpt-4o"}]).add_calculator()
    done = await run(saved.streaming())
    assert done.message.text == "".join(token["chunk"] for token in done.sent("token")) == "It is 42, she says."
    assert [step.header["title"] for step in done.steps] == ["task", "researcher: evaluate_expression"]
    assert done.steps[0].output == "PRIVATE NOTES"
    assert done.steps[1].tool_input == {"expression": "6*7"}
    shown = [[step.get("output") for step in update["content_blocks"]] for update in done.sent("add_message")]
    assert [None] in shown
    assert [None, None] in shown
    assert done.message.properties.usage.model_dump() == {"input_tokens": 400, "output_tokens": 40, "total_tokens": 440}
    assert {request.model for request in provider.sent_to("the researcher")} == {"gpt-4o"}
    assert {request.headers["authorization"] for request in provider.requests} == {"Bearer sk-test-langflow-key"}


async def test_with_everything_off_the_request_has_no_tools_and_no_history(flow, run, provider):
    await run(flow(), "one")
    await run(flow(), "two")
    assert (provider.last.tools, provider.last.text) == ([], "two")


async def test_memory_belongs_to_one_session_of_one_user_and_usage_to_one_turn(flow, run, provider):
    saved = flow(conversation_memory=True)
    await run(saved, "one")
    await run(saved, "elsewhere", session="other")
    await run(saved, "someone else", user="bob")
    done = await run(saved, "two")
    assert [request.texts("user") for request in provider.requests[1:]] == [
        ["elsewhere"],
        ["someone else"],
        ["one", "two"],
    ]
    assert done.message.properties.usage.total_tokens == 110


async def test_both_outputs_come_from_one_turn(flow, run, provider):
    todos = [{"content": "Write", "status": "completed"}]
    provider.script(call("write_todos", todos=todos), call("write_file", file_path="/a.md", content="Größe"), "Done.")
    saved = flow(enable_todos=True, enable_filesystem=True)
    saved.add("ChatOutput-details", "ChatOutput")
    saved.connect("DeepAgent-1", "details", "input_value", "ChatOutput-details")
    details = (await run(saved)).results["DeepAgent-1"]["details"].data
    assert (details["status"], details["todos"]) == ("completed", todos)
    assert details["files"] == [{"path": "/a.md", "text": "Größe"}]
    assert details["usage"]["llm_calls"] == len(provider.requests) == 3
    assert details["usage"]["cost_usd"] > 0


def test_a_binary_file_leaves_unchanged(palette):
    from deepnode.hosts.langflow.component import _described

    assert base64.b64decode(_described("/a.png", b"\x89PNG")["base64"]) == b"\x89PNG"


async def test_an_attachment_can_be_read_but_no_other_file_of_the_server(
    flow, run, provider, langflow_folder, tmp_path
):
    def attaching(path):
        path.parent.mkdir(exist_ok=True)
        path.write_text("THE NOTES")
        saved = flow()
        saved.nodes["ChatInput-in"]["data"]["node"]["template"]["files"]["file_path"] = [str(path)]
        return saved

    provider.script(call("read_file", file_path="/uploads/notes.txt"))
    await run(attaching(langflow_folder / FLOW_ID / "notes.txt"))
    assert "THE NOTES" in provider.last.results[0]
    with pytest.raises(Exception, match="outside the"):
        await run(attaching(tmp_path / "notes.txt"))


async def test_a_typed_prompt_is_a_template_and_a_wired_one_is_text(flow, run, provider):
    await run(flow(system_prompt="Echo {{ trigger.text }}"), "{{ 7*7 }}")
    assert provider.last.system == "Echo {{ 7*7 }}"
    saved = flow()
    saved.connect("ChatInput-in", "message", "system_prompt")
    await run(saved, "{{ 7*7 }}")
    assert provider.last.system == "{{ 7*7 }}"


async def test_the_streamed_text_of_another_model_is_an_input(flow, run, provider):
    saved = flow()
    saved.add("Model-first", "LanguageModelComponent", model=MODEL, stream=True)
    saved.edges = [edge for edge in saved.edges if edge["source"] != "ChatInput-in"]
    saved.connect("ChatInput-in", "message", "input_value", "Model-first")
    saved.connect("Model-first", "text_output", "input_value")
    provider.script("A better question.")
    await run(saved)
    assert provider.last.text == "A better question."


async def test_an_answer_on_the_last_call_ends_with_word_of_the_limit(flow, run, provider):
    provider.script(call("evaluate_expression", expression="1+1"), "So far, 2.")
    done = await run(flow(max_model_calls=2).add_calculator())
    assert done.message.text.startswith("So far, 2.\n\nThe work may be unfinished")


async def test_a_limit_stops_with_a_reason_and_the_usage(flow, run, provider):
    provider.respond = lambda request: call("evaluate_expression", expression="1+1")
    done = await run(flow(max_model_calls=2).add_calculator())
    assert "max_model_calls" in done.message.text
    assert done.message.properties.usage.total_tokens == 220


async def test_a_failed_call_and_a_notice_are_steps(flow, run, provider):
    provider.script(call("nonsense"), Reply("Half an ans", finish="length"))
    refused, warning = (await run(flow(enable_todos=True))).steps
    assert "no tool named 'nonsense'" in refused.error
    assert warning.name == "warning"


async def test_a_providers_refusal_is_quoted(flow, run, provider):
    provider.script(call("evaluate_expression", expression="1+1"), failure(401, "Incorrect API key"))
    with pytest.raises(Exception, match="Incorrect API key"):
        await run(flow().add_calculator())
    assert run.shown_last()["properties"]["usage"]["total_tokens"] == 110


async def test_a_cancelled_run_says_what_it_did_and_used(flow, run, provider):
    hold = threading.Event()
    provider.script(call("evaluate_expression", expression="1+1"), Reply("Late.", hold=hold))
    saved = flow(conversation_memory=True).add_calculator()
    running = asyncio.create_task(run(saved, "one"))
    await asyncio.to_thread(provider.wait_for, 2)
    running.cancel()
    await asyncio.wait([running])
    hold.set()
    last = run.shown_last()
    assert last["text"].startswith("Stopped because")
    assert last["properties"]["usage"]["total_tokens"] == 110
    await run(saved, "two")
    assert provider.last.texts("user") == ["one", "two"]


async def test_usage_that_never_came_is_not_shown_as_zero(flow, run, provider):
    provider.script(Reply("Hello.", usage=None))
    assert (await run(flow())).message.properties.usage is None


async def test_text_of_a_cut_stream_is_withdrawn(flow, run, provider):
    provider.script(Reply("Void words", cut="abruptly"), replace(call("write_todos", todos=[]), text="So."), "Done.")
    done = await run(flow(enable_todos=True).streaming())
    (removed,) = done.sent("remove_message")
    assert "".join(token["chunk"] for token in done.sent("token") if token["id"] != removed["id"]) == "So.\n\nDone."
    assert done.message.text == "Done."
