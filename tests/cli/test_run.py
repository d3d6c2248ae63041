"""`deepnode run` and `resume`, each in a process of its own."""

import json
import os
import pty
import re
import select
import signal
import threading

import jsonschema
import pytest

from tests.support.forking import start_module
from tests.support.nodes import helper, model_config, save, workflow
from tests.support.replies import Reply, call, failure, task
from tests.support.servers import ROOT, STARTERS
from tests.support.shop import paid, refund
from tests.support.site import Site
from tests.support.wary_shop import SUM, wary_shop

GATED = {"enable_filesystem": True, "require_approval": ["write_file"], "subagents": [helper("writer")]}


@pytest.fixture
def flow(provider, tmp_path):
    return lambda **agent: save(workflow(model_config(provider), agent, ["calculator"]), tmp_path)


def test_the_answer_goes_to_stdout_and_progress_and_cost_to_stderr(cli, provider, flow):
    provider.script(call("calculator", expression="6*7"), "It is [bold]42[/bold].\x1b[2J")
    done = cli("run", flow(), "-m", "hi")
    assert (done.returncode, done.stdout) == (0, "It is [bold]42[/bold].\x1b[2J\n")
    assert done.stderr.splitlines() == [
        '→ calculator {"expression": "6*7"}',
        "← calculator: 42",
        "It is [bold]42[/bold].\ufffd[2J",
        "220 tokens (200 in, 20 out) · 2 model calls · 1 tool call · $0.000042",
    ]


def test_memory_users_attachments_and_the_run_object(cli, provider, flow, tmp_path):
    (tmp_path / "data.csv").write_bytes("Café".encode("cp1252"))
    path = flow(conversation_memory=True)
    cli("run", path, "-m", "-", "--user", "u:1", "--chat", "c", "--file", "data.csv", stdin="first\n")
    provider.script(call("read_file", file_path="/uploads/data.csv"))
    run = json.loads(cli("run", path, "-m", "second", "--user", "u:1", "--chat", "c", "--json").stdout)
    jsonschema.validate(run, json.loads((ROOT / "schemas/run.json").read_text()))
    assert (run["status"], run["error"], run["nodes"]["agent"]["thread_id"]) == ("completed", None, "u%3A1:c:helper")
    assert [message["role"] for message in run["nodes"]["agent"]["messages"]] == ["assistant", "tool", "assistant"]
    assert provider.last.texts("user") == ["first\n\nAttached files:\n- /uploads/data.csv (4 bytes)", "second"]
    assert "Café" in provider.last.results[0]


@pytest.mark.parametrize(("memory", "flag"), [(True, "--approve"), (False, "--approve"), (False, "--reject")])
def test_a_pause_in_a_subagent_is_decided_by_another_process(cli, provider, flow, tmp_path, memory, flag):
    provider.script(task("writer"), "Done.")
    provider.script(call("write_file", file_path="/docs/a.md", content="größe"), to="the writer")
    path = flow(conversation_memory=memory, **GATED)
    paused = cli("run", path, "-m", "hi")
    assert (paused.returncode, paused.stdout) == (3, "")
    assert 'May the subagent writer use write_file?\n  file_path: "/docs/a.md"\n  content: "größe"' in paused.stderr
    path.unlink()

    done = cli("resume", paused.stderr.split("deepnode resume ")[1].split()[0], flag, "--json", "--out", "out")
    run = json.loads(done.stdout)
    assert (done.returncode, run["output"], run["usage"]["llm_calls"], len(provider.requests)) == (0, "Done.", 4, 4)
    assert run["nodes"]["agent"]["files"] == ([{"path": "/docs/a.md", "size": 7}] if flag == "--approve" else [])
    assert [file.read_text() for file in tmp_path.glob("out/docs/a.md")] == (["größe"] if flag == "--approve" else [])


def test_a_late_decision_is_told_so(cli, provider, flow):
    provider.script(call("write_file", file_path="/a", content="x"))
    run_id = json.loads(cli("run", flow(**GATED), "-m", "hi", "--json").stdout)["run_id"]
    assert "Add --approve or --reject" in cli("resume", run_id).stderr
    cli("run", flow(**GATED), "-m", "never mind")
    late = cli("resume", run_id, "--approve")
    assert late.returncode == 4
    assert "Too late" in late.stderr
    assert "a newer message arrived" in late.stdout


def test_a_failure_exits_with_1_and_quotes_the_provider(cli, provider, flow):
    provider.script(failure(401, "Incorrect API key"))
    done = cli("run", flow(), "-m", "hi")
    assert done.returncode == 1
    assert done.stdout == ""
    assert "answered 401: Incorrect API key." in done.stderr


@pytest.fixture
def hanging(cli, provider, flow):
    never = threading.Event()
    provider.script(call("calculator", expression="1+1"), Reply("late", hold=never), "Recovered.")
    with cli("run", flow(conversation_memory=True), "-m", "first", "--json", wait=False) as process:
        try:
            provider.wait_for(2)
            yield process
        finally:
            process.kill()
            never.set()


