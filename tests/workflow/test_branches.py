"""Edges that name a port, the switch, and nodes that are skipped."""

import json

import pytest

from deepnode import ConfigError
from deepnode.spec.control import Control
from deepnode.spec.pauses import Decision
from deepnode.workflow.validation import validate
from tests.support.nodes import add_step, model_config, of_type, workflow
from tests.support.replies import call

ANGRY = {"port": "angry", "value": "{{ agent.data.mood }}", "operator": "equals", "operand": "angry"}


def wire(document, source, port, target, config=None, kind="reply"):
    add_step(document, target, [source], config, kind)
    next(edge for edge in document["edges"] if (edge["source"], edge["target"]) == (source, target))["port"] = port
    return document


def switched(*rules):
    """The message goes straight to a switch, and each branch replies with its own name."""
    nodes = [{"id": "chat", "type": "trigger_chat"}]
    document = add_step(
        {"format": 1, "id": "flow", "nodes": nodes, "edges": []}, "sort", ["chat"], {"rules": rules}, "switch"
    )
    for port in dict.fromkeys([*(rule["port"] for rule in rules), "otherwise"]):
        wire(document, "sort", port, f"say_{port}", {"text": port})
    return document


@pytest.mark.parametrize(
    ("operator", "operand", "hit", "miss"),
    [
        ("equals", "Größe", " GRÖSSE ", "Größer"),
        ("equals", 5, "5.0", "05"),
        ("equals", True, "true", "no"),
        ("contains", "Refund", "a REFUND, please", "re fund"),
        ("matches", r"^order \d+$", "Order 12", "order twelve"),
        ("greater", 100, "100.5", "99"),
        ("greater", "$999", "1,000", "$500"),
        ("greater", "1,000", "1.000,50 €", "12,50"),
        ("equals", "5.0", "5", "$5"),
        ("less", "-1", "-2", "-1"),
    ],
)
async def test_each_operator(send, operator, operand, hit, miss):
    document = switched({"port": "yes", "operator": operator, "operand": operand})
    assert [(await send(document, text)).output for text in (hit, miss)] == ["yes", "otherwise"]


@pytest.mark.parametrize(
    ("payload", "port"), [({}, "none"), ({"a": []}, "none"), ({"a": None}, "none"), ({"a": 0}, "otherwise")]
)
async def test_empty_covers_a_value_that_is_missing(send, payload, port):
    document = switched({"port": "none", "value": "{{ trigger.payload.a }}", "operator": "empty"})
    assert (await send(document, payload=payload)).output == port


async def test_the_first_match_wins_and_the_other_branches_are_skipped(send):
    rules = [{"port": port, "operator": "contains", "operand": "a"} for port in ("first", "second")]
    run = await send(add_step(switched(*rules), "later", ["say_second"], kind="reply"), "a")
    skipped = {node_id for node_id, node in run.nodes.items() if node.status == "skipped"}
    assert (run.output, run.nodes["sort"].branch, skipped) == (
        "first",
        "first",
        {"say_second", "later", "say_otherwise"},
    )
    assert {event.node for event in of_type(send.events, "node_finished") if event.status == "skipped"} == skipped
    assert skipped.isdisjoint(event.node for event in of_type(send.events, "node_started"))


async def test_a_rule_that_cannot_be_applied_is_a_warning(send):
    run = await send(switched({"port": "large", "operator": "greater", "operand": 100}), "1,2,3")
    assert (run.output, run.nodes["sort"].warnings) == ("otherwise", [of_type(send.events, "notice")[0].text])
    assert "'1,2,3' is not a number" in run.nodes["sort"].warnings[0]


async def test_a_join_runs_with_what_its_completed_sources_bring(send):
    document = switched({"port": "yes", "operand": "a"})
    add_step(document, "join", ["say_yes", "say_otherwise"], kind="reply")
    add_step(document, "both", ["join"], {"text": "{{ join.output }}/{{ say_otherwise.output }}"}, "reply")
    assert (await send(document, "a")).output == "yes/"


