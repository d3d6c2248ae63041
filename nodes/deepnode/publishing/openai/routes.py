"""OpenAI's protocol, with each workflow as a model."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from deepnode.conversations.live import Piece
from deepnode.http_common.access import Caller, Calling
from deepnode.http_common.errors import openai_error, status_of
from deepnode.http_common.services import Served, Services
from deepnode.plumbing.concurrency import cancel
from deepnode.plumbing.text import well_formed
from deepnode.publishing.exchange import Exchange
from deepnode.publishing.openai.requests import Completion
from deepnode.publishing.signed_links import with_signed_links
from deepnode.spec.errors import DeepNodeError, InputError
from deepnode.workflow.library import StoredWorkflow

router = APIRouter(prefix="/v1", include_in_schema=False)

_KEEP_ALIVE_SECONDS = 10


async def reachable(services: Services, caller: Caller) -> list[StoredWorkflow]:
    if caller.key:
        return [await services.call(services.workflows.get, caller.key.workflow_id)]
    return await services.call(services.workflows.all)


def _as_model(stored: StoredWorkflow) -> dict[str, Any]:
    name = stored.document.get("name") or stored.id
    return {"id": stored.id, "object": "model", "created": int(stored.updated_at), "owned_by": "deepnode", "name": name}


@router.get("/models")
async def list_models(services: Served, caller: Calling) -> Response:
    return JSONResponse(
        well_formed({"object": "list", "data": list(map(_as_model, await reachable(services, caller)))})
    )


@router.get("/models/{id}")
async def get_model(id: str, services: Served, caller: Calling) -> Response:
    caller.require_workflow(id)
    return JSONResponse(well_formed(_as_model(await services.call(services.workflows.get, id))))


@router.post("/chat/completions")
async def complete(body: Completion, request: Request, services: Served, caller: Calling) -> Response:
    caller.require_workflow(body.model)
    exchange = Exchange(services, caller, partial(with_signed_links, request, caller))
    if side_answer := body.side_answer(request.headers):
        pieces = _only(side_answer)
    else:
        nodes = (await services.call(services.workflows.get, body.model)).document["nodes"] if body.wants_json else ()
        if body.wants_json and not any((node.get("config") or {}).get("output_schema") for node in nodes):
            raise InputError("response_format cannot be followed. Set the agent's Output schema, or leave it out.")
        await exchange.begin(await asyncio.to_thread(body.client_message, request.headers, caller))
        pieces = exchange.reply(streams=bool(body.stream))
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": body.model}
    if body.stream:
        has_usage = bool(body.stream_options and body.stream_options.include_usage)
        return _Stream(_chunks(head, pieces, exchange, has_usage=has_usage), exchange)
    work, gone = asyncio.create_task(_whole(head, pieces, exchange)), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
        return JSONResponse(well_formed(work.result())) if work.done() else Response(status_code=499)
    finally:
        exchange.leave()
        await cancel(work, gone)


async def _only(text: str) -> AsyncIterator[Piece]:
    yield Piece("text", text)


def _usage(exchange: Exchange) -> dict[str, Any] | None:
    if (used := exchange.usage) is None:
        return None
    return {
        "prompt_tokens": used.input_tokens,
        "completion_tokens": used.output_tokens,
        "total_tokens": used.total_tokens,
        "prompt_tokens_details": {"cached_tokens": used.cache_read_tokens},
        "completion_tokens_details": {"reasoning_tokens": used.reasoning_tokens},
    }


def _about_run(exchange: Exchange) -> dict[str, Any]:
    return {"deepnode": exchange.view.model_dump(include={"run_id", "status", "ending"})} if exchange.view else {}


def _finish_reason(exchange: Exchange) -> str:
    return "length" if exchange.view and exchange.view.ending == "cut_short" else "stop"


async def _whole(head: dict[str, Any], pieces: AsyncIterator[Piece], exchange: Exchange) -> dict[str, Any]:
    said = [piece async for piece in pieces if piece.text]
    message = {"role": "assistant", "content": "".join(piece.text for piece in said if piece.kind == "text")}
    if progress := "".join(f"{piece.text}\n" for piece in said if piece.kind == "progress"):
        message["reasoning_content"] = progress
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(exchange)}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": _usage(exchange), **_about_run(exchange)}


async def _chunks(
    head: dict[str, Any], pieces: AsyncIterator[Piece], exchange: Exchange, *, has_usage: bool
) -> AsyncIterator[str]:
    """Its events have no names, since a named one breaks OpenAI's own client."""

    def chunk(delta: dict[str, str] | None, finish: str | None = None, **more: Any) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        return f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', 'choices': choices, **more})}\n\n"

    yield chunk({"role": "assistant", "content": ""})
    sent_at = time.monotonic()
    try:
        async for piece in pieces:
            if piece.text:
                yield chunk(
                    {"content": piece.text} if piece.kind == "text" else {"reasoning_content": f"{piece.text}\n"}
                )
            elif time.monotonic() > sent_at + _KEEP_ALIVE_SECONDS:
                sent_at = time.monotonic()
                yield ": still working\n\n"
    except DeepNodeError as error:
        yield f"data: {json.dumps(openai_error(status_of(error), error.say(exchange.language)))}\n\n"
        return
    yield chunk({}, _finish_reason(exchange), **_about_run(exchange))
    if has_usage and exchange.usage:
        yield chunk(None, usage=_usage(exchange))
    yield "data: [DONE]\n\n"


class _Stream(StreamingResponse):
    def __init__(self, chunks: AsyncIterator[str], exchange: Exchange) -> None:
        super().__init__(chunks, media_type="text/event-stream", headers={"x-accel-buffering": "no"})
        self._exchange = exchange

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._exchange.leave()
