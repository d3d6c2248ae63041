"""A visitor's conversation, as the public page draws it."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from deepnode.conversations.views import View, view_of
from deepnode.runs.history.objects import Run
from deepnode.runs.record import RunRecord
from deepnode.runs.service import Runs


class LateReply(BaseModel):
    """What the visitor said while a run was under way."""

    at: float
    question: str = ""
    text: str
    attachments: list[str] = []


class Turn(View):
    text: str
    """Empty unless the visitor sent it."""
    attachments: list[str]
    came_at: float | None
    """When a reply came that the visitor did not ask for, such as a reminder."""
    meanwhile: list[LateReply]


def turns_of(service: Runs, records: Sequence[RunRecord]) -> Iterator[Turn]:
    """Blocking. A message that joined a run is shown inside that run's turn, before the answer that covers it."""
    runs = {record.id: service.history.of(record) for record in records}
    for run in runs.values():
        view, is_own = view_of(run, "guest"), run.kind == "message"
        if run.joined_to not in runs and (is_own or view.output or view.approvals or view.questions):
            steering = [runs[each.id] for each in records if each.joined_to == run.run_id and not each.answers]
            yield Turn(
                **dict(view),
                text=run.text if is_own else "",
                attachments=_attached(run) if is_own else [],
                came_at=None if is_own else run.updated_at,
                meanwhile=sorted(_said_during(run, steering, service), key=lambda each: each.at),
            )


def _attached(run: Run) -> list[str]:
    return [file.path for file in run.attachments]


def _said_during(run: Run, steering: Sequence[Run], service: Runs) -> Iterator[LateReply]:
    answers = [each for each in run.decisions if each.decision == "answer"]
    questions = service.events.questions_of(run.run_id) if answers else {}
    for answer in answers:
        yield LateReply(at=answer.at or 0, question=questions.get(answer.approval_id, ""), text=answer.text)
    for message in steering:
        yield LateReply(at=message.created_at, text=message.text, attachments=_attached(message))