async def test_an_agents_data_chooses_the_branch_and_the_choice_survives_a_pause(send, provider):
    document = workflow(model_config(provider), {"output_schema": {"type": "object"}})
    add_step(document, "sort", ["agent"], {"rules": [ANGRY]}, "switch")
    careful = {"system_prompt": "Soothe.", "enable_filesystem": True, "require_approval": ["ls"]}
    wire(wire(document, "sort", "angry", "soothe", careful, "deep_agent"), "sort", "otherwise", "plain")
    provider.script('{"mood": "Angry"}')
    provider.script(call("ls"), "There, there.", to="Soothe.")
    waiting = await send(document)
    approval = Decision(approval_id=waiting.approvals[0].id, decision="approve")
    run = await send.runs.resume(waiting.run_id, Control(decisions=[approval]))
    assert (run.output, run.nodes["plain"].status, len(provider.requests)) == ("There, there.", "skipped", 3)


async def test_attachments_leave_a_switch_with_its_input(send, provider):
    document = switched({"port": "yes", "operand": "read it"})
    document["nodes"].append({"id": "model", "type": "ai_model", "config": model_config(provider)})
    await send(wire(document, "sort", "yes", "reader", kind="deep_agent"), "Read it", files={"a.txt": b"inside"})
    assert provider.last.texts("user") == ["Read it\n\nAttached files:\n- /uploads/a.txt (6 bytes)"]


async def test_files_arrive_as_attachments_and_other_ports_as_text(send, provider):
    document = workflow(model_config(provider), {"enable_filesystem": True, "enable_todos": True})
    wire(document, "agent", "files", "checker", {"system_prompt": "Check."}, "deep_agent")
    document["edges"].append({"source": "agent", "target": "checker", "port": "todos"})
    todos = [{"content": "Größe", "status": "completed"}]
    written = [call("write_file", file_path=f"/{folder}/a.md", content=folder) for folder in ("x", "y")]
    provider.script(call("write_todos", todos=todos), *written, "The first answer.")
    await send(document)
    (message,) = provider.last.texts("user")
    assert json.dumps(todos, ensure_ascii=False) in message and "The first answer." not in message
    assert "/uploads/a.md" in message and "/uploads/a-2.md" in message


@pytest.mark.parametrize(
    ("source", "port", "words"),
    [
        ("agent", "file", "'agent' has no port 'file'. Did you mean 'files'?"),
        ("agent", "files", "holds files, which 'say' does not take"),
        ("sort", "angri", "Did you mean 'angry'?"),
        ("sort", "output", "one of its branches. Choose from: angry, otherwise."),
    ],
)
def test_a_wrong_port_is_an_error_at_its_edge(source, port, words):
    document = add_step(workflow({"model": "any"}), "sort", ["agent"], {"rules": [ANGRY]}, "switch")
    with pytest.raises(ConfigError) as caught:
        validate(wire(document, source, port, "say"))
    (problem,) = caught.value.problems
    assert problem.setting == "edges[3]"
    assert words in problem.message


@pytest.mark.parametrize(
    ("rule", "field", "words"),
    [
        ({"operator": "matches", "operand": "("}, "operand", "not a regular expression"),
        ({"operator": "greater", "operand": "many"}, "operand", "needs a number"),
        ({"operator": "contains"}, "operand", "nothing to compare with"),
        ({"operand": "{{ user }}"}, "operand", "expression"),
        ({"operator": "bigger", "operand": 1}, "operator", "is not allowed"),
        ({"value": "{{ nobody.output }}", "operand": "a"}, "value", "no such node"),
        ({"port": "a/b", "operand": "a"}, "port", "choose another name"),
    ],
)
def test_a_wrong_rule_is_an_error_at_its_field(rule, field, words):
    document = add_step(workflow({"model": "any"}), "sort", ["agent"], {"rules": [{"port": "a", **rule}]}, "switch")
    with pytest.raises(ConfigError) as caught:
        validate(document)
    (problem,) = caught.value.problems
    assert problem.node == "sort"
    assert problem.setting == f"rules[0].{field}"
    assert words in problem.message


async def test_a_branch_that_leads_nowhere_is_named(send):
    document = switched({"port": "yes", "operand": "a"})
    del document["nodes"][-1], document["edges"][-1]
    assert (await send(document, "b")).output.endswith("The branch 'otherwise' was chosen, and leads nowhere.")
