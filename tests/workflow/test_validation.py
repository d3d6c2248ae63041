"""One mistake gives one message, which names the node, the setting and the fix."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepnode import DEEP_AGENT, ConfigError
from deepnode.workflow.validation import validate
from tests.support.nodes import add_step, helper, workflow


def valid():
    return add_step(workflow({"model": "gpt-4o"}, {}, ["calculator"]), "out", ["agent"], kind="reply")


def changed(*changes):
    document = valid()
    for path, value in changes:
        *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
        place = document
        for key in parents:
            place = place[key]
        if value is ...:
            del place[last]
        elif last == "+":
            place.append(value)
        else:
            place[last] = value
    return document


def problems(document):
    with pytest.raises(ConfigError) as caught:
        validate(document)
    return [str(problem) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format", 2, "format: the file has format 2, and this deepnode reads format 1. Upgrade deepnode."),
        ("id", ..., "id: a value is required"),
        ("nmae", "x", "nmae: there is no such key. Did you mean 'name'?"),
        ("nodes.2.type", "deep_agnet", "node 'agent': there is no node type 'deep_agnet'. Did you mean 'deep_agent'?"),
        ("nodes.2.confg", {}, "node 'agent', setting 'confg': there is no such key. Did you mean 'config'?"),
        ("nodes.2.version", 2, "node 'agent': it was saved with version 2"),
        (
            "nodes.2.config.enable_todo",
            True,
            "setting 'enable_todo': there is no such key. Did you mean 'enable_todos'?",
        ),
        ("nodes.2.config.enable_todos", "maybe", "setting 'enable_todos': this needs true or false, not 'maybe'."),
        ("nodes.2.config.filesystem_backend", "stor", "'stor' is not allowed. Did you mean 'store'?"),
        ("nodes.2.config.max_model_calls", 0, "'max_model_calls': this needs a number of 1 or more, not 0."),
        ("nodes.2.config.max_model_calls", True, "'max_model_calls': this needs a whole number"),
        (
            "nodes.2.config.subagents",
            [helper("a", modle="x")],
            "'subagents[0].modle': there is no such key. Did you mean 'model'?",
        ),
        ("nodes.2.config.require_approval", ["calculater"], "no tool named 'calculater'. Did you mean 'calculator'?"),
        ("nodes.2.config.system_prompt", "{{ out.output }}", "'system_prompt': 'out' does not run before this node."),
        ("nodes.2.config.system_prompt", "{{ trigger.message }}", "the trigger has no 'message'"),
        ("nodes.2.config.permissions", [{"paths": ["/secret/["], "mode": "deny"}], "opens a bracket"),
        ("nodes.2.config.permissions", [{"paths": ["*.{env,pem"], "mode": "deny"}], "opens a bracket"),
        ("nodes.2.config.output_schema", {"properties": {"count ": {}}}, "'count ' begins or ends with a space"),
        ("nodes.2.config.fallback_model", "opnai:x", "there is no provider 'opnai'. Did you mean 'openai'?"),
        ("nodes.2.config.system_prompt", "{% if %}", "'system_prompt': the expression on line 1 cannot be read"),
        ("nodes.2.config.system_prompt", "{{ 1 | nope }}", "No filter named 'nope'"),
        (
            "nodes.4.config.text",
            "{{ agnet.output | default('') }}",
            "'agnet', but there is no such node. Did you mean 'agent'?",
        ),
        (
            "nodes.1.config.provider",
            "antropic",
            "node 'model', setting 'provider': 'antropic' is not allowed. Did you mean 'anthropic'?",
        ),
        ("nodes.1.config.provider", "openai_compatible", "setting 'base_url': this provider needs a URL"),
        (
            "nodes.1.config.prices",
            {"m": {"input": 1, "output": 2, "inptu": 1}},
            "'prices.m.inptu': there is no such key",
        ),
        ("nodes.3.config", {"x": 1}, "node 'calculator', setting 'x': there is no such key. Choose from: trusted."),
        ("nodes.+", {"id": "agent", "type": "reply"}, "node 'agent': two nodes have this id"),
        ("nodes.+", {"type": "reply"}, "nodes[5].id: a value is required"),
        ("edges.0", ..., "node 'agent': no messages reach it"),
        ("edges.1", ..., "node 'agent': no model is connected. Connect one to its Model handle (edge label 'llm')."),
        ("edges.1.label", ..., "edges[1]: 'model' is a model, so its edge to 'agent' needs the label 'llm'."),
        ("edges.1.source", "modle", "edges[1]: there is no node 'modle'. Did you mean 'model'?"),
        ("edges.0.label", "tool", "the edge takes no label"),
        ("edges.+", {"source": "calculator", "target": "out", "label": "tool"}, "'out' cannot take one"),
        ("edges.+", {"source": "out", "target": "chat"}, "'chat' takes no input"),
        ("edges.+", {"source": "out", "target": "agent"}, "The flow runs in a cycle"),
        ("nodes", [{"id": f"n{n}", "type": "calculator"} for n in range(501)], "there are 501; the limit is 500"),
    ],
)
def test_one_mistake_is_one_problem(path, value, message):
    (problem,) = problems(changed((path, value)))
    assert message in problem


@pytest.mark.parametrize(
    ("kind", "config", "setting"),
    [
        ("mcp_server", {"url": "example.com/mcp"}, "url"),
        ("web_search", {"engine": "searxng", "base_url": 8888}, "base_url"),
        ("http_request", {"credential": "key", "allowed_hosts": 1}, "allowed_hosts"),
    ],
)
def test_a_refused_setting_is_not_also_called_missing(kind, config, setting):
    (problem,) = problems(changed(("nodes.3.type", kind), ("nodes.3.config", config)))
    assert f"setting '{setting}'" in problem


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"command": "https://example.com/mcp"}, "'command': this is a URL"),
        ({"command": "server", "tools": ["add, env"]}, "'tools': 'add, env' is more than one name"),
    ],
)
def test_an_mcp_setting_that_no_run_could_use_is_refused(config, message):
    (problem,) = problems(changed(("nodes.3.type", "mcp_server"), ("nodes.3.config", config)))
    assert message in problem


def test_every_problem_is_reported_at_once():
    found = problems(
        changed(
            ("nmae", "x"),
            ("nodes.1.config.temperature", "hot"),
            (
                "nodes.2.config",
                {"enable_todo": True, "require_approval": ["nope"], "system_prompt": "{{ ghost.output }}"},
            ),
            ("edges.+", {"source": "nowhere", "target": "out"}),
        )
    )
    assert [problem.split(":")[0] for problem in found] == [
        "nmae",
        "node 'model', setting 'temperature'",
        "node 'agent', setting 'enable_todo'",
        "edges[4]",
        "node 'agent', setting 'system_prompt'",
        "node 'agent', setting 'require_approval'",
    ]


def test_the_model_handle_takes_exactly_one():
    second = {"id": "second", "type": "ai_model", "config": {"model": "gpt-5.2"}}
    (problem,) = problems(
        changed(("nodes.+", second), ("edges.+", {"source": "second", "target": "agent", "label": "llm"}))
    )
    assert "2 nodes are connected to its Model handle" in problem


def test_a_cost_limit_needs_a_price():
    (problem,) = problems(changed(("nodes.1.config.model", "my-own"), ("nodes.2.config.max_cost_usd", 1)))
    assert "'max_cost_usd': the connected model has no known price" in problem


def test_an_id_with_a_hyphen_in_an_expression_is_explained():
    document = add_step(
        add_step(valid(), "my-agent", ["chat"]), "end", ["my-agent"], {"text": "{{ my-agent.output }}"}, "reply"
    )
    assert problems(document) == [
        "node 'end', setting 'text': an expression reads the '-' in 'my-agent' as a minus. Change the id to 'my_agent'."
    ]


@pytest.mark.parametrize(
    "source",
    [
        "{{ trigger.lang | default('en') }}",
        "{% if trigger.lang is defined %}{{ trigger.lang }}{% endif %}",
        "{{ trigger.get('lang') }} {{ trigger.payload.lang }}",
        "{% for trigger in [] %}{{ trigger.name }}{% endfor %}",
    ],
)
def test_a_part_of_the_trigger_that_may_be_absent_is_no_mistake(source):
    assert validate(changed(("nodes.2.config.system_prompt", source))).id == "helper"


def test_a_bare_name_with_a_default_is_no_reference():
    assert validate(changed(("nodes.4.config.text", "{{ tone | default('kind') }} {{ chat.text }} {{ user }}")))


def places(value, path=""):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield f"{path}{key}"
        yield from places(item, f"{path}{key}.")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5) | st.integers(), inner, max_size=2),
    max_leaves=4,
)
SETTINGS = [f"nodes.2.config.{name}" for name in DEEP_AGENT.config.model_fields] + ["nodes.1.config.prices"]


@given(st.sampled_from([*places(valid()), *SETTINGS]), JSON)
def test_any_value_anywhere_is_accepted_or_explained(path, value):
    try:
        assert validate(changed((path, copy.deepcopy(value)))).nodes
    except ConfigError as error:
        assert error.problems


def test_the_declaration_is_the_contract():
    declared = DEEP_AGENT.declaration()
    assert [(port["name"], port["type"], port["required"]) for port in declared["inputs"]] == [
        ("messages", "MESSAGES", True)
    ]
    assert " ".join(port["name"] for port in declared["outputs"]) == "messages output todos files usage data sources"
    assert [(h["label"], h["color"], h["required"], h["max_edges"]) for h in declared["handles"]] == [
        ("llm", "#3b82f6", True, 1),
        ("tool", "#10b981", False, None),
    ]
    assert declared["look"] == {"color": "#7c3aed", "icon": "brain", "width": 250, "keywords": ()}
    assert declared["config"]["properties"]["filesystem_backend"]["x-hint"]["show_when"] == {"enable_filesystem": True}


DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "array"}


def test_an_output_schema_is_read_by_its_own_draft():
    pair = {**DRAFT_7, "items": [{"$ref": "#/definitions/name"}, {"type": "integer"}], "definitions": {"name": {}}}
    assert validate(workflow({"model": "any"}, {"output_schema": pair}))


@pytest.mark.parametrize("reference", ["https://example.com/name.json", "#/items/name", "#/type/0/a"])
def test_a_reference_that_leads_outside_or_nowhere_is_refused(reference):
    with pytest.raises(ConfigError, match="leads outside the schema, or nowhere"):
        validate(workflow({"model": "any"}, {"output_schema": {**DRAFT_7, "items": [{"$ref": reference}]}}))
