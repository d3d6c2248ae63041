"""Writes what the owner chose for good on an approval into the workflow. Blocking."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from deepnode.runs.history.objects import Run
from deepnode.spec.errors import NotFoundError
from deepnode.spec.pauses import Approval, Decision
from deepnode.workflow.drafts import Drafts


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


def remember_choices(drafts: Drafts, run: Run, decisions: Sequence[Decision]) -> None:
    """`run` is as it was while its calls waited. What is chosen in a run of the draft waits to go live with it."""
    calls = {call.id: call for call in run.approvals}

    def choose(document: dict[str, Any]) -> None:
        for decision in decisions:
            _apply(document, calls[decision.approval_id], decision)

    with suppress(NotFoundError):  # The decisions stand even if the workflow has been deleted.
        drafts.amend(run.workflow_id, choose, also_live=not run.is_draft)
