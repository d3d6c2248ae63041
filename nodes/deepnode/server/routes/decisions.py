"""What waits for a person, and that person's decisions and answers."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from deepnode.conversations.views import CallToDecide, RunWithView, view_of, with_view
from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served
from deepnode.http_common.version_streams import version_stream
from deepnode.plumbing.text import clip
from deepnode.runs import topics
from deepnode.runs.history.objects import Run
from deepnode.server.routes.runs import Wait, run_reply
from deepnode.spec.config import Name
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.pauses import Decision, Question

router = APIRouter(tags=["runs"])

Limit = Annotated[int, Query(ge=0, le=200, description="The most runs that the page covers.")]
After = Annotated[str | None, Query(description="The id of the last run of the page before.")]

_PAGE = 100
# Every run's change could concern the Inbox, so a busy server counts it no more often.
_INBOX_SECONDS = 0.5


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


class Inbox(BaseModel):
    count: int = Field(description="Of all runs in it.")
    runs: list[RunWithView] = Field(description="One page of them, the oldest first.")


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


@router.get("/inbox")
async def read_inbox(services: Served, limit: Limit = _PAGE, after: After = None) -> Inbox:
    """Counts and lists the runs that wait for the owner's decision, answer or review."""
    waiting = services.runs.waiting

    def read() -> Inbox:
        return Inbox(count=waiting.inbox_state().count, runs=list(map(with_view, waiting.inbox(limit, after))))

    return await services.storage.call_slow(read)


@router.get("/inbox/changes", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
async def follow_inbox(services: Served) -> Response:
    """A server-sent event at once, and another whenever the Inbox has changed."""
    state = services.runs.waiting.inbox_state
    return version_stream(services, topics.ANY_STATE, lambda: state().version, seconds_apart=_INBOX_SECONDS)


@router.delete("/runs/{id}/review", status_code=204)
async def dismiss_review(id: str, services: Served) -> None:
    """Takes a run out of the Inbox."""
    await services.runs.record(id)
    await services.call(services.runs.lifecycle.review, id)


@router.post("/runs/{id}/decisions", response_model=RunWithView)
async def decide(id: str, decision: Decision, services: Served, caller: Calling, wait: Wait = False) -> Response:
    """Decides one waiting call. A waiting run goes on once nothing is left open."""
    by = caller.name if caller.key else decision.by or caller.name
    await services.conversations.decide(id, [decision.model_copy(update={"by": by})], caller.audience)
    return await run_reply(services, caller, id, wait=wait)


@router.post("/runs/{id}/answers", response_model=RunWithView)
async def answer(id: str, body: Answer, services: Served, caller: Calling, wait: Wait = False) -> Response:
    """Answers one waiting question."""
    given = Decision(approval_id=body.question_id, decision="answer", text=body.text, by=caller.name)
    await services.conversations.decide(id, [given], caller.audience)
    return await run_reply(services, caller, id, wait=wait)
