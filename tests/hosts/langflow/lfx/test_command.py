"""A saved flow under the `lfx` command, with a new process for each turn."""

import json
import re
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.hosts.langflow.flows import OFFLINE, RESEARCHER
from tests.support.replies import call, task
from tests.support.servers import ROOT


@pytest.fixture
def lfx(tmp_path):
    def run(flow, *arguments, stdin=""):
        (tmp_path / "flow.json").write_text(json.dumps(flow.document()))
        command = [sys.executable, *OFFLINE, "lfx", *arguments]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, text=True, capture_output=True)
        assert "Refused the outside host" not in done.stderr
        return done

    return run


def test_a_subagent_helps_and_the_next_turn_remembers(flow, lfx, provider):
    page = (ROOT / "docs/langflow.md").read_text()
    first, second = (shlex.split(line) for line in re.findall(r"^lfx (run .*)", page, re.MULTILINE))
    saved = flow(conversation_memory=True, subagents=[RESEARCHER]).add_calculator()
    provider.script(task("researcher"), "It is 42.", "It was 42.")
    provider.script(call("evaluate_expression", expression="6*7"), "PRIVATE NOTES", to="the researcher")
    assert lfx(saved, *first).stdout.strip() == "It is 42."
    assert "42" in provider.sent_to("the researcher")[-1].results[0]
    assert lfx(saved, *second).stdout.strip() == "It was 42."
    assert provider.last.texts("user") == [first[2], second[2]]
    assert provider.last.results == ["PRIVATE NOTES"]


def test_the_example_flow_runs(flow, lfx, provider):
    example = SimpleNamespace(document=lambda: json.loads((ROOT / "examples/langflow/research.json").read_text()))
    provider.script(task("checker"), "No mistake found.", "It is right.")
    assert lfx(example, "run", "flow.json", "Check this", "--format", "text").stdout.strip() == "It is right."
    assert "write_todos" in provider.last.tools


@pytest.mark.parametrize(("typed", "result"), [("2\n", "42"), ("", "rejected")])
def test_a_terminal_approves_only_when_told_to(flow, lfx, provider, typed, result):
    provider.script(call("evaluate_expression", expression="6*7"), "Done.")
    saved = flow(require_approval=["evaluate_expression"]).add_calculator()
    done = lfx(saved, "run", "flow.json", "hi", "--human-input", "--format", "text", stdin=typed)
    assert done.stdout.strip() == "Done."
    assert "6*7" in done.stderr
    assert result in provider.last.results[0]


def test_a_run_that_cannot_pause_fails_and_makes_no_gated_call(flow, lfx, provider):
    provider.script(call("evaluate_expression", expression="6*7"))
    done = lfx(flow(require_approval=["evaluate_expression"]).add_calculator(), "run", "flow.json", "hi")
    assert done.returncode == 1
    assert "'evaluate_expression' needs approval, but this run cannot pause" in done.stdout
    assert len(provider.requests) == 1
