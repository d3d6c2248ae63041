"""Works off the saved runs in the background: conversations side by side, each in arrival order."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from deepnode.plumbing.redaction import redact
from deepnode.runs.dispatch.prebuilding import keep_prebuilding
from deepnode.runs.history.objects import UNFINISHED, Readiness
from deepnode.runs.log import in_run
from deepnode.runs.service import Runs, new_run_id
from deepnode.spec.control import STOPPED_BY_USER, Control
from deepnode.spec.errors import DeepNodeError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.triggers import Message
from deepnode.storage.storage import Storage
from deepnode.workflow.runner import Verdict
from deepnode.workflow.validation import ValidWorkflow

logger = logging.getLogger("deepnode")

SERVER_DRAIN_SECONDS = 3
_SWEEP_SECONDS = 2
_STOP_SECONDS = 5
# Long enough for a frozen worker to lose its locks.
_CLEAR_SECONDS = 14


class Dispatcher(ABC):
    """A subclass decides which process advances a conversation, and when."""

    def __init__(self, storage: Storage, *, works: bool = True) -> None:
        self._works = works
        self.runs = Runs(storage, self._wake)
        self._storage = storage
        self._records = self.runs.records
        self._is_closing = False
        self._trouble = ""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """A run that is cut off at the end stays as it is saved, and goes on in the next process."""

    @abstractmethod
    async def _wake(self, conversation_id: str) -> None:
        """Has the conversation advanced soon."""

    @abstractmethod
    async def _sweep(self) -> None:
        """Wakes what a crash, a storage failure or another process left."""

    async def submit(
        self,
        workflow: ValidWorkflow,
        base_dir: Path,
        message: Message,
        key: str | None = None,
        replaces: str | None = None,
        alongside: Callable[[str], object] | None = None,
    ) -> str:
        """Returns once the message is saved."""
        run_id = await self.runs.accept(new_run_id(), workflow, base_dir, message, key, replaces, alongside)
        await self._wake(message.speaker.conversation_id(workflow.id))
        return run_id

    async def decide(self, run_id: str, decisions: Sequence[Decision]) -> None:
        await self._wake(await self.runs.decide(run_id, decisions))

    async def stop(self, run_id: str) -> None:
        """Returns once it has stopped, whichever process has it. A run that has ended stays as it is."""
        row = await self._storage.call(self._records.row, run_id)
        if row.status not in UNFINISHED:
            return
        await self.runs.change(run_id, self._records.request_stop, STOPPED_BY_USER)
        # Ending it calls no model and no tool, so it need not wait its turn. One that has begun needs a worker's files.
        if not self.runs.stop_monitor.stop(run_id, STOPPED_BY_USER) and (self._works or row.status == "queued"):
            await self._work(run_id)
        await self._wake(row.conversation_id)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.runs.events.until_idle(run_id), _STOP_SECONDS)

    async def stop_conversation(self, conversation_id: str) -> int:
        """With its background tasks. Returns how many other runs it had."""
        stopped = await self._stop_queue(conversation_id)
        for task in await self._storage.call(self.runs.tasks.under_way, conversation_id):
            await self.stop(task.id)
            stopped += await self._stop_queue(conversation_id)  # It may have ended, and reported, just before.
        return stopped

    async def _stop_queue(self, conversation_id: str) -> int:
        """The last one stops first, so that none starts when the one before it ends."""
        queue = await self._storage.call(self._records.queue, conversation_id)
        for entry in reversed(queue):
            await self.stop(entry.id)
        return len(queue)

    async def clear(self, workflow_id: str, speaker: Speaker) -> None:
        try:
            async with asyncio.timeout(_CLEAR_SECONDS):
                await self.stop_conversation(speaker.conversation_id(workflow_id))
                await self.runs.forget(workflow_id, speaker)
        except TimeoutError:
            raise StorageError("The conversation is not cleared, as a run in it has yet to stop. Try again.") from None

    async def readiness(self) -> Readiness:
        def look() -> Readiness:
            queued, oldest = self._records.backlog()
            waited = max(time.time() - oldest, 0) if oldest else 0
            return Readiness(database=True, worker=self._has_worker(), queued=queued, oldest_seconds=round(waited, 1))

        try:
            return await self._storage.call_in("readiness", look)
        except StorageError as error:
            self._warn(error)
            return Readiness(database=False)

    def _has_worker(self) -> bool:
        """Blocking."""
        return self._works and not self._is_closing

    async def _keep_house(self) -> None:
        await asyncio.gather(
            self._keep_sweeping(), *([keep_prebuilding(self._storage, self.runs)] if self._works else [])
        )

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._storage.call(self.runs.decisions.reject_expired)
                await self._sweep()
            except StorageError as error:
                self._warn(error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def _warn(self, error: StorageError) -> None:
        """An outage is logged once, however often work is tried again during it."""
        if str(error) != self._trouble:
            logger.warning("%s", error)
        self._trouble = str(error)

    async def _advance(self, conversation_id: str) -> None:
        """Works off the conversation's queue until it is empty, waits for a person, or is another process's."""
        try:
            while not self._is_closing and (queue := await self._storage.call(self._records.queue, conversation_id)):
                is_waiting = queue[0].status == "waiting"
                if not await (self.runs.supersede(conversation_id, queue) if is_waiting else self._work(queue[0].id)):
                    return
                self._trouble = ""
                if len(queue) == 1 and not is_waiting:
                    return  # Whatever has come since has woken the conversation again.
        except StorageError as error:
            self._warn(error)

    async def _work(self, run_id: str) -> bool:
        lock = await self.runs.try_lock(run_id)
        if lock is None:
            return False
        with lock, in_run(run_id):
            try:
                await self.runs.work(run_id, Control())
            except StorageError:
                raise
            except Exception as error:
                if not isinstance(error, DeepNodeError):
                    logger.exception("The run failed unexpectedly")
                cause = redact(str(error))
                await self.runs.end(run_id, Verdict("failed", f"The run failed. {cause}", cause))
        return True
