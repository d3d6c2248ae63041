"""Sending a message, and following, deciding and stopping its run."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, ConfigDict, Field, field_validator

from deepnode.gateway.access import Calling
from deepnode.gateway.services import Served, Services
from deepnode.plumbing.content import Files
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import unique_name, well_formed
from deepnode.runs.events.model_requests import stored_request
from deepnode.runs.history.objects import ModelRequest, Run, RunSummary
from deepnode.spec import limits
from deepnode.spec.errors import ConflictError, DeepNodeError
from deepnode.spec.events import Event, Status
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import PAYLOAD_KEYS, Message

router = APIRouter(tags=["runs"])

Wait = Annotated[bool, Query(description="Answers only when the run has ended or waits for a decision.")]
Identifier = Annotated[str, Field(max_length=200)] | int | None


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = ""
    user: Identifier = None
    chat: Identifier = None
    files: list[str] = Field(default=[], description="The ids of uploads to attach.")
    payload: dict[str, Any] = Field(default={}, description="Its keys appear in `trigger.payload`.")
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


async def run_object(services: Services, run_id: str, wait: bool) -> Run:
    while True:
        if wait:
            await services.runs.events.until_idle(run_id)
        run = await services.runs.get(run_id)
        if not wait or run.status not in ("queued", "running"):
            return run
        if services.runs.events.is_closing:
            raise DeepNodeError(f"The server is shutting down. The run {run_id} is saved, and goes on when it is back.")


@router.post("/workflows/{id}/runs", status_code=202, responses={200: {"model": Run, "description": "With `wait`."}})
async def start_run(
    id: str,
    body: NewRun,
    response: Response,
    services: Served,
    caller: Calling,
    wait: Wait = False,
    idempotency_key: Annotated[str | None, Header(max_length=200, description="A repeat gets the first run.")] = None,
) -> Run:
    """Sends a message. It is saved before it is acknowledged. One that answers or steers a run returns that run."""
    idempotency_key = idempotency_key and caller.user_prefix + idempotency_key
    if body.replaces:
        await caller.require_run(services, body.replaces)
    run_id = await services.call(services.runs.records.with_key, id, idempotency_key) if idempotency_key else None
    earlier = (await services.call(services.runs.records.load, body.replaces)).message if body.replaces else Message("")
    attachments = await _attachments(services, body.files, Files(earlier.files), caller.user_prefix)
    speaker, payload = Speaker.named(body.user, body.chat), {**earlier.payload, **body.payload}
    speaker = replace(speaker, user=caller.user_prefix + speaker.user)
    message = Message(body.text, speaker, attachments, payload=payload, deliver=body.deliver)
    if run_id is None:
        stored = await services.call(services.workflows.get, id)
        workflow = await services.runs.builds.validate(stored.document)
        run_id = await services.dispatcher.submit(
            workflow, services.storage.home, message, idempotency_key or None, body.replaces
        )
    if idempotency_key:
        _require_same_message(await services.runs.get(run_id), message)
    response.status_code = 200 if wait else 202
    run = await run_object(services, run_id, wait)
    return await run_object(services, run.joined_to, wait) if run.joined_to else run


def _require_same_message(run: Run, message: Message) -> None:
    sizes = Files(message.files).sizes
    sent = (redact(well_formed(message.text)), message.speaker.user, message.speaker.chat, sizes)
    is_same_payload = run.payload == well_formed(dict(message.payload))
    if (
        run.text,
        run.user,
        run.chat,
        {file.path: file.size for file in run.attachments},
    ) != sent or not is_same_payload:
        raise ConflictError("This Idempotency-Key was used for another message. Give each message its own.")


async def _attachments(services: Services, upload_ids: list[str], files: Files, holder: str) -> Files:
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
    search: Annotated[
        str, Query(max_length=200, description="Words in the message, the answer or the user's id.")
    ] = "",
) -> list[RunSummary]:
    """The run history, the newest first."""
    return await services.call(services.runs.history.recent, limit, workflow, before, status, search)


@router.get("/runs/{id}")
async def get_run(id: str, services: Served, wait: Wait = False) -> Run:
    """The run object."""
    await services.call(services.runs.records.row, id)
    return await run_object(services, id, wait)


async def _known_run(id: str, services: Served) -> str:
    """A dependency, so that an unknown id is refused before the stream begins."""
    await services.call(services.runs.records.row, id)
    return id


@router.get("/runs/{id}/events", response_class=EventSourceResponse)
async def follow_run(
    run_id: Annotated[str, Depends(_known_run)],
    services: Served,
    last_event_id: Annotated[str, Header(pattern=r"^[0-9]{0,9}$", description="Resumes after this event.")] = "",
) -> AsyncIterator[Event]:
    """The run's events from its start, as server-sent events. Ends when the run ends or waits."""
    async for number, event in services.runs.events.follow(run_id, int(last_event_id or 0)):
        yield ServerSentEvent(raw_data=event, event=json.loads(event)["type"], id=str(number))  # type: ignore[misc]


@router.get("/runs/{id}/requests/{call_id}")
async def get_model_request(id: str, call_id: str, services: Served) -> ModelRequest:
    """What the model saw in one call, by the `call_id` of its `model_started` event."""
    return await services.call(stored_request, services.storage.database, id, call_id)


@router.post("/runs/{id}/stop")
async def stop_run(id: str, services: Served) -> Run:
    """Stops a run that is queued, running or waiting."""
    await services.dispatcher.stop(id)
    return await services.runs.get(id)
