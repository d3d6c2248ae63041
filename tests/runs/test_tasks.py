"""Subagents that work in the background."""

import pytest

from tests.support.nodes import add_step, helper, model_config, workflow
from tests.support.replies import Reply, call, calls, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until

AGENT = {"conversation_memory": True, "enable_filesystem": True, "subagents": [helper("scout", background=True)]}


@pytest.fixture
def put(server, provider):
    return lambda tools=(), **agent: server.put(workflow(model_config(provider), AGENT | agent, tools))


@ON_BOTH_DATABASES
@pytest.mark.parametrize("backend", ["state", "conversation"])
def test_the_conversation_goes_on_and_the_report_comes_with_its_files(server, provider, put, gate, backend):
    put(filesystem_backend=backend)
    provider.script(
        call("write_file", file_path="/brief.md", content="the brief"),
        task("scout", "Find it"),
        "On it.",
        "Hello.",
        "Here it is.",
    )
    work = calls(call("read_file", file_path="/brief.md"), call("write_file", file_path="/found.md", content="gold"))
    provider.script(Reply(calls=work.calls, hold=gate), "I found gold.", to="the scout")
    first = server.send("Go")
    assert (first["output"], server.send("hi")["output"]) == ("On it.", "Hello.")
    gate.set()
    _, work, _, report = runs = server.runs(4)

    assert [(run["origin"], run["subagent"]) for run in runs[1::2]] == [("task", "scout"), ("task", None)]
    assert (work["parent_id"], report["parent_id"]) == (first["run_id"], work["run_id"])
    assert [each["run_id"] for each in runs[0]["tasks"]] == [work["run_id"]]
    assert "the brief" in provider.sent_to("the scout")[-1].results[0]
    assert list(work["usage"]["by_agent"]) == ["scout"]
    assert provider.sent_to("the scout")[0].texts("user")[-1].endswith("Find it")
    assert "I found gold." in provider.last.texts("user")[-1]
    assert report["output"] == "Here it is."
    assert server.api.get(f"/runs/{report['run_id']}/files?node=agent&path=/found.md").text == "gold"
    (day,) = server.api.get("/usage").json()
    assert sum(run["usage"]["llm_calls"] for run in runs) == day["llm_calls"] == len(provider.requests)
    turns = server.api.get("/workflows/helper/conversation").json()
    assert ([run["output"] for run in turns], len(server.api.get("/workflows/helper/conversations").json())) == (
        ["On it.", "Hello.", "Here it is."],
        1,
    )


def test_a_task_asks_for_approval_and_outlasts_a_restart_and_pruning(server, provider, put, cli):
    put(["calculator"], require_approval=["calculator"])
    provider.script(task("scout"), "On it.", "Hello.", "It is 42.")
    provider.script(call("calculator", expression="6*7"), "42", to="the scout")
    server.send()
    waiting = server.runs(2)[1]
    assert (server.send()["output"], waiting["approvals"][0]["agent"]) == ("Hello.", "scout")
    assert cli("prune", "--runs", "0", "--conversations", "0").stdout.startswith("Removed 1 run and 0 conv")
    server.restart()
    server.decide(waiting).raise_for_status()
    assert [run["output"] for run in server.runs(3)] == ["On it.", "42", "It is 42."]


def test_the_next_message_answers_a_tasks_question(server, provider, put):
    put(enable_questions=True)
    provider.script(task("scout"), "On it.")
    provider.script(call("ask_user", question="Where?"), "Done.", to="the scout")
    server.send()
    waiting = server.runs(2)[1]
    assert server.send("Up north")["run_id"] == waiting["run_id"]
    assert provider.sent_to("the scout")[-1].results == ["The user answered: Up north"]


def test_a_report_waits_behind_an_approval_and_cancels_nothing(server, provider, put, gate):
    put(["calculator"], require_approval=["calculator"], while_busy="steer")
    provider.script(task("scout"), "On it.", call("calculator", expression="6*7"), "42", "The report.")
    provider.script(Reply("Found.", hold=gate), to="the scout")
    server.send()
    waiting = server.send("Sum")
    gate.set()
    wait_until(lambda: len(server.runs()) == 4)
    assert server.api.get("/ready").json()["queued"] == 0
    server.decide(waiting).raise_for_status()
    assert [run["output"] for run in server.runs(4)[2:]] == ["42", "The report."]


