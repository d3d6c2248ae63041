"""A conversation as a guest may see it."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from deepnode.runs.history.objects import UNFINISHED, Run
from deepnode.runs.service import Runs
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


class GuestReply(BaseModel):
    """What the guest said while a run was under way."""

    at: float
    question: str = ""
    text: str
    attachments: list[str] = []


class GuestTurn(BaseModel):
    id: str
    status: Status
    text: str
    """Empty unless the guest sent it."""
    attachments: list[str]
    came_at: float | None
    """When a reply came that the guest did not ask for, such as a reminder."""
    meanwhile: list[GuestReply]
    answer: str
    files: list[str]
    questions: list[GuestQuestion]
    approvals: list[GuestApproval]
    waits_for_owner: bool


def linked_files(run: Run) -> dict[str, str]:
    """By path: the node that wrote it. The agent's other files are internal."""
    linked = linked_paths(run) if run.status == "completed" and not run.subagent else set()
    return {file.path: node_id for node_id, node in run.nodes.items() for file in node.files if file.path in linked}


def guest_turns(service: Runs, rows: Sequence[Any]) -> Iterator[GuestTurn]:
    """Blocking. A message that joined a run is shown inside that run's turn, before the answer that covers it."""
    runs = {row.id: service.history.get(row.id) for row in rows}
    for run in runs.values():
        is_own = run.origin == "message"
        has_answer = run.status not in UNFINISHED and not (run.joined_to or run.subagent or run.is_silent)
        if run.joined_to not in runs and (is_own or has_answer or run.status == "waiting"):
            steering = [runs[row.id] for row in rows if row.joined_to == run.run_id and not row.answers]
            yield GuestTurn(
                id=run.run_id,
                status=run.status,
                text=run.text if is_own else "",
                attachments=_attached(run) if is_own else [],
                came_at=None if is_own else run.updated_at,
                meanwhile=sorted(_said_during(run, steering, service), key=lambda each: each.at),
                answer=(plain_ending(run) or run.output + cited_sources(run)) if has_answer else "",
                files=list(linked_files(run)),
                questions=[GuestQuestion(**dict(each)) for each in run.questions],
                approvals=[GuestApproval(**dict(each)) for each in run.approvals if each.approver == "user"],
                waits_for_owner=any(each.approver == "owner" for each in run.approvals),
            )


def _attached(run: Run) -> list[str]:
    return [file.path for file in run.attachments]


def _said_during(run: Run, steering: Sequence[Run], service: Runs) -> Iterator[GuestReply]:
    answers = [each for each in run.decisions if each.decision == "answer"]
    questions = service.events.questions_of(run.run_id) if answers else {}
    for answer in answers:
        yield GuestReply(at=answer.at or 0, question=questions.get(answer.approval_id, ""), text=answer.text)
    for message in steering:
        yield GuestReply(at=message.created_at, text=message.text, attachments=_attached(message))
