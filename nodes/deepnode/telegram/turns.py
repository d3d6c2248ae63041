"""Follows each conversation's runs in order, and puts what they ask and answer into the outbox.

It goes by what is stored alone, as a run may be executed, decided or stopped in any process.
"""

import asyncio
import time

from deepnode.runs.view import UNFINISHED, Run
from deepnode.spec.errors import NotFoundError
from deepnode.telegram.answers import file_letters, text_letters
from deepnode.telegram.context import Context
from deepnode.telegram.display import Display
from deepnode.telegram.letters import Letter, letters
from deepnode.telegram.progress import Progress
from deepnode.telegram.questions import ENDED, keep_in_step
from deepnode.telegram.records import Turn
from deepnode.telegram.tasks import Lanes, nap

_GONE = "Sorry, my answer to an earlier message was deleted before I could send it."
_SHORTEST_LOOK, _LONGEST_LOOK = 0.5, 15


class Turns:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._call = context.storage.call
        self._runs = context.dispatcher.runs
        self.lanes = Lanes(self._follow_next)

    async def _follow_next(self, conversation_id: str, woken: asyncio.Event) -> bool:
        records = self._context.records
        if (turn := await self._call(records.first_turn, conversation_id)) is None:
            return False
        progress = Progress()
        display = Display(self._context, turn, progress)
        try:
            answer = await self._answer(turn, await self._until_ended(turn, progress, display, woken))
        except NotFoundError:
            answer = letters(turn.place, _GONE)
            for question in await self._call(records.questions_of, turn.run_id):
                if question.outcome is None:
                    await self._call(records.settle, question, ENDED)
        await self._call(records.end_turn, turn, [*answer, *display.removal()])
        self._context.outbox.lanes.wake(turn.place.chat)
        return True

    async def _until_ended(self, turn: Turn, progress: Progress, display: Display, woken: asyncio.Event) -> Run:
        while True:
            run = await self._runs.get(turn.run_id)
            await keep_in_step(self._context, turn, run, progress)
            if run.status not in UNFINISHED:
                return run
            if run.status == "waiting" or self._runs.events.is_closing:
                await display.refresh()
                # The longer it has waited, the less often it looks for a decision that was made elsewhere.
                await nap(woken, min(_SHORTEST_LOOK + max(time.time() - run.updated_at, 0) / 120, _LONGEST_LOOK))
            else:
                async with display.showing():
                    await progress.follow(self._runs.events, turn.run_id)

    async def _answer(self, turn: Turn, run: Run) -> list[Letter]:
        is_public = self._context.post.binding.config.allow_everyone
        text = await asyncio.to_thread(text_letters, run, turn.place, is_public=is_public)
        return text + await self._call(file_letters, run, turn.place, self._runs.records)
