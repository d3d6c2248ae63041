"""Access keys, each of which lets a program use one workflow, or a person look after it."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from deepnode.http_common.services import Served
from deepnode.spec.config import Name
from deepnode.spec.errors import NotFoundError
from deepnode.storage.access_keys import Role

router = APIRouter(tags=["keys"])

_NO_SUCH_KEY = "There is no such key. It may have been revoked already."
_PERSONAL = "Whether one person has it. Only then does a message that names no user have memory files."


class NewAccessKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name = Field(max_length=100, description="Says who has it. Staff reply and decide under it.")
    workflow_id: str
    role: Role = Field(
        default="member",
        description="Whether its users are members or guests. A `staff` key sends no messages, and opens the Inbox.",
    )
    is_personal: bool = Field(default=False, description=_PERSONAL)


class AccessKeyChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    is_personal: bool = Field(description=_PERSONAL)


class ListedAccessKey(BaseModel):
    id: str
    name: str
    workflow_id: str
    created_at: float
    role: Role
    is_personal: bool


class MadeAccessKey(ListedAccessKey):
    key: str = Field(description="It is shown only this once.")


@router.post("/keys", status_code=201)
async def make_access_key(body: NewAccessKey, services: Served) -> MadeAccessKey:
    """Makes an access key for one workflow. Only its hash is stored."""
    await services.call(services.workflows.get, body.workflow_id)
    key, secret = await services.call(services.keys.add, body.name, body.workflow_id, body.role, body.is_personal)
    return MadeAccessKey(**vars(key), key=secret)


@router.get("/keys")
async def list_access_keys(services: Served, workflow: str | None = None) -> list[ListedAccessKey]:
    """The access keys, the oldest first."""
    keys = await services.call(services.keys.listed)
    return [ListedAccessKey(**vars(key)) for key in keys if workflow in (None, key.workflow_id)]


@router.patch("/keys/{id}")
async def change_access_key(id: str, body: AccessKeyChange, services: Served) -> ListedAccessKey:
    """Marks an access key as one person's, or as shared."""
    await services.call(services.keys.mark, id, body.is_personal)
    if (key := await services.call(services.keys.by_id, id)) is None:
        raise NotFoundError(_NO_SUCH_KEY)
    return ListedAccessKey(**vars(key))


@router.delete("/keys/{id}", status_code=204)
async def revoke_access_key(id: str, services: Served) -> None:
    """Revokes an access key, stops its runs and cancels its reminders."""
    if (key := await services.call(services.keys.by_id, id)) is None:
        raise NotFoundError(_NO_SUCH_KEY)
    await services.call(lambda: services.keys.remove(id=id))
    await services.call(services.timetable.cancel_reminders_of, key.user_prefix)
    unfinished = await services.call(services.runs.records.unfinished_of, key.workflow_id, key.user_prefix)
    await services.runs.stop(unfinished, "asked")
