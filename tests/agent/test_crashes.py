"""After `kill -9`, an execution resumes from its last checkpoint and repeats no side effect."""

import json
import threading

import pytest

from deepnode.spec.control import Control
from tests.support.forking import start_module
from tests.support.host import logged_tools
from tests.support.nodes import helper, say
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ROOT, wait_until

STATE = {"messages": ["go"], "execution_id": "e1"}


@pytest.fixture
def log(tmp_path):
    (tmp_path / "tools.log").touch()
    return tmp_path / "tools.log"


@pytest.fixture
def crash(provider):
    def run(config, when):
        command = ["tests.support.host", provider.url, json.dumps(config), json.dumps(STATE)]
        with start_module(command, cwd=ROOT) as process:
            try:
                wait_until(when)
            finally:
                process.kill()

    return run


@pytest.mark.parametrize("memory", [True, False])
def test_a_read_only_tool_and_a_subagent_go_on_and_any_other_is_outcome_unknown(build, provider, crash, log, memory):
    config = {"conversation_memory": memory, "subagents": [helper("intern")]}
    provider.script(call("quick"), calls(call("pay"), task("intern")), "Recovered.")
    provider.script(call("quick"), call("peek"), "Peeked.", to="the intern")
    crash(config, lambda: len(log.read_text().split()) == 4)

    result = build(logged_tools(log), **config)(STATE)
    assert sorted(log.read_text().split()) == ["pay", "peek", "peek", "quick", "quick"]
    assert provider.last.results[1].startswith("Outcome unknown")
    assert (result["output"], provider.last.results[2]) == ("Recovered.", "Peeked.")
    assert (result["usage"]["llm_calls"], len(provider.requests), result["usage"]["tool_invocations"]) == (6, 6, 5)


def test_a_model_call_in_flight_is_counted_as_interrupted(build, provider, crash, log):
    never = threading.Event()
    provider.script(call("quick"), Reply("lost", hold=never), "Recovered.")
    crash({}, lambda: len(provider.requests) == 2)
    never.set()
    usage = build(logged_tools(log))(STATE)["usage"]
    assert (usage["llm_calls"], usage["interrupted_calls"], log.read_text()) == (2, 1, "quick\n")


def test_a_crashed_turn_frees_the_conversation_and_stays_in_it(build, provider, crash, log):
    provider.script(call("pay"))
    crash({"conversation_memory": True}, log.read_text)
    assert build(logged_tools(log), conversation_memory=True)(say("hi"))["_status"] == "completed"
    assert (provider.last.texts("user"), log.read_text()) == (["go", "hi"], "pay\n")
    assert provider.last.results[0].startswith("Outcome unknown")


async def test_a_turn_that_was_remembered_but_not_handed_over_is_not_run_or_remembered_twice(build, provider):
    async def lose(result, clean_up):
        raise ConnectionError

    node = build(conversation_memory=True)
    with pytest.raises(ConnectionError):
        await node._execute(STATE, Control(save=lose))
    result = await node.ainvoke(STATE)
    assert ([message.text for message in result["messages"]], result["usage"]["llm_calls"]) == (["go", "ok"], 1)
    assert len(provider.requests) == 1
