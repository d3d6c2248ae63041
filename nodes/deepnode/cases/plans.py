"""Gets a case ready to run, so that its mistakes show before a model call is paid for. Blocking."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deepnode.agent.config import AgentConfig
from deepnode.agent.tools.names import ALL_BUILT_IN, ASK_USER, ToolNames
from deepnode.cases.format import Case, CaseTurn, EmbeddedFile
from deepnode.plumbing.text import unique_name
from deepnode.providers.script import ScriptStep
from deepnode.spec.background import Origin
from deepnode.spec.errors import InputError, suggest
from deepnode.spec.identity import Speaker
from deepnode.spec.registry import node_types
from deepnode.spec.triggers import Message
from deepnode.workflow.library import drawable
from deepnode.workflow.validation import ValidWorkflow, validate

ReadFiles = Callable[[Sequence[str]], Mapping[str, bytes]]
"""From the paths in a case, to the attachments by name."""

_ORIGINS: dict[str, Origin] = {"trigger_webhook": "webhook", "trigger_schedule": "schedule"}
_NEVER_PLAYED = ScriptStep(agent="(an earlier turn)")


@dataclass(frozen=True)
class PlannedTurn:
    turn: CaseTurn
    workflow: ValidWorkflow
    message: Message


@dataclass(frozen=True)
class Plan:
    case: Case
    turns: Sequence[PlannedTurn]
    judge: ValidWorkflow | None
    notes: Sequence[str]


def _no_files(_paths: Sequence[str]) -> dict[str, bytes]:
    return {}


def with_settings(document: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The workflow with settings such as `agent.enable_triage` changed."""
    changed = drawable(copy.deepcopy(document))
    nodes = {node["id"]: node for node in changed["nodes"]}
    agents = [node_id for node_id, node in nodes.items() if node["type"] == "deep_agent"]
    for name, value in settings.items():
        node_id, _, key = name.rpartition(".")
        if node_id and node_id not in nodes:
            raise InputError(f"There is no node '{node_id}'. {suggest(node_id, nodes)}")
        for each in [node_id] if node_id else agents:
            nodes[each]["config"] = {**nodes[each].get("config", {}), key: value}
    return changed


def plan_for(
    document: dict[str, Any],
    case: Case,
    *,
    judge: Callable[[], ValidWorkflow],
    read_files: ReadFiles = _no_files,
    ignores_scripts: bool = False,
) -> Plan:
    turns = case.each_turn
    if ignores_scripts or not any(turn.script for turn in turns):
        workflows = [validate(document)] * len(turns)
    else:
        workflows = [validate(_scripted(document, _script_at(turns, place))) for place in range(len(turns))]
    planned = [
        PlannedTurn(turn, workflow, _message(case, turn, workflow, read_files))
        for turn, workflow in zip(turns, workflows, strict=True)
    ]
    is_judged = any(turn.expect and turn.expect.criteria for turn in turns)
    return Plan(case, planned, judge() if is_judged else None, _check_names(case, workflows[0]))


def _script_at(turns: Sequence[CaseTurn], place: int) -> list[ScriptStep]:
    """A scripted model goes on after the step that it played last, so each step keeps its number in all turns."""
    steps = [_NEVER_PLAYED for turn in turns[:place] for _ in turn.script]
    for turn in turns[place:]:
        steps += turn.script
        # The message that answers a question continues this run.
        if not any(call.name == ASK_USER for step in turn.script for call in step.tool_calls):
            break
    return steps or [_NEVER_PLAYED]


def _scripted(document: dict[str, Any], script: Sequence[ScriptStep]) -> dict[str, Any]:
    def is_model(node: Mapping[str, Any]) -> bool:
        spec = node_types().get(node["type"])
        return spec is not None and spec.kind == "model"

    scripted = {"type": "scripted_model", "version": 1, "config": {"script": [step.model_dump() for step in script]}}
    return document | {"nodes": [node | scripted if is_model(node) else node for node in document["nodes"]]}


def _message(case: Case, turn: CaseTurn, workflow: ValidWorkflow, read_files: ReadFiles) -> Message:
    triggers = {node.id: node.spec.type for node in workflow.nodes.values() if node.spec.kind == "trigger"}
    if turn.trigger and turn.trigger not in triggers:
        raise InputError(f"Case '{case.name}': there is no trigger '{turn.trigger}'. {suggest(turn.trigger, triggers)}")
    files = dict(read_files([each for each in turn.attachments if isinstance(each, str)]))
    for embedded in (each for each in turn.attachments if isinstance(each, EmbeddedFile)):
        files[unique_name(embedded.name, files)] = embedded.content()
    origin = _ORIGINS.get(triggers.get(turn.trigger, ""), "message")
    return Message(
        turn.message,
        Speaker.named(case.user),
        files,
        trigger=f"#{turn.trigger}" if turn.trigger else "trigger_chat",
        payload=turn.payload,
        is_guest=case.guest,
        is_personal=case.personal,
        owner_decides=origin == "webhook",
        sender_name=case.user_name,
        origin=origin,
        history=[(each.role, each.text) for each in turn.history],
        outside_text=turn.outside_text,
        claims=case.claims,
    )


def _check_names(case: Case, workflow: ValidWorkflow) -> list[str]:
    """A misspelt name in `not_tools` would never fail its case. Returns a note about each stub that names no tool."""
    tools = [node for node in workflow.nodes.values() if node.spec.kind == "tool"]
    named = [node.spec.tool_names and node.spec.tool_names(node.config) for node in tools]
    if None in named:
        return []  # An MCP server's names may be unknown until it runs.
    wired = [name for names in named for name in names or ()]
    known = {*ALL_BUILT_IN, *ToolNames(wired, AgentConfig()).offered}
    for name in (name for turn in case.each_turn if turn.expect for name in turn.expect.not_tools):
        if name not in known:
            raise InputError(f"Case '{case.name}': not_tools names '{name}', which is no tool. {suggest(name, known)}")
    unused = (name for name in case.stubs if name not in known and name not in wired)
    return [f"the stub '{name}' names no tool. {suggest(name, known)}" for name in unused]
