"""Writes what the owner chose for good on an approval into the workflow. Blocking."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from deepnode.runs.history.objects import Run
from deepnode.spec.errors import ConflictError, NotFoundError
from deepnode.spec.pauses import Approval, Decision
from deepnode.workflow.library import WorkflowLibrary

_TRIES = 5


def _apply(document: dict[str, Any], call: Approval, decision: Decision) -> None:
    for node in (each for each in document["nodes"] if each.get("id") == call.tool_node):
        config = node["config"] = dict(node.get("config") or {})
        if decision.remember == "always":
            config["after_outside_text"] = "allow"
        else:
            marked = config.get("read_only") or []
            config["read_only"] = list(
                dict.fromkeys([*([marked] if isinstance(marked, str) else marked), call.wired_tool])
            )


def remember_choices(library: WorkflowLibrary, run: Run, decisions: Sequence[Decision]) -> None:
    """`run` is as it was while its calls waited. The decisions stand even if the workflow has been deleted."""
    calls = {call.id: call for call in run.approvals}
    for _ in range(_TRIES):
        try:
            stored = library.get(run.workflow_id)
        except NotFoundError:
            return
        document = deepcopy(stored.document)
        for decision in decisions:
            _apply(document, calls[decision.approval_id], decision)
        with suppress(ConflictError):  # Somebody else has just saved it.
            library.save(document, over=stored.revision)
            return
    raise ConflictError("The call is approved, but the workflow kept changing. Make the setting on the tool's node.")
