"""A person takes a conversation over, and gives it back."""

from typing import Annotated

from fastapi import APIRouter, Header
from pydantic import BaseModel, ConfigDict, Field

from deepnode.conversations.handovers import reply_as_person
from deepnode.conversations.views import RunWithView, View, view_of, with_view
from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served
from deepnode.plumbing.content import Files
from deepnode.runs.handovers import PersonsReply
from deepnode.server.routes.runs import Identifier, uploaded_files
from deepnode.spec.identity import DEFAULT_USER, Speaker

router = APIRouter(tags=["conversations"])

_PAGE = 100


class NewReply(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user: Annotated[str, Field(max_length=1000)] | int | None = Field(default=None, description="As in the run object.")
    chat: Identifier = None
    text: str = Field(default="", description="In Markdown.")
    files: list[str] = Field(default=[], description="The ids of uploads to send along.")


@router.post("/workflows/{id}/conversation/replies", status_code=201)
async def reply_in_conversation(
    id: str,
    body: NewReply,
    services: Served,
    caller: Calling,
    idempotency_key: Annotated[str | None, Header(max_length=200, description="A repeat is not sent again.")] = None,
) -> RunWithView:
    """Sends the user a reply from a person. The agent then stays silent until the conversation is given back."""
    files = await uploaded_files(services, body.files, Files(), caller.user_prefix)
    key = caller.user_prefix + idempotency_key if idempotency_key else None
    reply = PersonsReply(caller.name, body.text, files, key)
    reply_id = await reply_as_person(services.runs, id, Speaker.named(body.user, body.chat), reply)
    return with_view(await services.runs.get(reply_id))


@router.get("/workflows/{id}/conversation/handover")
async def read_handover(
    id: str, services: Served, user: str = DEFAULT_USER, chat: str | None = None
) -> RunWithView | None:
    """The hand-over that stands, or null while the agent has the conversation."""
    runs = services.runs

    def read() -> RunWithView | None:
        standing = runs.records.standing_handover(Speaker.named(user, chat).conversation_id(id))
        return with_view(runs.history.of(standing)) if standing else None

    return await services.call(read)


@router.delete("/workflows/{id}/conversation/handover", status_code=204)
async def give_conversation_back(
    id: str, services: Served, caller: Calling, user: str = DEFAULT_USER, chat: str | None = None
) -> None:
    """Gives a conversation back to the agent, which is told what was said. Doing it again changes nothing."""
    await services.runs.give_back(Speaker.named(user, chat).conversation_id(id), caller.name)


@router.get("/runs/{id}/replies")
async def list_replies(id: str, services: Served, caller: Calling) -> list[View]:
    """The next 100 replies from people, and notices of hand-overs, that have followed a run in its conversation."""
    runs = services.runs

    def read() -> list[View]:
        later = runs.records.replies_after(runs.records.get(id), _PAGE)
        return [view_of(runs.history.of(each), caller.audience, caller.language) for each in later]

    return await services.call(read)
