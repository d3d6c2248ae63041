"""What waits for a person, and that person's decisions and answers."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from deepnode.conversations.views import CallToDecide, RunWithView, view_of, with_view
from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import Run
from deepnode.server.routes.runs import Wait, run_reply
from deepnode.spec.config import Name
from deepnode.spec.errors import ForbiddenError
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.pauses import OWNERS_CHOICES, Decision, Question

router = APIRouter(tags=["runs"])

Limit = Annotated[int, Query(ge=0, le=200, description="The most runs that the page covers.")]
After = Annotated[str | None, Query(description="The id of the last run of the page before.")]

_PAGE = 100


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


class WaitingApproval(CallToDecide, _InRun, frozen=True):
    """A call that waits, with who asked."""


class WaitingQuestion(Question, _InRun, frozen=True):
    """A question that waits, with whom it is for."""


def _about(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in _InRun.model_fields} | {"text": clip(run.text, 500)}


@router.get("/approvals")
async def list_approvals(
    services: Served, workflow: str | None = None, limit: Limit = _PAGE, after: After = None
) -> list[WaitingApproval]:
    """A page of the calls that wait, the oldest run's first."""
    waiting = await services.storage.call_slow(services.runs.waiting.with_approvals, limit, workflow, after)
    return [
        WaitingApproval.model_validate(dict(each) | _about(run))
        for run in waiting
        for each in view_of(run, "owner").approvals
    ]


@router.get("/questions")
async def list_questions(
    services: Served, workflow: str | None = None, limit: Limit = _PAGE, after: After = None
) -> list[WaitingQuestion]:
    """A page of the questions that wait, the oldest run's first."""
    waiting = await services.storage.call_slow(services.runs.waiting.with_questions, limit, workflow, after)
    return [WaitingQuestion.model_validate(dict(each) | _about(run)) for run in waiting for each in run.questions]


@router.get("/reviews")
async def list_reviews(
    services: Served, workflow: str | None = None, limit: Limit = _PAGE, after: After = None
) -> list[RunWithView]:
    """A page of the runs that failed unwatched, ended half done or in doubt, or were withdrawn, the oldest first."""
    found = await services.storage.call_slow(services.runs.waiting.to_review, limit, workflow, after)
    return list(map(with_view, found))


def _require_staffs_decision(decision: Decision, run: Run) -> None:
    """Changed arguments could reach whatever the tool can, and an answer would count as the user's own words."""
    if decision.decision not in ("approve", "reject") or decision.remember in OWNERS_CHOICES:
        raise ForbiddenError("A staff key can approve or reject a call as it is. Anything else is for the owner.")
    if any(call.id == decision.approval_id and call.approver == "user" for call in run.approvals):
        raise ForbiddenError("This call waits for its own user to confirm it. A staff key cannot do that for them.")


@router.post("/runs/{id}/decisions", response_model=RunWithView)
async def decide(id: str, decision: Decision, services: Served, caller: Calling, wait: Wait = False) -> Response:
    """Decides one waiting call. A waiting run goes on once nothing is left open."""
    if caller.staff_of:
        _require_staffs_decision(decision, await services.runs.get(id))
    by = caller.name if caller.key else decision.by or caller.name
    await services.conversations.decide(id, [decision.model_copy(update={"by": by})], caller.audience)
    return await run_reply(services, caller, id, wait=wait)


@router.post("/runs/{id}/answers", response_model=RunWithView)
async def answer(id: str, body: Answer, services: Served, caller: Calling, wait: Wait = False) -> Response:
    """Answers one waiting question."""
    given = Decision(approval_id=body.question_id, decision="answer", text=body.text, by=caller.name)
    await services.conversations.decide(id, [given], caller.audience)
    return await run_reply(services, caller, id, wait=wait)
