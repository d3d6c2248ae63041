"""What needs a person, for the owner and for a workflow's staff."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from deepnode.conversations.views import RunWithView, with_view
from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served, Services
from deepnode.http_common.version_streams import version_stream
from deepnode.plumbing.text import well_formed
from deepnode.runs import topics
from deepnode.runs.history.customers import Customer
from deepnode.runs.history.inbox import Entry, Inbox
from deepnode.runs.history.outline import outline_of, version_of
from deepnode.spec.errors import NotFoundError
from deepnode.spec.identity import DEFAULT_USER, Speaker

router = APIRouter(tags=["inbox"])

_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
# Every run's change could concern the Inbox, so a busy server counts it no more often.
_INBOX_SECONDS = 0.5
_WATCHED_TURNS = 100


class SignedIn(BaseModel):
    role: Literal["owner", "staff"]
    name: str = Field(description="What their replies and decisions are signed with.")
    workflow_id: str | None = Field(description="For staff, the one that they look after.")
    workflow_name: str | None


class InboxEntry(Entry):
    """A conversation in the Inbox."""

    workflow_name: str


class InboxPage(BaseModel):
    count: int = Field(description="Of all conversations in it.")
    conversations: list[InboxEntry] = Field(description="One page of them. Those that have waited longest come first.")


class ConversationNeeds(BaseModel):
    workflow_name: str
    customer: Customer
    count: int = Field(description="Of its runs that are in the Inbox.")
    runs: list[RunWithView] = Field(description="Up to 20 of them that wait and 20 that have ended, the oldest first.")


def _name_of(services: Services, workflow_id: str) -> str:
    """Blocking. A deleted workflow, or one that was run from a file, goes by its id."""
    with suppress(NotFoundError):
        return str(well_formed(services.workflows.get(workflow_id).document.get("name") or workflow_id))
    return workflow_id


@router.get("/me")
async def read_signed_in(services: Served, caller: Calling) -> SignedIn:
    """Whose token or staff key this is."""
    name = caller.staff_of and await services.call(_name_of, services, caller.staff_of)
    role: Literal["owner", "staff"] = "staff" if caller.staff_of else "owner"
    return SignedIn(role=role, name=caller.name, workflow_id=caller.staff_of, workflow_name=name)


@router.get("/inbox")
async def read_inbox(
    services: Served,
    caller: Calling,
    limit: Annotated[int, Query(ge=0, le=200, description="With 0, it only counts.")] = 100,
    after: Annotated[str | None, Query(description="The last `run_id` of the page before.")] = None,
) -> InboxPage:
    """Counts and lists the conversations that need a person."""
    if after:
        await caller.require_run(services, after)

    def read() -> InboxPage:
        inbox = Inbox(services.runs, caller.staff_of)
        entries = inbox.page(limit, after)
        names = {each: _name_of(services, each) for each in {entry.workflow_id for entry in entries}}
        named = [InboxEntry(**dict(entry), workflow_name=names[entry.workflow_id]) for entry in entries]
        return InboxPage(count=inbox.count(), conversations=named)

    return await services.storage.call_slow(read)


@router.get("/inbox/changes", response_class=Response, responses=_STREAM)
async def follow_inbox(services: Served, caller: Calling) -> Response:
    """A server-sent event at once, and another whenever the Inbox has changed."""
    version = Inbox(services.runs, caller.staff_of).version
    return version_stream(services, topics.ANY_STATE, version, seconds_apart=_INBOX_SECONDS)


@router.get("/workflows/{id}/conversation/needs")
async def read_needs(
    id: str, services: Served, caller: Calling, user: str = DEFAULT_USER, chat: str | None = None
) -> ConversationNeeds:
    """Who a conversation is with, and its runs that are in the Inbox."""

    def read() -> ConversationNeeds:
        needs = Inbox(services.runs, caller.staff_of).needs_of(well_formed(id), Speaker.named(user, chat))
        shown = list(map(with_view, needs.runs))
        return ConversationNeeds(
            workflow_name=_name_of(services, id), customer=needs.customer, count=needs.count, runs=shown
        )

    return await services.storage.call_slow(read)


@router.get("/workflows/{id}/conversation/changes", response_class=Response, responses=_STREAM)
async def follow_conversation(id: str, services: Served, user: str = DEFAULT_USER, chat: str | None = None) -> Response:
    """A server-sent event at once, and another whenever one of a conversation's latest runs has changed."""
    conversation_id = Speaker.named(user, chat).conversation_id(id)

    def version() -> str:
        return version_of(outline_of(services.storage.database, services.runs.tasks, conversation_id, _WATCHED_TURNS))

    return version_stream(services, topics.of_conversation(conversation_id), version)


@router.delete("/runs/{id}/review", status_code=204)
async def dismiss_review(id: str, services: Served) -> None:
    """Takes a run that has ended out of the Inbox, with its bad rating."""
    await services.runs.record(id)
    await services.call(services.runs.lifecycle.review, id)
