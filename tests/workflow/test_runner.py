"""How messages flow through a workflow."""

import threading

import pytest

from deepnode import ConfigError
from deepnode.spec.control import Control
from deepnode.spec.pauses import Decision
from deepnode.workflow.parsing import read_document
from tests.support.nodes import add_step, model_config, workflow
from tests.support.replies import Reply, call, failure, task
from tests.support.servers import STARTERS


@pytest.fixture
def first(provider):
    return workflow(
        model_config(provider), {"system_prompt": "First.", "system_prompt_fallback": False}, ["calculator"]
    )


def prompt(text, **more):
    return {"system_prompt": text, "system_prompt_fallback": False, **more}


async def test_the_code_writing_example_runs_end_to_end(send, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    plan = [{"content": "Write add()", "status": "completed"}]
    provider.script(
        call("write_todos", todos=plan),
        call("write_file", file_path="/add.py", content="def add(a, b):\n    return a - b\n"),
        task("reviewer", "Review /add.py"),
        call("edit_file", file_path="/add.py", old_string="a - b", new_string="a + b"),
        "I wrote add(), and fixed what the review found.",
    )
    provider.script(call("read_file", file_path="/add.py"), "It subtracts.", to="You review code")
    run = await send(read_document(STARTERS / "code_writer.yaml"), "Write add()")
    assert run.output == "I wrote add(), and fixed what the review found.\n\nFiles: /add.py"
    assert "a - b" in provider.sent_to("You review code")[-1].results[0]
    assert send.runs.records.output_files(run.run_id, "agent", ["/add.py"]) == {
        "/add.py": b"def add(a, b):\n    return a + b\n"
    }
    assert [todo.model_dump() for todo in run.nodes["agent"].todos] == plan
    assert (run.usage.llm_calls, run.usage.by_agent["reviewer"].llm_calls) == (7, 2)


async def test_a_later_agent_gets_the_earlier_ones_output_as_a_user_message(send, provider, first):
    provider.script(call("calculator", expression="1+1"), "Two {{ 7*7 }}.", to="First.")
    run = await send(add_step(first, "second", ["agent"], prompt("Asked {{ trigger.text }}, got {{ agent.output }}")))
    assert [(turn.role, turn.text) for turn in provider.last.turns] == [
        ("system", "Asked hi, got Two {{ 7*7 }}."),
        ("user", "Two {{ 7*7 }}."),
    ]
    assert (run.output, run.usage.llm_calls, run.nodes["second"].usage.llm_calls) == ("ok", 3, 1)


@pytest.mark.parametrize(("joiner", "output"), [(None, "A\n\nB"), ("reply", "B\n\nA"), ("deep_agent", "got B\n\nA")])
async def test_agents_run_side_by_side_and_are_joined_in_edge_order(send, provider, first, joiner, output):
    together = threading.Barrier(2)
    provider.script(Reply("A", hold=together), to="First.")
    provider.script(Reply("B", hold=together), to="Second.")
    provider.respond = lambda request: f"got {request.text}"
    add_step(first, "second", ["chat"], prompt("Second."))
    run = await send(add_step(first, "join", ["second", "agent"], kind=joiner) if joiner else first)
    assert run.output == output
    assert together.broken is False


async def test_an_undefined_name_fails_the_run_and_keeps_the_usage(send, first):
    run = await send(add_step(first, "out", ["agent"], {"text": "{{ agent.outptu }}"}, "reply"))
    assert (run.status, run.usage.llm_calls) == ("failed", 1)
    assert run.error.startswith("node 'out', setting 'text': 'outptu' is undefined")


async def test_nothing_runs_after_a_node_that_failed(send, provider, first):
    provider.script(failure(401))
    run = await send(add_step(first, "second", ["agent"]))
    assert run.status == "failed"
    assert "second" not in run.nodes
    assert len(provider.requests) == 1


async def test_a_resumed_run_repeats_no_finished_node_and_still_sees_its_ports(send, provider, first):
    gated = prompt("Second.", enable_filesystem=True, require_approval=["write_file"])
    first["nodes"][2]["config"]["enable_filesystem"] = True
    text = "{{ agent.files['/a'] }} {{ agent.messages | length }} {{ second.files['/b'] }}"
    add_step(add_step(first, "second", ["agent"], gated), "out", ["second"], {"text": text}, "reply")
    provider.script(call("write_file", file_path="/a", content="one"), to="First.")
    provider.script(call("write_file", file_path="/b", content="two"), to="Second.")
    waiting = await send(first)
    decision = Decision(approval_id=waiting.approvals[0].id, decision="approve")
    run = await send.runs.resume(waiting.run_id, Control(decisions=[decision]))
    assert (run.output, run.usage.llm_calls, len(provider.requests)) == ("one 4 two", 4, 4)


async def test_a_failure_ends_a_sibling_that_waits(send, provider, first):
    first["nodes"][2]["config"]["require_approval"] = ["calculator"]
    provider.script(call("calculator", expression="1"), to="First.")
    provider.script(failure(401), to="Second.")
    run = await send(add_step(first, "second", ["chat"], prompt("Second.")))
    assert (run.status, run.approvals, run.nodes["agent"].status) == ("failed", [], "stopped")


async def test_a_relative_root_starts_from_the_workflows_folder(send, provider, tmp_path):
    agent = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "work"}
    provider.script(call("write_file", file_path="/a.md", content="x"))
    await send(workflow(model_config(provider), agent))
    assert (tmp_path / "work/a.md").read_text() == "x"


async def test_now_and_today_are_in_the_workflows_time_zone(send):
    document = add_step(workflow({"script": ["Hi."]}, model_type="scripted_model"), "say", ["agent"], kind="reply")
    document["nodes"][-1]["config"] = {"text": "{{ now }}|{{ today }}|{{ now.strftime('%Y') }}"}
    now, today, year = (await send({**document, "timezone": "pacific/kiritimati"})).output.split("|")
    assert (now[-6:], now[:10], now[:4]) == ("+14:00", today, year)
    assert "+00:00|" in (await send(document)).output
    with pytest.raises(ConfigError, match=r"timezone: there is no time zone 'Berlin'. Did you mean 'Europe/Berlin'"):
        await send({**document, "timezone": "Berlin"})


async def test_a_node_named_today_wins(send):
    document = workflow({"script": ["Hi."]}, model_type="scripted_model")
    add_step(
        add_step(document, "today", ["agent"], kind="reply"), "say", ["today"], {"text": "{{ today.output }}"}, "reply"
    )
    assert (await send(document)).output == "Hi."
