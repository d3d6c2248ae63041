"""Turns an MCP result that is past the limit into an error for its call, while it is still arriving.

The SDK limits only events, and on the older transport one that is too large ends the connection.
"""

import codecs
import json
import logging
import re
from collections.abc import AsyncIterator
from typing import Any, cast

import httpx2

logger = logging.getLogger("deepnode")

_MEGABYTES = 10
_LIMIT = _MEGABYTES * 1024 * 1024
TOO_LARGE = f"the result is larger than the limit of {_MEGABYTES} MB. Ask for less at a time."
EVENT_BYTES = 2 * _LIMIT
"""For the SDK's own limit, which only an event of many lines can reach."""
_EDGE = 200
# A reply's id is outside its result, so it is at the message's start or at its end.
_ID = re.compile(
    rb'^[^\[{]*\{[^\[{]*"id"\s*:\s*(\d+)[^\[{]*"(?:result|error)"|"id"\s*:\s*(\d+)[^\[\]{}]*\}\s*$',
)

STDIO_ENCODING = "deepnode_mcp_lines"
"""UTF-8 in whole lines. The encoding is all that the SDK lets a client put between a program and its parser."""


def _refusal(request_id: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": -32603, "message": TOO_LARGE}}).encode()


class _LineDecoder(codecs.IncrementalDecoder):
    """For a program's output, and for a stream of events, where each message is the line after "data:"."""

    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._line = bytearray()
        self._is_too_long = False

    def decode(self, input: Any, final: bool = False) -> str:
        *ended, rest = bytes(input).split(b"\n")
        lines = [self._end_line(piece) for piece in ended]
        self._add(rest)
        return b"".join(lines).decode("utf-8", self.errors)

    def _add(self, piece: bytes) -> None:
        self._line += piece
        self._is_too_long |= len(self._line) > _LIMIT
        if self._is_too_long:
            del self._line[_EDGE:-_EDGE]

    def _end_line(self, piece: bytes) -> bytes:
        self._add(piece)
        line, was_too_long = bytes(self._line), self._is_too_long
        self._line, self._is_too_long = bytearray(), False
        if not was_too_long:
            return line + b"\n"
        if found := _ID.search(line):
            return b"data: " * line.startswith(b"data:") + _refusal(int(found[1] or found[2])) + b"\n"
        logger.warning("An MCP server sent more than %d MB that answer no call. It was left out.", _MEGABYTES)
        return b""


_CODEC = codecs.CodecInfo(codecs.utf_8_encode, codecs.lookup("utf-8").decode, incrementaldecoder=_LineDecoder)
codecs.register(lambda name: _CODEC if name == STDIO_ENCODING else None)


class _LimitedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._request = response.request
        self._is_events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        # It is unpacked here, so that the limit holds for what is parsed.
        self._response = httpx2.Response(200, headers=response.headers, stream=cast(Any, response.stream))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._is_events:
            lines = _LineDecoder("replace")
            async for piece in self._response.aiter_bytes():
                yield lines.decode(piece).encode()
            return
        held = bytearray()
        async for piece in self._response.aiter_bytes():
            held += piece
            if len(held) > _LIMIT:
                yield _refusal(json.loads(self._request.content or "{}").get("id"))
                return
        yield bytes(held)

    async def aclose(self) -> None:
        await self._response.aclose()


async def limit_result(response: httpx2.Response) -> None:
    """A response hook for the HTTP client."""
    response.stream = _LimitedBody(response)
    response.headers.pop("content-encoding", None)
