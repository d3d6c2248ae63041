"""A problem has a code for programs, and a text that suits both a form and a file."""

import re
from datetime import date

import pytest
from pydantic import Field

from deepnode import ConfigError, InputError, NodeConfig, Problem
from deepnode.spec.config import parse_config
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.validation import validate
from tests.workflow.test_validation import changed

AGENT, MODEL = "nodes.2.config", "nodes.1.config"


def only_problem(*changes):
    with pytest.raises(ConfigError) as caught:
        validate(changed(*changes))
    (problem,) = caught.value.problems
    return problem


def test_a_problem_without_a_code_gets_the_general_one():
    assert Problem("somebody has to sign.", "signature", "sign").code == "invalid"


@pytest.mark.parametrize(
    ("path", "value", "code", "setting"),
    [
        ("id", ..., "required", "id"),
        ("edges.0.source", "", "required", "edges[0].source"),
        (f"{AGENT}.enable_todo", True, "unknown_setting", "enable_todo"),
        (f"{AGENT}.max_seconds", -1, "invalid_value", "max_seconds"),
        (f"{AGENT}.system_prompt", "{{ oops", "invalid_expression", "system_prompt"),
        (f"{AGENT}.system_prompt", "{{ ghost.output }}", "undefined_name", "system_prompt"),
        (f"{AGENT}.require_approval", ["write_file"], "unknown_tool", "require_approval"),
        ("nodes.2.type", "deep_agnet", "unknown_type", None),
        ("nodes.2.version", 2, "newer_version", None),
        ("nodes.+", {"id": "agent", "type": "reply"}, "duplicate_id", None),
        ("edges.1", ..., "unconnected", None),
        ("edges.1.label", ..., "invalid_edge", "edges[1]"),
        ("edges.3.port", "outptu", "invalid_port", "edges[3]"),
        ("edges.+", {"source": "out", "target": "agent"}, "cycle", None),
    ],
)
def test_each_kind_has_its_code_and_its_place(path, value, code, setting):
    problem = only_problem((path, value))
    assert (problem.code, problem.setting) == (code, setting)
    assert not re.search(r"--\w|Input should|print statement", problem.message)


@pytest.mark.parametrize(
    ("path", "value", "text"),
    [
        (f"{AGENT}.max_model_calls", 2.5, "max_model_calls: this needs a whole number, not 2.5. For example: 100"),
        (f"{AGENT}.max_cost_usd", 0, "max_cost_usd: this needs a number greater than 0, not 0."),
        (f"{AGENT}.system_prompt", ["a"], "system_prompt: this needs text, not a list."),
        (f"{AGENT}.subagents", {"name": "a"}, "subagents: this needs a list, not keys with values."),
        (f"{AGENT}.permissions", [{"paths": [], "mode": "deny"}], "permissions[0].paths: a value is required."),
        (
            AGENT,
            {"enable_filesystem": True, "initial_files": {"": "text"}},
            "initial_files: a path is empty. Choose a path such as /notes.md.",
        ),
        (
            f"{MODEL}.prices",
            {"gpt": 3},
            "prices.gpt: this needs values for 'input' and 'output', not 3. "
            "For example: my-model: {input: 3, output: 15}",
        ),
        (f"{MODEL}.headers", {"": "x"}, "headers: an entry has no name. Fill it in. For example: X-Title: My app"),
    ],
)
def test_a_wrong_value_is_explained_in_plain_words(path, value, text):
    problem = only_problem((path, value))
    assert f"{problem.setting}: {problem.message}".startswith(text)


def test_an_unfinished_expression_names_the_missing_braces():
    assert (
        "expected '}}'. Write it like {{ trigger.text }}." in only_problem((f"{AGENT}.system_prompt", "{{ a")).message
    )


class Inner(NodeConfig):
    size: int = 0


class Unusual(NodeConfig):
    day: date = Field(date(2030, 1, 1), gt=date(2020, 1, 1))
    either: Inner | list[Inner] = Field([], alias="oneOrMany")
    pair: list[int] = Field([1, 2], min_length=2)


@pytest.mark.parametrize("given", [{"day": "soon"}, {"day": "2001-01-01"}, {"oneOrMany": {"sise": 1}}, {"pair": [1]}])
def test_settings_of_types_that_no_built_in_node_has_are_explained_too(given):
    with pytest.raises(ConfigError) as caught:
        parse_config(Unusual, given)
    assert all(problem.setting.startswith(*given) for problem in caught.value.problems)


FILE = """format: 1
id: pasted
nodes:
  - {id: chat, type: trigger_chat}
  - id: out
    type: reply
    config:
      text: Hello
edges:
  - {source: chat, target: out}
"""


@pytest.mark.parametrize("key", ["format:", "id:", "type:", "text:", "source:", "  -", ":"])
def test_a_no_break_space_in_place_of_a_space_is_named(key):
    with pytest.raises(InputError, match="no-break space"):
        validate(parse_document(FILE.replace(f"{key} ", f"{key}\xa0").encode()))


def test_a_no_break_space_inside_a_text_is_kept():
    workflow = validate(parse_document(FILE.replace("Hello", "Prix:\xa05\xa0€").encode()))
    assert workflow.nodes["out"].config.text == "Prix:\xa05\xa0€"
