"""What waits for a person, and that person's decisions and answers."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from deepnode.gateway.access import Calling
from deepnode.gateway.services import Served
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import Run
from deepnode.server.routes.runs import Wait, run_object
from deepnode.spec.config import Name
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.pauses import Approval, Decision, Question

router = APIRouter(tags=["runs"])


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question_id: Name
    text: Name = Field(max_length=MESSAGE_CHARACTERS)


class _InRun(BaseModel, frozen=True):
    run_id: str
    workflow_id: str
    user: str
    user_name: str
    chat: str | None
    text: str = Field(description="The start of the run's message.")
    created_at: float = Field(description="When that was sent.")


class WaitingApproval(Approval, _InRun, frozen=True):
    """A call that waits, with who asked."""


class WaitingQuestion(Question, _InRun, frozen=True):
    """A question that waits, with whom it is for."""


def _about(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in _InRun.model_fields} | {"text": clip(run.text, 500)}


@router.get("/approvals")
async def list_approvals(services: Served, workflow: str | None = None) -> list[WaitingApproval]:
    """All calls that wait, the oldest run's first."""
    waiting = await services.storage.call_slow(services.runs.history.waiting, workflow)
    return [WaitingApproval.model_validate(dict(each) | _about(run)) for run in waiting for each in run.approvals]


@router.get("/questions")
async def list_questions(services: Served, workflow: str | None = None) -> list[WaitingQuestion]:
    """All questions that wait, the oldest run's first."""
    waiting = await services.storage.call_slow(services.runs.history.waiting, workflow)
    return [WaitingQuestion.model_validate(dict(each) | _about(run)) for run in waiting for each in run.questions]


@router.post("/runs/{id}/decisions")
async def decide(id: str, decision: Decision, services: Served, caller: Calling, wait: Wait = False) -> Run:
    """Decides one waiting call. A waiting run goes on once nothing is left open."""
    await caller.require_to_decide(services, id, decision.approval_id)
    by = caller.name if caller.key else decision.by or caller.name
    await services.dispatcher.decide(id, [decision.model_copy(update={"by": by})])
    return await run_object(services, id, wait)


@router.post("/runs/{id}/answers")
async def answer(id: str, body: Answer, services: Served, caller: Calling, wait: Wait = False) -> Run:
    """Answers one waiting question."""
    given = Decision(approval_id=body.question_id, decision="answer", text=body.text, by=caller.name)
    await services.dispatcher.decide(id, [given])
    return await run_object(services, id, wait)
