"""Gets a reply to its client, whole or as a stream, in a way that gives it no cause to send its request again."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Any, Protocol

from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from deepnode.conversations.live import Piece
from deepnode.http_common.errors import openai_error, status_of
from deepnode.plumbing.concurrency import cancel
from deepnode.plumbing.text import well_formed
from deepnode.publishing.exchange import Exchange
from deepnode.spec.errors import DeepNodeError

Json = dict[str, Any]

_KEEP_ALIVE_SECONDS = 10
# After a minute without a status, n8n sends its request again, and nginx answers with a 504, which all clients repeat.
_STATUS_SECONDS = 45


class Wording(Protocol):
    """How a protocol writes one reply."""

    def opening(self) -> str:
        """The first events of a stream."""

    def add(self, piece: Piece) -> str:
        """The events for a piece that has text."""

    def ending(self, error: Json | None) -> str:
        """The last events."""

    def whole(self, error: Json | None) -> Json:
        """The body that is sent in place of events."""


def about_run(exchange: Exchange) -> Json:
    return {"deepnode": exchange.view.model_dump(include={"run_id", "status", "ending"})} if exchange.view else {}


def is_cut_short(exchange: Exchange) -> bool:
    return exchange.view is not None and exchange.view.ending == "cut_short"


def as_stream(exchange: Exchange, pieces: AsyncIterator[Piece], wording: Wording) -> Response:
    async def events() -> AsyncIterator[str]:
        yield wording.opening()
        sent_at = time.monotonic()
        try:
            async for piece in pieces:
                if piece.text:
                    yield wording.add(piece)
                elif time.monotonic() > sent_at + _KEEP_ALIVE_SECONDS:
                    sent_at = time.monotonic()
                    yield ": still working\n\n"
        except DeepNodeError as error:
            yield wording.ending(_in_words(error, exchange))
        else:
            yield wording.ending(None)

    return _Unbuffered(events(), "text/event-stream", exchange)


async def as_whole(exchange: Exchange, pieces: AsyncIterator[Piece], wording: Wording, receive: Receive) -> Response:
    """A slow reply begins with its status and with spaces, which JSON allows."""

    async def gather() -> None:
        async for piece in pieces:
            if piece.text:
                wording.add(piece)

    async def padded() -> AsyncIterator[str]:
        while not work.done():
            yield " "
            await asyncio.wait([work], timeout=_KEEP_ALIVE_SECONDS)
        try:
            work.result()
        except DeepNodeError as error:
            yield json.dumps(wording.whole(_in_words(error, exchange)))
        else:
            yield json.dumps(wording.whole(None))

    work, gone, is_slow = asyncio.create_task(gather()), asyncio.ensure_future(receive()), False
    try:
        done, _ = await asyncio.wait([work, gone], timeout=_STATUS_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if is_slow := not done:
            return _Unbuffered(padded(), "application/json", exchange, work)
        if not work.done():
            return Response(status_code=499)
        work.result()
        return JSONResponse(well_formed(wording.whole(None)))
    finally:
        if is_slow:
            await cancel(gone)
        else:
            exchange.leave()
            await cancel(work, gone)


def _in_words(error: DeepNodeError, exchange: Exchange) -> Json:
    described: Json = openai_error(status_of(error), error.say(exchange.language))["error"]
    return described


class _Unbuffered(StreamingResponse):
    def __init__(self, body: AsyncIterator[str], kind: str, exchange: Exchange, *work: asyncio.Task[None]) -> None:
        super().__init__(body, media_type=kind, headers={"x-accel-buffering": "no"})
        self._exchange = exchange
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._exchange.leave()
            await cancel(*self._work)
