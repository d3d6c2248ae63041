"""Runs a case through the real workflow, in a data directory of its own."""

import copy
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deepnode.agent.config import AgentConfig
from deepnode.agent.tools.names import ALL_BUILT_IN, ToolNames
from deepnode.cases.format import Case
from deepnode.cases.judging import faults
from deepnode.runs.service import Runs
from deepnode.spec.control import Control
from deepnode.spec.errors import InputError, suggest
from deepnode.spec.events import Event
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.registry import node_types
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.workflow.library import drawable
from deepnode.workflow.validation import ValidWorkflow, validate


@dataclass(frozen=True)
class CaseResult:
    name: str
    faults: list[str]
    usage: Usage
    seconds: float


def prepared(document: Any, case: Case, settings: Mapping[str, Any], *, real: bool) -> ValidWorkflow:
    """The workflow with settings such as `agent.enable_triage` changed, and the case's script for its models."""
    changed = drawable(copy.deepcopy(document))
    nodes = {node["id"]: node for node in changed["nodes"]}
    agents = [node_id for node_id, node in nodes.items() if node["type"] == "deep_agent"]
    for name, value in settings.items():
        node_id, _, key = name.rpartition(".")
        if node_id and node_id not in nodes:
            raise InputError(f"There is no node '{node_id}'. {suggest(node_id, nodes)}")
        for each in [node_id] if node_id else agents:
            nodes[each]["config"] = {**nodes[each].get("config", {}), key: value}
    for node in nodes.values() if case.script and not real else ():
        if (spec := node_types().get(node["type"])) and spec.kind == "model":
            node |= {
                "type": "scripted_model",
                "version": 1,
                "config": {"script": [s.model_dump() for s in case.script]},
            }
    workflow = validate(changed)
    _check_tool_names(case, workflow)
    return workflow


def _check_tool_names(case: Case, workflow: ValidWorkflow) -> None:
    """A misspelt name in `not_tools` would never fail its case. An MCP server's names may be unknown until it runs."""
    tools = [node for node in workflow.nodes.values() if node.spec.kind == "tool"]
    named = [node.spec.tool_names and node.spec.tool_names(node.config) for node in tools]
    wired = [name for names in named for name in names or ()]
    known = {*ALL_BUILT_IN, *ToolNames(wired, AgentConfig()).offered}
    for name in case.expect.not_tools if None not in named else ():
        if name not in known:
            raise InputError(f"Case '{case.name}': not_tools names '{name}', which is no tool. {suggest(name, known)}")


async def run_case(
    case: Case, workflow: ValidWorkflow, base_dir: Path, files: Mapping[str, bytes], own: Storage
) -> CaseResult:
    """`own` is the user's storage. Its credentials are read, and nothing is written to it."""
    with tempfile.TemporaryDirectory(prefix="deepnode-case-") as folder:
        storage = Storage(folder, database_url="", redis_url="")
        storage.credentials = own.credentials
        try:
            runs = Runs(storage)
            seen: list[Event] = []
            await runs.build(workflow, base_dir)
            started = time.monotonic()
            run = await runs.send(
                workflow, base_dir, Message(case.message, Speaker.named(case.user), files), Control(seen.append)
            )
            while run.approvals and case.decision != "wait":
                decisions = [Decision(approval_id=each.id, decision=case.decision) for each in run.approvals]
                run = await runs.resume(run.run_id, Control(seen.append, decisions=decisions))
            written: dict[str, bytes] = {}
            for node_id, node in run.nodes.items():
                written.update(runs.records.output_files(run.run_id, node_id, [file.path for file in node.files]))
            return CaseResult(case.name, faults(case.expect, run, seen, written), run.usage, time.monotonic() - started)
        finally:
            storage.close()
