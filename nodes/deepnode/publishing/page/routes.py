"""The public chat page, and the routes that it uses. Each visitor reaches one conversation, which is their own."""

import hashlib
import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field
from sqlalchemy import select

from deepnode.gateway.access import NO_PAGE, Calling
from deepnode.gateway.guard import PAGE_POLICY
from deepnode.gateway.run_files import file_of_run
from deepnode.gateway.services import Served
from deepnode.gateway.transfers import as_download
from deepnode.plumbing.text import unique_name, well_formed
from deepnode.publishing.live import LiveAnswer, answering_nodes
from deepnode.publishing.page.turns import GuestTurn, guest_turns, linked_files
from deepnode.runs.history.objects import Run
from deepnode.spec import limits
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConflictError, DeepNodeError, NotFoundError, TooLargeError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision, Pause
from deepnode.spec.triggers import Message
from deepnode.storage.tables import runs
from deepnode.workflow.public import public_chat

router = APIRouter(prefix="/c/{workflow}", include_in_schema=False)

BUNDLE = Path(__file__).parents[2] / "server" / "canvas" / "page"
_SHOWN_TURNS = 100

Text = Annotated[str, Field(max_length=limits.VISITOR_CHARACTERS)]


class _File(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    content: Base64Bytes


class _Sent(BaseModel):
    """Files come with their message, so the daily limits bound what a stranger can store."""

    model_config = ConfigDict(extra="forbid")

    text: Text = ""
    files: list[_File] = Field([], max_length=limits.ATTACHMENTS)


class _Settling(BaseModel):
    id: str
    decision: Literal["approve", "reject", "answer"]
    text: Text = ""


class _Conversation(BaseModel):
    name: str
    description: str
    version: str
    turns: list[GuestTurn] | None
    """None if the version is the one that was seen."""


async def _document(workflow: str, services: Served) -> dict[str, Any]:
    document = (await services.call(services.workflows.get, workflow)).document
    if public_chat(document) is None:
        raise NotFoundError(NO_PAGE)
    return document


async def _own_run(workflow: str, id: str, services: Served, caller: Calling) -> Run:
    try:
        run = await services.runs.get(id)
    except NotFoundError:
        run = None
    if run is None or (run.workflow_id, run.user) != (workflow, caller.visitor):
        raise NotFoundError("This conversation has no such message.")
    return run


Document = Annotated[dict[str, Any], Depends(_document)]
OwnRun = Annotated[Run, Depends(_own_run)]


def _built(name: str, headers: dict[str, str]) -> Response:
    if not (BUNDLE / name).exists():
        raise DeepNodeError("The page is missing, because deepnode was installed without Node.")
    return FileResponse(BUNDLE / name, headers={**headers, "cross-origin-resource-policy": "cross-origin"})


@router.get("")
async def show_page(document: Document) -> Response:
    chat = public_chat(document)
    sites = " ".join(chat[1].allowed_origins) if chat else ""
    return _built("index.html", {"content-security-policy": f"{PAGE_POLICY}; frame-ancestors {sites or repr('none')}"})


@router.get("/embed.js")
async def embedding_script() -> Response:
    return _built("embed.js", {})


@router.get("/conversation")
async def read_own_conversation(document: Document, services: Served, caller: Calling, seen: str = "") -> _Conversation:
    conversation_id = Speaker(caller.visitor).conversation_id(document["id"])

    def read() -> tuple[str, list[GuestTurn] | None]:
        tasks = [row for row in services.runs.tasks.under_way(conversation_id) if row.status == "waiting"]
        own = select(
            runs.c.id, runs.c.status, runs.c.updated_at, runs.c.output, runs.c.joined_to, runs.c.answers
        ).filter_by(conversation_id=conversation_id, is_cleared=False)
        rows = [
            *reversed(services.storage.database.rows(own.order_by(runs.c.position.desc()).limit(_SHOWN_TURNS))),
            *tasks,
        ]
        version = hashlib.sha256(
            ascii([(row.id, row.status, row.updated_at, row.output) for row in rows]).encode()
        ).hexdigest()[:16]
        return version, None if version == seen else list(guest_turns(services.runs, rows))

    version, turns = await services.call(read)
    about = {key: well_formed(document.get(key) or "") for key in ("name", "description")}
    return _Conversation(**about, version=version, turns=turns)


@router.delete("/conversation", status_code=204)
async def clear_own_conversation(workflow: str, services: Served, caller: Calling) -> None:
    speaker = Speaker(caller.visitor)
    queue = await services.call(services.runs.records.queue, speaker.conversation_id(workflow))
    if any(entry.awaits_owner for entry in queue):
        raise ConflictError("Your request is with the owner. You can start again once it is decided.")
    await services.dispatcher.clear(workflow, speaker)


@router.post("/messages", status_code=202)
async def send_as_visitor(
    body: _Sent,
    document: Document,
    services: Served,
    caller: Calling,
    idempotency_key: Annotated[str, Header(max_length=200)] = "",
) -> dict[str, str]:
    files: dict[str, bytes] = {}
    for file in body.files:
        files[unique_name(well_formed(file.name).replace("\\", "/").rpartition("/")[2].strip() or "file", files)] = (
            file.content
        )
    if sum(map(len, files.values())) > limits.VISITOR_FILES_BYTES:
        raise TooLargeError(f"A message's files can have {limits.VISITOR_FILES_BYTES // limits.MEGABYTE} MB together.")
    workflow, chat = await services.runs.builds.validate(document), public_chat(document)
    message = Message(body.text, Speaker(caller.visitor), files, f"#{chat and chat[0]}", is_guest=True)
    key = f"{caller.visitor}:{idempotency_key}" if idempotency_key else None
    return {"id": await services.dispatcher.submit(workflow, services.storage.home, message, key)}


@router.get("/runs/{id}/text")
async def follow_as_visitor(run: OwnRun, document: Document, services: Served) -> Response:
    """The answer as it is written, as events that each hold a JSON string, until the run ends or waits."""
    is_shown = run.origin == "message" and run.status == "running"
    live = LiveAnswer(answering_nodes(await services.runs.builds.validate(document)))

    async def lines() -> AsyncIterator[str]:
        async for piece in live.follow(services.runs.events, run.run_id, 0):
            if piece.kind == "text":
                yield f"data: {json.dumps(piece.text)}\n\n"

    return StreamingResponse(
        lines() if is_shown else (), media_type="text/event-stream", headers={"x-accel-buffering": "no"}
    )


@router.post("/runs/{id}/decisions", status_code=204)
async def settle_as_visitor(run: OwnRun, body: _Settling, services: Served, caller: Calling) -> None:
    await caller.require_to_decide(services, run.run_id, body.id)
    if body.id not in Pause(run.approvals, questions=run.questions).ids:
        raise ConflictError("This is no longer open.")
    decision = parse_config(
        Decision, {"approval_id": body.id, "decision": body.decision, "text": body.text, "by": caller.name}
    )
    await services.dispatcher.decide(run.run_id, [decision])


@router.post("/runs/{id}/stop", status_code=204)
async def stop_as_visitor(run: OwnRun, services: Served) -> None:
    await services.dispatcher.stop(run.run_id)


@router.get("/runs/{id}/files")
async def download_as_visitor(run: OwnRun, path: str, services: Served) -> Response:
    if (node := linked_files(run).get(path)) is None:
        raise NotFoundError("This answer has no such file.")
    return as_download(*await file_of_run(run.run_id, path, services, node))
