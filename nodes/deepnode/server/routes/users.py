"""A workflow's users, and forgetting one of them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from deepnode.conversations.erasing import erase, speakers_of
from deepnode.http_common.services import Served

router = APIRouter(tags=["conversations"])


class User(BaseModel):
    user: str
    chats: list[str | None] = Field(description="Their conversations, the latest first.")


class Forgotten(BaseModel):
    """How much was erased."""

    conversations: int
    runs: int = Field(description="Each with its attachments, events and results.")
    files: int = Field(description="Those that agents kept, memory files included.")
    folders: list[str] = Field(description="The user's own folders on this server's disk.")


@router.get("/workflows/{id}/users")
async def list_users(id: str, services: Served) -> list[User]:
    """Those with a run or a remembered conversation, the latest first."""
    chats: dict[str, list[str | None]] = {}
    for speaker in await services.storage.call_slow(speakers_of, services.runs, id):
        chats.setdefault(speaker.user, []).append(speaker.chat)
    return [User(user=user, chats=own) for user, own in chats.items()]


@router.delete("/workflows/{id}/user")
async def forget_user(id: str, user: Annotated[str, Query(min_length=1)], services: Served) -> Forgotten:
    """Stops a user's runs, and erases all that this workflow has stored about them."""
    from deepnode.server.kept_files import delete_own_folders

    erased = await erase(services.conversations, id, user)
    folders = await services.storage.call_slow(delete_own_folders, services.storage, id, user)
    return Forgotten(**vars(erased), folders=folders)
