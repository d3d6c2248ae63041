"""Sending a message, and following, deciding and stopping its run."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from deepnode.conversations.feedback import give_feedback
from deepnode.conversations.live import answering_nodes, for_a_guest
from deepnode.conversations.views import RunWithView, run_object, with_view
from deepnode.expressions.cron import checked_zone
from deepnode.http_common.access import Caller, Calling
from deepnode.http_common.services import Served, Services
from deepnode.plumbing.content import Files
from deepnode.plumbing.text import unique_name, well_formed
from deepnode.runs.events.model_requests import stored_request
from deepnode.runs.history.objects import ModelRequest, RunSummary
from deepnode.runs.intake import NewRun
from deepnode.spec import limits
from deepnode.spec.errors import ForbiddenError, InputError
from deepnode.spec.events import Event, Status
from deepnode.spec.feedback import NewFeedback, Rating
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import PAYLOAD_KEYS, Message
from deepnode.workflow.drafts import Draft

router = APIRouter(tags=["runs"])

Wait = Annotated[bool, Query(description="Answers only when the run has ended or waits for a decision.")]
Identifier = Annotated[str, Field(max_length=200)] | int | None


class NewMessage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = ""
    user: Identifier = None
    chat: Identifier = None
    files: list[str] = Field(default=[], description="The ids of uploads to attach.")
    payload: dict[str, Any] = Field(default={}, description="Its keys appear in `trigger.payload`.")
    claims: dict[str, Any] = Field(
        default={},
        description="What you have verified about the user, such as `sub`. They appear in `user.claims`. A guest key "
        "needs a signed token instead.",
    )
    timezone: Annotated[str, Field(max_length=100), AfterValidator(checked_zone)] = Field(
        default="", description="The user's own time zone, such as `Asia/Tokyo`. It is kept for their later messages."
    )
    as_guest: bool = Field(default=False, description="Runs it under the rules for guests, to try them out.")
    draft: bool = Field(
        default=False,
        description="Runs the draft. It needs the server's token, and a `user` that is left out or begins with "
        "`made-up/`.",
    )
    deliver: bool = Field(default=False, description="Also sends the reply to the conversation's channel.")
    replaces: str | None = Field(
        default=None,
        description="The conversation's last run, to be answered again. Its attachments and payload are sent along. "
        "The agent forgets its answer, but not the tools that it called.",
    )

    @field_validator("payload")
    @classmethod
    def _leaves_our_keys_alone(cls, payload: dict[str, Any]) -> dict[str, Any]:
        if taken := [key for key in PAYLOAD_KEYS if key in payload]:
            raise ValueError(f"trigger.payload always has the message's own '{taken[0]}'. Rename this key")
        return payload


async def run_reply(services: Services, caller: Caller, run_id: str, *, wait: bool, follows: bool = False) -> Response:
    """The run object, as this caller may see it. With `follows`, a message that joined a run stands for that run."""
    run = await (services.runs.settled(run_id) if wait else services.runs.get(run_id))
    if follows and run.joined_to:
        return await run_reply(services, caller, run.joined_to, wait=wait)
    return Response(run_object(run, caller.audience, caller.language).model_dump_json(), media_type="application/json")


@router.post(
    "/workflows/{id}/runs",
    status_code=202,
    response_model=RunWithView,
    responses={200: {"model": RunWithView, "description": "With `wait`."}},
)
async def start_run(
    id: str,
    body: NewMessage,
    services: Served,
    caller: Calling,
    wait: Wait = False,
    idempotency_key: Annotated[str | None, Header(max_length=200, description="A repeat gets the first run.")] = None,
) -> Response:
    """Sends a message. It is saved before it is acknowledged. One that answers or steers a run returns that run."""
    if body.claims and caller.audience == "guest":
        raise ForbiddenError("A guest key cannot vouch for a user. Send a signed token in place of 'claims'.")
    if body.claims and caller.identity:
        raise InputError("The signed token has the claims. Leave out 'claims'.")
    if body.draft and caller.key:
        raise ForbiddenError("Only the owner can run a draft. Leave out 'draft'.")
    sender = f"{caller.user_named('')}:" if caller.identity else caller.user_prefix
    key = sender + idempotency_key if idempotency_key else None
    if body.replaces:
        await caller.require_run(services, body.replaces)
    earlier = (await services.call(services.runs.records.load, body.replaces)).message if body.replaces else Message("")
    attachments = await uploaded_files(services, body.files, Files(earlier.files), caller.user_prefix)
    speaker, payload = Speaker.named(body.user, body.chat), {**earlier.payload, **body.payload}
    speaker = replace(speaker, user=caller.user_named(speaker.user))
    message = Message(
        body.text,
        speaker,
        attachments,
        payload=payload,
        is_guest=body.as_guest,
        deliver=body.deliver,
        claims=caller.claims or body.claims,
        timezone=body.timezone,
    )
    if (run_id := await services.conversations.repeated(id, key, message)) is None:
        storage, read = services.storage, services.drafts.get if body.draft else services.workflows.get
        stored, version = await services.call(lambda: (read(id), storage.credentials.version()))
        new = NewRun(
            await services.runs.builds.validate(stored.document),
            storage.home,
            message,
            key,
            body.replaces,
            credentials_version=version,
            asks_for_draft=body.draft,
            is_draft=isinstance(stored, Draft) and stored.differs,
        )
        run_id = await services.conversations.send_once(new)
    reply = await run_reply(services, caller, run_id, wait=wait, follows=True)
    reply.status_code = 200 if wait else 202
    return reply


async def uploaded_files(services: Services, upload_ids: list[str], files: Files, holder: str) -> Files:
    limits.check_attachment_sizes((upload_id, 0) for upload_id in upload_ids)
    for upload_id in upload_ids:
        name, content = await services.call(services.uploads.get, well_formed(upload_id), holder)
        files[unique_name(name, files)] = content
    return files


@router.get("/runs")
async def list_runs(
    services: Served,
    workflow: str | None = None,
    before: Annotated[str | None, Query(description="The id of the last run of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    status: Status | None = None,
    rating: Rating | None = None,
    search: Annotated[
        str, Query(max_length=200, description="Words in the message, the answer or the user's id.")
    ] = "",
) -> list[RunSummary]:
    """The run history, the newest first."""
    return await services.call(services.runs.history.recent, limit, workflow, before, status, search, rating)


@router.get("/runs/{id}", response_model=RunWithView)
async def get_run(id: str, services: Served, caller: Calling, wait: Wait = False) -> Response:
    """The run object."""
    return await run_reply(services, caller, id, wait=wait)


async def _known_run(id: str, services: Served) -> str:
    """A dependency, so that an unknown id is refused before the stream begins."""
    await services.runs.record(id)
    return id


@router.get("/runs/{id}/events", response_class=EventSourceResponse)
async def follow_run(
    run_id: Annotated[str, Depends(_known_run)],
    services: Served,
    caller: Calling,
    last_event_id: Annotated[str, Header(pattern=r"^[0-9]{0,9}$", description="Resumes after this event.")] = "",
) -> AsyncIterator[Event]:
    """The run's events from its start, as server-sent events. Ends when the run ends or waits."""
    answering = await answering_nodes(services.runs, run_id) if caller.audience == "guest" else None
    async for number, stored in services.runs.events.follow(
        run_id, int(last_event_id or 0), is_for_owner=caller.audience == "owner"
    ):
        if shown := stored if answering is None else for_a_guest(stored, answering):
            yield ServerSentEvent(raw_data=shown, event=json.loads(shown)["type"], id=str(number))  # type: ignore[misc]


@router.get("/runs/{id}/earlier")
async def read_earlier_turns(id: str, services: Served) -> list[RunWithView]:
    """Of the 100 turns before a run, those with sources that its answer may cite. The oldest is first."""
    return await services.call(lambda: list(map(with_view, services.runs.history.earlier_with_sources(id))))


@router.get("/runs/{id}/requests/{call_id}")
async def get_model_request(id: str, call_id: str, services: Served) -> ModelRequest:
    """What the model saw in one call, by the `call_id` of its `model_started` event."""
    return await services.call(stored_request, services.storage.database, id, call_id)


@router.post("/runs/{id}/feedback", status_code=204)
async def rate_run(id: str, body: NewFeedback, services: Served) -> None:
    """Rates a run that has ended, in place of any earlier rating. A bad one goes to the Inbox."""
    await give_feedback(services.runs, id, body)


@router.post("/runs/{id}/stop", response_model=RunWithView)
async def stop_run(id: str, services: Served, caller: Calling) -> Response:
    """Stops a run that is queued, running or waiting."""
    await services.conversations.stop(id, caller.audience)
    return await run_reply(services, caller, id, wait=False)
