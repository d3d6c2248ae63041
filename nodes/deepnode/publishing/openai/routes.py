"""OpenAI's two protocols, with each workflow as a model."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from deepnode.conversations.live import Piece
from deepnode.http_common.access import Caller, Calling
from deepnode.http_common.services import Served, Services
from deepnode.plumbing.text import well_formed
from deepnode.publishing.exchange import Exchange
from deepnode.publishing.openai.completions import CompletionRequest, CompletionWording
from deepnode.publishing.openai.delivery import Wording, as_stream, as_whole
from deepnode.publishing.openai.kept_responses import KeptResponse, KeptResponses, name_of_start, new_name
from deepnode.publishing.openai.requests import ModelRequest
from deepnode.publishing.openai.responses import ResponseRequest, ResponseWording
from deepnode.publishing.signed_links import with_signed_links
from deepnode.spec.errors import InputError
from deepnode.workflow.library import StoredWorkflow
from deepnode.workflow.settings import set_on_agents

router = APIRouter(prefix="/v1", include_in_schema=False)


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
async def complete(body: CompletionRequest, request: Request, services: Served, caller: Calling) -> Response:
    caller.require_workflow(body.model)
    exchange = Exchange(services, caller, partial(with_signed_links, request, caller))
    if (answer := body.answer_to_chore(request.headers)) is not None:
        pieces = _only(answer)
    else:
        await _require_format(services, body.model, "response_format", body.response_format)
        await exchange.begin(await asyncio.to_thread(body.message_of, body.messages, request.headers, caller))
        pieces = exchange.reply(streams=bool(body.stream))
    return await _deliver(request, body, exchange, pieces, CompletionWording(body, exchange))


@router.post("/responses")
async def respond(body: ResponseRequest, request: Request, services: Served, caller: Calling) -> Response:
    caller.require_workflow(body.model)
    await _require_format(services, body.model, "text.format", body.text.format if body.text else None)
    kept = KeptResponses(services.runs, well_formed(body.model), body.user_id(request.headers, caller))
    read = await services.storage.call_slow(body.read, request.headers, caller, services.runs, kept)
    exchange = Exchange(services, caller, partial(with_signed_links, request, caller))
    await exchange.begin(read.message)
    run_id = exchange.run_id or read.previous_run_id
    # Any other input would be lost, with no run to keep it.
    is_start = not run_id and len(read.input) == 1 and body.store is not False
    name = name_of_start(read.message.chat) if is_start else new_name(run_id)

    async def pieces() -> AsyncIterator[Piece]:
        async for piece in exchange.reply(streams=bool(body.stream)):
            yield piece
        if body.store is not False:
            response = KeptResponse(previous=body.previous_response_id, input=read.input, text=exchange.text)
            with exchange.never_repeated():
                await services.call(kept.keep, name, response)

    return await _deliver(request, body, exchange, pieces(), ResponseWording(body, exchange, name))


async def _require_format(services: Services, workflow_id: str, field: str, wanted: Mapping[str, Any] | None) -> None:
    if wanted and wanted.get("type", "text") != "text":
        document = (await services.call(services.workflows.get, workflow_id)).document
        if not await asyncio.to_thread(set_on_agents, document, "output_schema"):
            raise InputError(f"{field} cannot be followed. Set the agent's Output schema, or leave it out.")


async def _only(text: str) -> AsyncIterator[Piece]:
    yield Piece("text", text)


async def _deliver(
    request: Request, body: ModelRequest, exchange: Exchange, pieces: AsyncIterator[Piece], wording: Wording
) -> Response:
    if body.stream:
        return as_stream(exchange, pieces, wording)
    return await as_whole(exchange, pieces, wording, request.receive)
