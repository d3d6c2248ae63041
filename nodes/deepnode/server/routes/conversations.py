"""A workflow's conversations. One is named by its user and chat."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from deepnode.conversations.commands import STARTING_AGAIN, command_in, obey, recalls
from deepnode.conversations.views import RunWithView, with_view
from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served
from deepnode.runs.history.conversation_list import ConversationList, ListedConversation
from deepnode.runs.history.objects import RunMessage
from deepnode.server.routes.runs import Identifier
from deepnode.spec.identity import DEFAULT_USER, Speaker
from deepnode.spec.triggers import Message

router = APIRouter(tags=["conversations"])


class Thread(BaseModel):
    thread_id: str
    messages: list[RunMessage] = Field(description="Once summarised, the summary and what follows it.")


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(description="What the user wrote, such as `/new`.")
    user: Identifier = None
    chat: Identifier = None


class Obeyed(BaseModel):
    said: str | None = Field(description="What to tell the user. Null if the text is no such command.")


@router.get("/workflows/{id}/conversations")
async def list_conversations(
    id: str,
    services: Served,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    search: Annotated[str, Query(max_length=200, description="Words in one of its messages or answers.")] = "",
    user: Annotated[str | None, Query(description="Only this user's.")] = None,
    chat: Annotated[str | None, Query(description="Only this chat's. Empty means those without a chat.")] = None,
) -> list[ListedConversation]:
    """The most recent first."""
    listed = ConversationList(services.storage.database, id, user, chat)
    return await services.call(listed.page, limit, offset, search)


@router.get("/workflows/{id}/conversation")
async def read_conversation(
    id: str,
    services: Served,
    user: str = DEFAULT_USER,
    chat: str | None = None,
    before: Annotated[str | None, Query(description="Only turns before this run.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> list[RunWithView]:
    """A conversation's latest runs, the oldest first."""
    conversation_id = Speaker.named(user, chat).conversation_id(id)
    return await services.call(
        lambda: list(map(with_view, services.runs.history.turns(conversation_id, limit, before)))
    )


@router.get("/workflows/{id}/conversation/memory")
async def read_memory(id: str, services: Served, user: str = DEFAULT_USER, chat: str | None = None) -> list[Thread]:
    """What each agent with memory remembers of a conversation."""
    conversations = services.storage.conversations

    def read() -> list[Thread]:
        return [
            Thread(thread_id=thread_id, messages=list(map(RunMessage.of, conversations.load(thread_id).messages)))
            for thread_id in conversations.thread_ids(Speaker.named(user, chat).conversation_id(id))
        ]

    return await services.call(read)


@router.post("/workflows/{id}/conversation/commands")
async def obey_command(id: str, body: Command, services: Served, caller: Calling) -> Obeyed:
    """Does what `/new` or `/forget` does in a chat. Any other text does nothing."""
    if (command := command_in(Message(body.text))) not in STARTING_AGAIN:
        return Obeyed(said=None)
    named = Speaker.named(body.user, body.chat)
    conversation_id = Speaker(caller.user_named(named.user), named.chat).conversation_id(id)
    has_recall = recalls((await services.call(services.workflows.get, id)).document)
    said = await obey(
        command, services.conversations, conversation_id, caller.audience, caller.language, recalls=has_recall
    )
    return Obeyed(said=said)


@router.delete("/workflows/{id}/conversation", status_code=204)
async def clear_conversation(id: str, services: Served, user: str = DEFAULT_USER, chat: str | None = None) -> None:
    """Stops a conversation's runs, and has the agents forget it. Its runs stay in the run history."""
    await services.conversations.clear(Speaker.named(user, chat).conversation_id(id), "owner")
