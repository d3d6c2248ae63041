"""What another package's step may return, and that a bad one harms only its own run."""

import asyncio

import pytest

from deepnode import NodeSpec, Port, StepResult, Usage
from deepnode.spec.control import Control
from deepnode.spec.registry import node_types
from tests.support.nodes import add_step, of_type


@pytest.fixture
def with_step(monkeypatch):
    """A workflow of a trigger, this step and a reply."""

    def make(step, text=""):
        inputs = (Port("messages", "MESSAGES", "The text.", required=True),)
        spec = NodeSpec(
            type="theirs", kind="step", title="Theirs", description="", inputs=inputs, build=lambda *_: step
        )
        monkeypatch.setitem(node_types(), "theirs", spec)
        document = {"format": 1, "id": "flow", "nodes": [{"id": "chat", "type": "trigger_chat"}], "edges": []}
        return add_step(add_step(document, "own", ["chat"], kind="theirs"), "say", ["own"], {"text": text}, "reply")

    return make


def returning(value):
    async def step(state, control):
        return value

    return step


async def test_a_typed_step_gets_its_input_and_reports_its_usage(send, with_step):
    async def step(given, control):
        usage = Usage(input_tokens=3, total_tokens=3, llm_calls=1, cost_usd=0.5)
        return StepResult({"output": f"{given.text} {list(given.attachments)} {given.payload['plan']}"}, usage=usage)

    run = await send(with_step(step), "hi", files={"a.txt": b"a"}, payload={"plan": "gold"})
    assert (run.output, run.usage.total_tokens, run.usage.cost_usd) == ("hi ['a.txt'] gold", 3, 0.5)


@pytest.mark.parametrize("port", ["todos", "files", "usage", "messages", "data"])
@pytest.mark.parametrize("value", [["buy milk"], {"a": 3}, "text"], ids=["list", "dict", "text"])
async def test_any_plain_ports_work_whatever_their_names(send, with_step, port, value):
    run = await send(with_step(returning({port: value}), f"{{{{ own.{port} }}}}"))
    assert (run.output, send.runs.history.recent(5)[0].status) == (str(value), "completed")
    assert port == "messages" or send.runs.records.load(run.run_id).results["own"].ports == {port: value}


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "returned None, and not a StepResult or a dict"),
        ({"output": object()}, "has to be plain data"),
        (StepResult(status="done"), "unknown status 'done'"),
        (StepResult(status="waiting"), "named nothing that it waits for"),
        ({"_token_usage": "many"}, "Use the fields of a StepResult"),
        (StepResult(messages=["text"]), "has to be plain data"),
        (StepResult({"output": "a"}, usage="many"), "has to be plain data"),
    ],
)
async def test_nonsense_fails_its_own_node_alone(send, with_step, value, words):
    run = await send(with_step(returning(value)))
    assert run.status == "failed"
    assert run.error[:11] == "node 'own':"
    assert words in run.error
    assert send.runs.history.recent(5)[0].status == "failed"


async def test_no_node_starts_after_a_stop(send, with_step):
    async def step(state, control):
        asyncio.get_running_loop().call_soon(control.stop.set)
        await control.stop.wait()
        return {"output": "half"}

    run = await send(with_step(step))
    assert run.status == "stopped"
    assert run.output == "Stopped because you asked."
    assert "say" not in run.nodes


async def test_a_stop_between_two_nodes_holds_the_second_back(send, with_step):
    def listen(event):
        send.events.append(event)
        if event.type == "node_finished" and event.node == "own":
            control.stop.set()

    control = Control(listen)
    run = await send(with_step(returning({"output": "whole"})), control=control)
    assert (run.status, run.nodes["own"].output) == ("stopped", "whole")
    assert [event.node for event in of_type(send.events, "node_started")] == ["chat", "own"]
