"""A visitor's conversation, as the public page draws it."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from pydantic import BaseModel

from deepnode.conversations.views import View, view_of
from deepnode.languages.catalogues import Language
from deepnode.runs.history.objects import Run
from deepnode.runs.history.outline import outline_of, version_of
from deepnode.runs.service import Runs
from deepnode.spec.errors import NotFoundError
from deepnode.spec.handover import PERSON_COMMAND

_SHOWN_TURNS = 100


class LateReply(BaseModel):
    """What the visitor said while a run was under way."""

    at: float
    question: str = ""
    text: str
    attachments: list[str] = []


class Turn(View):
    mark: str
    text: str
    """Empty unless the visitor sent it."""
    attachments: list[str]
    came_at: float | None
    """When a reply came that the visitor did not ask for, such as a reminder."""
    ended_at: float | None
    meanwhile: list[LateReply]


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=5).hexdigest()


class Transcript:
    """Blocking. Each turn has a mark, which changes with all that it shows. So a page is sent only what it lacks."""

    def __init__(self, service: Runs, conversation_id: str) -> None:
        self._service = service
        self._outline = outline_of(service.storage.database, service.tasks, conversation_id, _SHOWN_TURNS)
        self.version = version_of(self._outline)

    def _joined_to(self, run_id: str) -> list[str]:
        return [run.id for run in self._outline if run.joined_to == run_id]

    def marks(self) -> dict[str, str]:
        """By run, in order. A message that joined a run is shown inside that run's turn."""
        run_ids = {run.id for run in self._outline}
        own = [run for run in self._outline if run.joined_to not in run_ids]
        # Whether a call is a repeat, and whether a message may be tried again, depends on the other runs' actions.
        last = [run for run in own if run.kind == "message"][-1:]
        open_ended = {run.id for run in own if not run.has_ended or (run in last and run.ending != "answered")}
        return {
            run.id: _digest(run.id, run.revision, self._joined_to(run.id), run.id in open_ended and self.version)
            for run in own
        }

    def turns(self, seen: Collection[str], language: Language) -> Iterator[Turn]:
        """Those whose marks have not been seen. A run with nothing to show has a mark, and no turn."""
        for run_id, mark in self.marks().items():
            with suppress(NotFoundError):  # It has just been erased.
                if mark not in seen and (turn := self._turn(run_id, mark, language)):
                    yield turn

    def _turn(self, run_id: str, mark: str, language: Language) -> Turn | None:
        service, run = self._service, self._service.history.get(run_id)
        is_pressed_button = run.ending == "handed_over" and run.text == PERSON_COMMAND and not run.attachments
        view, is_own = view_of(run, "guest", language), run.kind == "message" and not is_pressed_button
        if not (is_own or view.output or view.approvals or view.questions):
            return None
        joined = map(service.records.get, self._joined_to(run_id))
        steering = [service.history.of(each) for each in joined if not each.answers]
        return Turn(
            **dict(view),
            mark=mark,
            text=run.text if is_own else "",
            attachments=_attached(run) if is_own else [],
            came_at=None if is_own else run.updated_at,
            ended_at=run.updated_at if run.ending else None,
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
