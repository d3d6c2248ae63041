"""The public chat page, and the routes that it uses. Each visitor reaches one conversation, which is their own."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, field_validator

from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.conversations.commands import STARTING_AGAIN, command_in, obey, recalls
from deepnode.conversations.feedback import give_feedback
from deepnode.conversations.handovers import is_with_person, offers_person
from deepnode.conversations.live import LiveAnswer, answering_nodes
from deepnode.expressions.cron import checked_zone
from deepnode.http_common.access import NO_PAGE, Calling, public_chat_of, public_page
from deepnode.http_common.guard import PAGE_POLICY
from deepnode.http_common.guests_language import choose_language
from deepnode.http_common.services import Served
from deepnode.http_common.transfers import as_download
from deepnode.http_common.version_streams import version_stream
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import unique_name, well_formed
from deepnode.publishing.page.embedding import embedding_script, is_listed
from deepnode.publishing.page.look import page_html
from deepnode.publishing.page.turns import Transcript, Turn
from deepnode.runs import topics
from deepnode.runs.intake import NewRun
from deepnode.runs.record import RunRecord
from deepnode.spec import limits
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConflictError, DeepNodeError, ForbiddenError, NotFoundError, TooLargeError
from deepnode.spec.feedback import NewFeedback
from deepnode.spec.handover import PERSON_COMMAND
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.triggers import Message
from deepnode.workflow.public import public_chat

router = APIRouter(prefix="/c/{workflow}", include_in_schema=False)

BUNDLE = Path(__file__).parents[2] / "server" / "canvas" / "page"
_FOR_OTHER_SITES = {"cross-origin-resource-policy": "cross-origin"}

Text = Annotated[str, Field(max_length=limits.VISITOR_CHARACTERS)]


class _File(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    content: Base64Bytes


class _Sent(BaseModel):
    """Files come with their message, so the daily limits bound what a stranger can store."""

    model_config = ConfigDict(extra="forbid")

    text: Text = ""
    files: list[_File] = Field([], max_length=limits.ATTACHMENTS)
    timezone: str = Field("", max_length=100)

    @field_validator("timezone")
    @classmethod
    def _known_or_none(cls, timezone: str) -> str:
        """A visitor can do nothing about what their browser calls it."""
        with suppress(ValueError):
            return checked_zone(timezone)
        return ""


class _Settling(BaseModel):
    id: str
    decision: Literal["approve", "reject", "answer"]
    text: Text = ""


class _Conversation(BaseModel):
    version: str
    marks: list[str]
    """Of all turns, in order."""
    turns: list[Turn]
    """Those that have not been seen."""
    can_ask_for_person: bool
    recalls: bool
    is_with_person: bool
    has_person_replied: bool
    """In the hand-over that stands."""


def _chat_of(document: dict[str, Any]) -> tuple[str, ChatConfig]:
    if (chat := public_chat(document)) is None:
        raise NotFoundError(NO_PAGE)
    return chat


async def _document(workflow: str, request: Request, services: Served, caller: Calling) -> dict[str, Any]:
    """A request with a body reads it again, since the owner may have changed it while that arrived."""
    if caller.page and request.method == "GET":
        return caller.page
    return (await public_page(services, workflow))[0]


async def _own_run(workflow: str, id: str, services: Served, caller: Calling) -> RunRecord:
    with suppress(NotFoundError):
        record = await services.runs.record(id)
        if (record.workflow_id, record.user_id) == (workflow, caller.visitor):
            return record
    raise NotFoundError(Notice("no_such_message"))


Document = Annotated[dict[str, Any], Depends(_document)]
OwnRun = Annotated[RunRecord, Depends(_own_run)]


def _trigger_of(document: dict[str, Any]) -> str:
    return f"#{_chat_of(document)[0]}"


def _built(name: str) -> str:
    if not (BUNDLE / name).exists():
        raise DeepNodeError("The page is missing, because deepnode was installed without Node.")
    return (BUNDLE / name).read_text(encoding="utf-8")


@router.get("")
async def show_page(document: Document, caller: Calling, site: str = "") -> Response:
    """`site` is the origin of the page that embeds it."""
    _, chat = _chat_of(document)
    sites = chat.allowed_origins
    if site and not is_listed(site, sites):
        raise ForbiddenError(Notice("site_not_listed"))
    policy = f"{PAGE_POLICY}; frame-ancestors {' '.join(sites) or repr('none')}"
    page = page_html(_built("index.html"), document, chat, caller.language)
    return HTMLResponse(page, headers={**_FOR_OTHER_SITES, "content-security-policy": policy})


@router.get("/embed.js")
async def serve_embedding_script(workflow: str, request: Request, services: Served) -> Response:
    chat = await public_chat_of(services, workflow)
    script = embedding_script(_built("embed.js"), chat, choose_language(request.scope, chat))
    return Response(script, media_type="text/javascript", headers=_FOR_OTHER_SITES)


@router.get("/conversation")
async def read_own_conversation(document: Document, services: Served, caller: Calling, seen: str = "") -> _Conversation:
    """`seen` has the marks of the turns that the page has, with dots between them."""

    def read() -> _Conversation:
        conversation_id = Speaker(caller.visitor).conversation_id(document["id"])
        transcript = Transcript(services.runs, conversation_id)
        marks, turns = list(transcript.marks().values()), list(transcript.turns(set(seen.split(".")), caller.language))
        handover = services.runs.records.standing_handover(conversation_id)
        return _Conversation(
            version=transcript.version,
            marks=marks,
            turns=turns,
            can_ask_for_person=offers_person(document),
            recalls=recalls(document),
            is_with_person=handover is not None,
            has_person_replied=bool(handover and handover.author),
        )

    return await services.call(read)


@router.get("/changes")
async def follow_own_conversation(workflow: str, services: Served, caller: Calling) -> Response:
    conversation_id = Speaker(caller.visitor).conversation_id(workflow)
    return version_stream(
        services,
        topics.of_conversation(conversation_id),
        lambda: Transcript(services.runs, conversation_id).version,
        seat=services.seats.one_for(caller.address),
    )


@router.delete("/conversation", status_code=204)
async def clear_own_conversation(workflow: str, services: Served, caller: Calling) -> None:
    await services.conversations.clear(Speaker(caller.visitor).conversation_id(workflow), caller.audience)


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
    if (size := sum(map(len, files.values()))) > limits.VISITOR_FILES_BYTES:
        raise TooLargeError(Notice("files_too_large", megabytes=limits.VISITOR_FILES_BYTES // limits.MEGABYTE))
    workflow = await services.runs.builds.validate(document)
    await services.count_files(size, caller.allowance)
    message = Message(
        body.text, Speaker(caller.visitor), files, _trigger_of(document), claims=caller.claims, timezone=body.timezone
    )
    if (command := command_in(message)) in STARTING_AGAIN:
        conversation_id = message.speaker.conversation_id(workflow.id)
        said = await obey(
            command,
            services.conversations,
            conversation_id,
            caller.audience,
            caller.language,
            recalls=recalls(document),
        )
        return {"said": said}
    key = f"{caller.visitor}:{idempotency_key}" if idempotency_key else None
    return {"id": await services.conversations.send_once(NewRun(workflow, services.storage.home, message, key))}


@router.post("/handover", status_code=204)
async def ask_for_person(document: Document, services: Served, caller: Calling) -> None:
    """It needs no model, and leaves a waiting call as it is."""
    workflow, speaker = await services.runs.builds.validate(document), Speaker(caller.visitor)
    if workflow.handover_hours is None:
        raise ConflictError(Notice("no_person"))
    if not await is_with_person(services.runs, speaker.conversation_id(workflow.id)):
        message = Message(PERSON_COMMAND, speaker, trigger=_trigger_of(document), claims=caller.claims)
        await services.conversations.send(NewRun(workflow, services.storage.home, message))


@router.post("/runs/{id}/retry", status_code=202)
async def retry_as_visitor(run: OwnRun, document: Document, services: Served, caller: Calling) -> dict[str, str]:
    """Sends a message again with its attachments, which the page no longer has."""
    if not (await services.conversations.view(run.id, caller.audience)).can_retry:
        raise ConflictError(Notice("no_retry"))
    workflow = await services.runs.builds.validate(document)
    earlier = (await services.call(services.runs.records.load, run.id)).message
    message = Message(earlier.text, Speaker(caller.visitor), earlier.files, _trigger_of(document), claims=caller.claims)
    return {"id": await services.conversations.send(NewRun(workflow, services.storage.home, message, None, run.id))}


@router.get("/runs/{id}/text")
async def follow_as_visitor(run: OwnRun, services: Served, caller: Calling) -> Response:
    """The answer as it is written, as events that each hold a JSON string, until the run ends or waits."""
    is_shown = run.kind == "message" and run.status == "running"
    live = LiveAnswer(await answering_nodes(services.runs, run.id), caller.audience)

    async def lines() -> AsyncIterator[str]:
        async for piece in live.follow(services.runs.events, run.id, 0):
            if piece.kind == "text":
                yield f"data: {json.dumps(piece.text)}\n\n"

    return StreamingResponse(
        lines() if is_shown else (), media_type="text/event-stream", headers={"x-accel-buffering": "no"}
    )


@router.post("/runs/{id}/decisions", status_code=204)
async def settle_as_visitor(run: OwnRun, body: _Settling, services: Served, caller: Calling) -> None:
    decision = parse_config(
        Decision, {"approval_id": body.id, "decision": body.decision, "text": body.text, "by": caller.name}
    )
    await services.conversations.decide(run.id, [decision], caller.audience)


@router.post("/runs/{id}/stop", status_code=204)
async def stop_as_visitor(run: OwnRun, services: Served, caller: Calling) -> None:
    await services.conversations.stop(run.id, caller.audience)


@router.post("/runs/{id}/feedback", status_code=204)
async def rate_as_visitor(run: OwnRun, body: NewFeedback, services: Served) -> None:
    await give_feedback(services.runs, run.id, body)


@router.get("/runs/{id}/files")
async def download_as_visitor(run: OwnRun, path: str, services: Served, caller: Calling) -> Response:
    return as_download(path, await services.conversations.file(run.id, "", path, caller.audience))
