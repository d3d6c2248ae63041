"""A workflow's users, and forgetting one of them."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from deepnode.conversations.erasing import erase
from deepnode.http_common.services import Served
from deepnode.runs.history.user_list import UserList

router = APIRouter(tags=["conversations"])

_CHATS = 100


class User(BaseModel):
    user: str
    chats: list[str | None] = Field(description=f"Their last {_CHATS} conversations, the latest first.")


class Forgotten(BaseModel):
    """How much was erased."""

    conversations: int
    runs: int = Field(description="Each with its attachments, events and results.")
    files: int = Field(description="Those that agents kept, memory files included.")
    cases: int = Field(description="The test cases that were made from their conversations.")
    folders: list[str] = Field(description="The user's own folders on this server's disk.")


@router.get("/workflows/{id}/users")
async def list_users(
    id: str,
    services: Served,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    search: Annotated[str, Query(max_length=200, description="Parts of the user's id.")] = "",
) -> list[User]:
    """A page of those with a run or a remembered conversation, the latest first."""
    known = UserList(services.storage, id)

    def read() -> list[User]:
        page = islice(known.users(search), offset, offset + limit)
        return [User(user=user, chats=[each.chat for each in known.speakers(user, _CHATS)]) for user in page]

    return await services.storage.call_slow(read)


@router.delete("/workflows/{id}/user")
async def forget_user(id: str, user: Annotated[str, Query(min_length=1)], services: Served) -> Forgotten:
    """Stops a user's runs, and erases all that this workflow has stored about them."""
    from deepnode.server.kept_files import delete_own_folders

    erased = await erase(services.conversations, id, user)
    folders = await services.storage.call_slow(delete_own_folders, services.storage, id, user)
    return Forgotten(**vars(erased), folders=folders)