def test_ctrl_c_stops_the_run_and_keeps_its_usage(hanging):
    hanging.send_signal(signal.SIGINT)
    run = json.loads(hanging.communicate(timeout=60)[0])
    assert (hanging.returncode, run["status"]) == (4, "stopped")
    assert (run["usage"]["llm_calls"], run["usage"]["interrupted_calls"]) == (1, 1)


def test_a_killed_run_can_be_resumed(cli, provider, hanging):
    hanging.kill()
    hanging.wait()
    (line,) = [line for line in cli("runs").stdout.splitlines() if "cut off" in line]
    assert cli("resume", line.split()[0], "--reject").returncode == 2
    run = json.loads(cli("resume", line.split()[0], "--json").stdout)
    assert (run["output"], run["usage"]["llm_calls"], run["usage"]["tool_invocations"]) == ("Recovered.", 2, 1)


def test_a_killed_run_does_not_hold_up_the_next_message(cli, provider, flow, hanging):
    hanging.kill()
    assert cli("run", flow(conversation_memory=True), "-m", "second").stdout == "Recovered.\n"
    assert (provider.last.texts("user"), provider.last.results) == (["first", "second"], ["2"])


def test_turns_from_several_processes_are_all_remembered(cli, provider, flow):
    path = flow(conversation_memory=True)
    for process in [cli("run", path, "-m", text, wait=False) for text in "abc"]:
        process.communicate(timeout=120)
    assert sorted(provider.last.texts("user")) == ["a", "b", "c"]


def test_the_chat_remembers_asks_for_approval_and_forgets(cli, provider, flow):
    provider.script("Hello.", call("calculator", expression="1+1"), "Sum.", "Fresh.")
    typed = ["one", "/attach missing.txt", "two", "what?", "e", '{"expression": "2+2"}', "/new", "three"]
    done = cli("run", flow(conversation_memory=True, require_approval=["calculator"]), stdin="\n".join(typed) + "\n")
    assert (done.returncode, done.stdout) == (0, "Hello.\nSum.\nFresh.\n")
    assert "Cannot attach missing.txt" in done.stderr
    assert (provider.requests[2].texts("user"), provider.requests[2].results[0][-1]) == (["one", "two"], "4")
    assert provider.last.texts("user") == ["three"]


@pytest.mark.parametrize("way", ["chat", "resume"])
def test_tools_can_be_allowed_for_the_conversation(cli, provider, tmp_path, way):
    provider.script(SUM, refund(1), refund(2), "Paid.")
    with Site() as shop:
        file = save(wary_shop(provider, shop), tmp_path)
        if way == "chat":
            done = cli("run", file, stdin="Pay\na\n")
        else:
            waiting = cli("run", file, "-m", "Pay")
            done = cli("resume", re.search(r"resume (\w+) --approve", waiting.stderr)[1], "--allow")
    assert done.stdout == "Paid.\n"
    assert paid(shop) == [1, 2]


def test_what_is_typed_before_a_call_is_shown_does_not_approve_it(provider, flow, gate):
    second = Reply(calls=call("calculator", expression="2+2").calls, hold=gate)
    provider.script(call("calculator", expression="1+1"), second, "Goodbye.")
    keyboard, terminal = pty.openpty()

    def type_after(shown, keys):
        screen = b""
        while shown not in screen:
            assert select.select([keyboard], [], [], 60)[0], screen
            screen += os.read(keyboard, 4096)
        os.write(keyboard, keys)

    command = ["deepnode", "run", flow(require_approval=["calculator"])]
    with start_module(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        try:
            type_after(b"you>", b"Add\n")
            type_after(b"Run it?", b"y\ny\n")
            provider.wait_for(2)
            os.write(keyboard, b"y\ntyped ahead")
            type_after(b"typed ahead", b"")  # The terminal has echoed it.
            gate.set()
            type_after(b"Run it?", b"n\n")
            provider.wait_for(3)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert "reject" in provider.last.results[-1]


def test_the_tour_runs_with_no_key_and_says_that_it_is_scripted(cli, home):
    done = cli("run", STARTERS / "tour.yaml", stdin="hi\ny\n")
    assert "The picnic costs **122**" in done.stdout
    assert done.stderr.startswith("Scripted model")
    assert "Total: 122" in next(home.glob("outputs/*/budget.md")).read_text()


def test_a_question_is_answered_by_a_flag_by_the_next_message_and_in_the_chat(cli, provider, tmp_path):
    file = save(workflow(model_config(provider), {"enable_questions": True, "conversation_memory": True}), tmp_path)
    provider.script(*(call("ask_user", question=f"{n}?", options=["Monday", "Friday"]) for n in "ab"), "Booked.")
    waiting = cli("run", file, "-m", "Book it")
    assert waiting.returncode == 3
    assert "agent asks: a?\n  1. Monday" in waiting.stderr
    run_id = re.search(r"resume (\w+) --answer", waiting.stderr)[1]
    assert "waits for an answer" in cli("resume", run_id, "--approve").stderr
    assert cli("resume", run_id, "--answer", "2").returncode == 3
    assert cli("run", file, "-m", "Any day").stdout == "Booked.\n"
    provider.script(call("ask_user", question="c?"))
    cli("run", file, stdin="Again\nToday\n")
    assert [each.partition(": ")[2] for each in provider.last.results] == ["Friday", "Any day", "Today"]
