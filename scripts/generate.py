"""Writes schemas/, the docs' tables and the suggested models' names. With --check, fails if any is out of date."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, TypeAdapter

from deepnode.agent.config import PermissionRule, SubagentConfig
from deepnode.agent.policy.rules import ToolRule
from deepnode.cases.format import Case, CaseFile, Expectations
from deepnode.catalog.apis.parameters import Parameter
from deepnode.catalog.switch import Rule
from deepnode.conversations.views import RunWithView
from deepnode.providers.lineup import SUGGESTED, TRANSCRIBER, suggested_model
from deepnode.providers.script import ScriptStep
from deepnode.server.app import app
from deepnode.spec.events import Event
from deepnode.spec.pauses import Decision
from deepnode.spec.registry import node_types
from deepnode.spec.tool_settings import ActingToolConfig, ToolConfig
from deepnode.spec.usage import Usage
from deepnode.workflow.model import DailyLimits, Edge, Node, Workflow
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters, with_model

ROOT = Path(__file__).parents[1]
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
MARKED = re.compile(r"(<!-- generated: (\w+) ?([\w./]*) -->\n).*?(<!-- end -->)", re.DOTALL)
MODEL_NAMES = {
    provider: rf"(?<![\w/-]){start}[\w.:-]*\w"
    for provider, start in {"openai": "gpt-", "anthropic": "claude-", "google": "gemini-", "ollama": "gemma"}.items()
}
MODELS: dict[str, type[BaseModel]] = {
    **{name: spec.config for name, spec in node_types().items()},
    **{model.__name__: model for model in (SubagentConfig, ScriptStep, Usage, Workflow, Node, Edge, Decision)},
    **{model.__name__: model for model in (PermissionRule, Rule, Case, Expectations, DailyLimits)},
    **{model.__name__: model for model in (ActingToolConfig, ToolRule, Parameter)},
}


def workflow_schema() -> dict[str, Any]:
    """With each node type's settings in place, so that an editor can complete them."""
    schema = Workflow.model_json_schema()
    cases = []
    for name, spec in node_types().items():
        config = spec.config.model_json_schema()
        schema["$defs"] |= config.pop("$defs", {})
        cases.append({"if": {"properties": {"type": {"const": name}}}, "then": {"properties": {"config": config}}})
    schema["$defs"]["Node"]["allOf"] = cases
    schema["properties"]["$schema"] = {"type": "string"}
    return schema


def schemas() -> dict[str, Any]:
    plain = {
        "workflow": workflow_schema(),
        "run": RunWithView.model_json_schema(mode="serialization"),
        "event": TypeAdapter(Event).json_schema(mode="serialization"),
        "decision": Decision.model_json_schema(),
        "cases": CaseFile.model_json_schema(),
        **{f"nodes/{name}": spec.config.model_json_schema() for name, spec in node_types().items()},
    }
    declarations = [spec.declaration() for _, spec in sorted(node_types().items())]
    others = {"node-types": declarations, "openapi": app.openapi()}
    return {name: DIALECT | schema for name, schema in plain.items()} | others


def choices_in(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices_in(inner)]


def setting_rows(model: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    """The settings that tool nodes share have one table, and are left out of each node's."""
    is_tool_node = issubclass(model, ToolConfig) and model is not ActingToolConfig
    for name, field in model.model_fields.items():
        if is_tool_node and name in ActingToolConfig.model_fields:
            continue
        key = f"`{name}`<br>{field.title}" if field.title else f"`{name}`"
        default = "required" if field.is_required() else f"`{json.dumps(field.default, default=lambda _settings: {})}`"
        meaning = field.description or ""
        if choices := choices_in(field.annotation):
            meaning += f"<br>Values: {', '.join(f'`{choice}`' for choice in choices)}"
        yield key, default, meaning


def table(kind: str, subject: str) -> str:
    rows: list[tuple[str, ...]]
    if kind == "settings":
        rows = [("Key", "Default", "Meaning"), *setting_rows(MODELS[subject])]
    elif kind == "fields":
        rows = [("Key", "Meaning")]
        rows += [(f"`{name}`", field.description or "") for name, field in MODELS[subject].model_fields.items()]
    elif kind == "routes":
        rows = [("Route", "Does")]
        for path, methods in app.openapi()["paths"].items():
            route = path.removeprefix("/api/v1")
            rows += [(f"`{method.upper()} {route}`", about["description"]) for method, about in methods.items()]
    elif kind == "starters":
        rows = [("Name", "What it does")]
        rows += [(f"`{name}`", parse_document(text.encode())["description"]) for name, text in starters().items()]
    elif kind == "models":
        rows = [("`provider`", "Everyday model", "Stronger model")]
        rows += [(f"`{name}`", f"`{each.everyday}`", f"`{each.stronger}`") for name, each in SUGGESTED.items()]
    elif kind == "outputs":
        rows = [("Port", "Type", "Holds")]
        rows += [(f"`{port.name}`", port.type, port.description) for port in node_types()[subject].outputs]
    else:
        rows = [("`type`", "Class", "Own fields", "Meaning")]
        for name, event in TypeAdapter(Event).json_schema()["$defs"].items():
            if "type" in (fields := event["properties"]):
                own = ", ".join(f"`{key}`" for key in fields if key not in ("type", "at", "node", "agent", "lane"))
                rows.append((f"`{fields['type']['const']}`", f"`{name}`", own, event["description"]))
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:], ""])


def example(name: str) -> str:
    """A file of the example package, which the tests run."""
    path = ROOT / "tests/plugins/example" / name
    return f"```{path.suffix[1:].replace('py', 'python')}\n{path.read_text(encoding='utf-8')}```\n"


def with_current_models(text: str) -> str:
    """A model's name that is not in the table of suggestions becomes its provider's everyday one."""
    for provider, pattern in MODEL_NAMES.items():
        current = SUGGESTED[provider]
        for name in set(re.findall(pattern, text)) - {current.everyday, current.stronger, TRANSCRIBER}:
            text = re.sub(rf"(?<![\w/-]){re.escape(name)}(?![\w-]|\.\d)", current.everyday, text)
    return text


def generated_files() -> dict[Path, str]:
    files = {ROOT / "schemas" / f"{name}.json": json.dumps(value, indent=2) + "\n" for name, value in schemas().items()}
    shop = ROOT / "tests/plugins/example/shop.yaml"
    files[shop] = with_current_models(shop.read_text(encoding="utf-8"))
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = with_current_models(page.read_text(encoding="utf-8"))
        files[page] = MARKED.sub(
            lambda m: m[1] + (example(m[3]) if m[2] == "example" else table(m[2], m[3])) + m[4], text
        )
    for name, text in starters().items():
        model = {"provider": "openai", "model": suggested_model("openai")}
        files[ROOT / "nodes/deepnode/starters" / f"{name}.yaml"] = with_model(text, model)
    return files


def main() -> None:
    files = generated_files()
    stale = [path for path, text in files.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    stale += set((ROOT / "schemas").rglob("*.json")) - set(files)
    if "--check" in sys.argv and stale:
        sys.exit(f"Out of date; run `make generate`: {', '.join(str(path.relative_to(ROOT)) for path in stale)}")
    for path in stale:
        if path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[path], encoding="utf-8")
        else:
            path.unlink()


if __name__ == "__main__":
    main()
