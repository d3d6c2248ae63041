"""The typing status and the one progress message of a run. Both give way to answers."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from deepnode import Progress
from deepnode.channels.telegram.errors import FloodError, TelegramError
from deepnode.channels.telegram.pacing import Pace
from deepnode.channels.telegram.text import Text
from deepnode.kit import clip

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_TYPING_SECONDS = 4.5
_EDIT_SECONDS = 2
_GROUP_EDIT_SECONDS = 6
_MARKS = {"completed": "✓", "in_progress": "▸", "pending": "○"}
_SHOWN_TODOS = 15


class Display:
    def __init__(self, client: Client, pace: Pace) -> None:
        self._client = client
        self._pace = pace
        self._shown: Text | None = None
        self._next_typing = self._next_edit = 0.0
        self._is_dropped = False

    async def refresh(self, progress: Progress) -> None:
        chat, now = int(progress.to.chat), time.monotonic()
        if self._is_dropped or not self._pace.has_room(chat):
            return
        body = _text_of(progress)
        is_wanted = progress.has_news and (progress.message_id is not None or not progress.is_waiting)
        try:
            if is_wanted and body != self._shown and now >= self._next_edit:
                self._next_edit = now + (_GROUP_EDIT_SECONDS if chat < 0 else _EDIT_SECONDS)
                self._shown = body
                async with self._pace.slot(chat):
                    await self._write(progress, body)
            elif not progress.is_waiting and now >= self._next_typing:
                self._next_typing = now + _TYPING_SECONDS
                await self._client.show_typing(progress.to)
        except FloodError:
            self._is_dropped = True
        except TelegramError:
            # A first message may have arrived though its reply did not, and there is to be one at most.
            self._is_dropped = self._shown is not None and progress.message_id is None

    async def _write(self, progress: Progress, body: Text) -> None:
        if progress.message_id:
            await self._client.edit(progress.to, progress.message_id, body)
        else:
            progress.message_id = await self._client.send(progress.to, body, quietly=True)
            self._next_typing = 0  # A message ends the typing status.


def _text_of(progress: Progress) -> Text:
    todos = progress.plan
    done = next((index for index, todo in enumerate(todos) if todo.status != "completed"), len(todos))
    first = max(0, min(done - 2, len(todos) - _SHOWN_TODOS))
    body = Text().plus("Plan", "bold").plus("\n") if todos else Text()
    for todo in todos[first : first + _SHOWN_TODOS]:
        body = body.plus(f"{_MARKS[todo.status]} {_one_line(todo.content)}\n")
    if len(todos) > _SHOWN_TODOS:
        body = body.plus(f"… of {len(todos)} steps\n")
    return body.plus("\n" if todos else "").plus(_one_line(progress.step), "italic")


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), 100)
