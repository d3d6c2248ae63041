"""A conversation as a guest may see it."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from deepnode.runs.view import UNFINISHED, Run
from deepnode.runs.wording import cited_sources, linked_paths, plain_ending
from deepnode.spec.events import Status


class GuestQuestion(BaseModel):
    id: str
    question: str
    options: list[str]


class GuestApproval(BaseModel):
    id: str
    tool: str
    args: dict[str, Any]


class GuestTurn(BaseModel):
    id: str
    status: Status
    text: str
    """Empty unless the guest sent it."""
    attachments: list[str]
    answer: str
    files: list[str]
    questions: list[GuestQuestion]
    approvals: list[GuestApproval]
    waits_for_owner: bool


def linked_files(run: Run) -> dict[str, str]:
    """By path: the node that wrote it. The agent's other files are internal."""
    linked = linked_paths(run) if run.status == "completed" and not run.subagent else set()
    return {file.path: node_id for node_id, node in run.nodes.items() for file in node.files if file.path in linked}


def guest_turns(runs: Sequence[Run]) -> Iterator[GuestTurn]:
    for run in runs:
        is_own = run.origin == "message"
        has_answer = run.status not in UNFINISHED and not (run.joined_to or run.subagent or run.is_silent)
        if is_own or has_answer or run.status == "waiting":
            yield GuestTurn(
                id=run.run_id,
                status=run.status,
                text=run.text if is_own else "",
                attachments=[file.path for file in run.attachments] if is_own else [],
                answer=(plain_ending(run) or run.output + cited_sources(run)) if has_answer else "",
                files=list(linked_files(run)),
                questions=[GuestQuestion(**dict(each)) for each in run.questions],
                approvals=[GuestApproval(**dict(each)) for each in run.approvals if each.approver == "user"],
                waits_for_owner=any(each.approver == "owner" for each in run.approvals),
            )
