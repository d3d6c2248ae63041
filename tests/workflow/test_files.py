"""Workflow files as people really save them."""

import json

import pytest
import yaml

from deepnode import InputError
from deepnode.workflow.parsing import parse_document, read_document
from deepnode.workflow.validation import validate
from tests.support.nodes import helper, workflow

CLEAN = workflow(
    {"provider": "ollama", "model": "qwen3", "thinking": "off"},
    {"system_prompt": "Café €", "enable_todos": True, "filesystem_backend": "store", "max_model_calls": 5}
    | {"subagents": [helper("reviewer")], "require_approval": ["calculator"]},
    ["calculator"],
)


def meaning(document):
    valid = validate(document)
    return valid.id, valid.edges, {node.id: (node.spec.type, node.config) for node in valid.nodes.values()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [json.dumps(CLEAN, indent="\t", ensure_ascii=False), yaml.dump(CLEAN, allow_unicode=True)],
    ids=["json", "yaml"],
)
def test_any_usual_encoding_and_line_end(text, encoding, newline):
    assert meaning(parse_document(text.replace("\n", newline).encode(encoding))) == meaning(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("true", '"True"'),
        ("true", '" yes "'),
        ('"store"', '"Store "'),
        ('"off"', "false"),
        (": 5", ': "5"'),
        ('"format": 1', '"format": "1", "name": null'),
        ('"reviewer"', '"reviewer "'),
        ('"id": "agent"', '"id ": " agent"'),
        ('"deep_agent"', '"Deep_Agent "'),
        ('"llm"', '"LLM"'),
        ('["calculator"]', '"calculator "'),
        ('"enable_todos"', '"max_cost_usd": "", "lead_tools": null, "enable_todos"'),
    ],
)
def test_values_as_people_type_them(clean, typed):
    assert clean in json.dumps(CLEAN)
    assert meaning(parse_document(json.dumps(CLEAN).replace(clean, typed).encode())) == meaning(CLEAN)


def test_a_file_copied_with_its_markdown_fence_is_read():
    assert parse_document(f"```json\n{json.dumps(CLEAN)}\n```\n".encode(), expect_json=True) == CLEAN


def test_yaml_keeps_plain_values_as_typed():
    document = parse_document(b"a: [no, off, 007, 1:30, 2026-01-02, 1e3, 2, 0.5, true, ~]\nb: &x {c: 1}\nd: {<<: *x}")
    assert document == {
        "a": ["no", "off", "007", "1:30", "2026-01-02", "1e3", 2, 0.5, True, None],
        "b": {"c": 1},
        "d": {"c": 1},
    }


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
ALIAS_TOWER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 70))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("w.json", "", "is empty"),
        ("w.json", '{"a": 1,}', "line 1.*comma is not allowed"),
        ("w.json", '{\n// note\n"a": 1}', "line 2.*no comments"),
        ("w.json", "{“a”: 1}", "straight double quotes"),
        ("w.json", '{"a": 1, "a": 2}', "'a' is there twice"),
        ("w.yaml", "a: 1\na: 2", "Line 2.*'a' is there twice"),
        ("w.yaml", "a:\n\tb: 1", "line 2.*Indent with spaces"),
        ("w.yaml", "text: {{ agent.output }}", "needs quotes"),
        ("w.yaml", "a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("w.yaml", "a: !!binary aGk=", "Write it as text"),
        ("w.yaml", "a: 1\n---\nb: 2", "several YAML documents"),
        ("w.yaml", "PK\x03\x04\x00\x01", "not a text file"),
        ("w.json", " " * (5 * 1024 * 1024 + 1), "limit of 5 MB"),
        ("w.yaml", ALIAS_BOMB, "limit of 5 MB once its aliases"),
        ("w.yaml", ALIAS_TOWER, "limit of 64 levels"),
        ("w.yaml", "a: &a [*a]", "limit of 64 levels"),
        ("w.json", "[" * 65 + "]" * 65, "limit of 64 levels"),
        ("w.json", "[" * 100_000, "limit of 64 levels"),
        ("w.yaml", "a: " + "[" * 100_000, "limit of 64 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode())
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / name)


def test_the_deepest_allowed_nesting_is_read():
    assert parse_document(b"[" * 64 + b"1" + b"]" * 64)
