"""A request's body arrives whole before its route is called. Meanwhile it waits on disk, and must keep coming."""

import asyncio
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from deepnode.http_common.errors import SlowBodyError
from deepnode.languages.notices import Notice
from deepnode.plumbing.content import PIECE_BYTES, Content, FileContent
from deepnode.storage.sqlite import explaining_failures

_IN_MEMORY_BYTES = 64 * 1024
_SILENCE_SECONDS = 30
# Otherwise a byte now and then would keep a request open for ever.
_LEAST_BYTES_A_SECOND = 1000


class Body:
    def __init__(self, receive: Receive, home: Path) -> None:
        self._receive = receive
        self._home = home
        self._spool = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(home))  # noqa: SIM115
        self._size = 0

    async def take_in(self) -> None:
        now = asyncio.get_running_loop().time
        deadline, has_more = now() + _SILENCE_SECONDS, True
        try:
            async with asyncio.timeout_at(deadline) as patience:
                while has_more:
                    size, has_more = self._keep(await self._receive())
                    deadline = min(deadline + size / _LEAST_BYTES_A_SECOND, now() + _SILENCE_SECONDS)
                    patience.reschedule(deadline)
        except TimeoutError:
            raise SlowBodyError(Notice("slow_body", seconds=_SILENCE_SECONDS)) from None
        self._spool.seek(0)

    def _keep(self, message: Message) -> tuple[int, bool]:
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        with explaining_failures(self._home):
            size = self._spool.write(message.get("body", b""))
            self._spool.flush()
        self._size += size
        return size, message.get("more_body", False)

    @property
    def content(self) -> Content:
        """For a route that takes a file, and so never needs all of it in memory."""
        return FileContent(self._size, lambda: nullcontext(self._spool))

    async def receive(self) -> Message:
        """For the route. After the body, it is the connection's own."""
        if self._spool.closed:
            return await self._receive()
        piece = self._spool.read(PIECE_BYTES)
        if not (has_more := self._spool.tell() < self._size):
            self.close()
        return {"type": "http.request", "body": piece, "more_body": has_more}

    def close(self) -> None:
        with suppress(OSError):  # The disk is full, which has been said.
            self._spool.close()