def test_a_report_starts_no_task_and_a_task_has_no_subagents(server, provider, put):
    put(["reminders"])
    provider.script(
        task("scout"), "On it.", calls(task("scout"), call("schedule", text="again", at="in 5 minutes")), "Done."
    )
    provider.script("First.", "Second.", to="the scout")
    server.send()
    assert [run["output"] for run in server.runs(3)] == ["On it.", "First.", "Done."]
    assert provider.last.results[-2] == "Second."
    assert "cannot set a reminder" in provider.last.results[-1]
    assert not {"task", "list_tasks"} & set(provider.sent_to("the scout")[0].tools)


def test_five_tasks_at_once_which_can_be_listed_cancelled_and_cleared(server, provider, put, gate):
    put()
    provider.script(calls(*(task("scout", f"job {number}") for number in range(6))), "On it.")
    provider.script(*[Reply("Found.", hold=gate)] * 5, to="the scout")
    tasks = server.send()["tasks"]
    results = [each["content"] for each in server.runs()[0]["nodes"]["agent"]["messages"] if each["role"] == "tool"]
    assert (len(tasks), sum("which is the limit" in each for each in results)) == (5, 1)
    provider.script(call("cancel_task", task_id=tasks[0]["run_id"]), "Refused.")
    assert "no such task" in server.send(user="other")["nodes"]["agent"]["messages"][1]["content"]
    provider.script(call("list_tasks"), call("cancel_task", task_id=tasks[0]["run_id"]), "Cancelled.")
    assert server.send()["nodes"]["agent"]["messages"][1]["content"].count("scout, ") == 5
    assert server.run(tasks[0])["output"].startswith("Stopped because the agent cancelled it")
    server.api.delete("/workflows/helper/conversation").raise_for_status()
    assert [(run["subagent"], run["status"]) for run in server.runs() if run["origin"] == "task"] == [
        ("scout", "stopped")
    ] * 5


def test_a_task_has_limits_of_its_own_and_reports_a_failure(server, provider, put):
    put(["calculator"], max_model_calls=2)
    provider.script(calls(task("scout")), "On it.")
    provider.script(*[call("calculator", expression="1")] * 2, failure(401), to="the scout")
    server.send()
    work, report = server.runs(3)[1:]
    assert work["usage"]["llm_calls"] == 2
    assert "could not be finished" in report["text"]
    assert "max_model_calls" in report["text"]


def test_a_task_that_answers_on_its_last_call_is_reported_as_unfinished(server, provider, put):
    put(["calculator"], max_model_calls=2)
    provider.script(calls(task("scout")), "On it.")
    provider.script(call("calculator", expression="1"), "Half of it.", to="the scout")
    server.send()
    report = server.runs(3)[2]
    assert "could not be finished" in report["text"]
    assert "Half of it." in report["text"]
    assert "max_model_calls" in report["text"]


def test_a_report_enters_at_its_agent_and_goes_on_from_there(server, provider):
    agent = AGENT | {
        "system_prompt": "Topic: {{ first.output }}, {{ trigger.payload.shop }}",
        "input_template": "{{ first.output }}",
    }
    document = workflow(model_config(provider), agent)
    document["edges"][0]["source"] = "first"
    add_step(document, "first", ["chat"], {"system_prompt": "You sort."})
    add_step(document, "reply", ["agent"], {"text": "Reply: {{ agent.output }}"}, kind="reply")
    server.put(document)
    provider.script("Mining", to="You sort")
    provider.script(task("scout"), "On it.", "Gold.", to="Topic: Mining, north")
    provider.script("I found gold.", to="the scout")
    server.send(payload={"shop": "north"})
    _, work, report = server.runs(3)
    assert (list(work["nodes"]), sorted(report["nodes"]), report["output"]) == (
        ["agent"],
        ["agent", "reply"],
        "Reply: Gold.",
    )
    assert "I found gold." in provider.last.texts("user")[-1]


async def test_with_no_server_it_works_in_the_foreground(send, provider):
    provider.script(task("scout"), "Done.")
    provider.script("I found gold.", to="the scout")
    run = await send(workflow(model_config(provider), AGENT))
    assert (run.tasks, provider.last.results) == ([], ["I found gold."])
