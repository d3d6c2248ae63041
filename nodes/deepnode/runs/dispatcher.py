"""Works off the saved runs in the background: conversations side by side, each in arrival order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from deepnode.runs.service import Runs, new_run_id
from deepnode.runs.view import UNFINISHED
from deepnode.spec.approvals import Decision
from deepnode.spec.control import STOPPED_BY_USER, Control
from deepnode.spec.errors import ConflictError, DeepNodeError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.secrets import redact
from deepnode.storage.storage import Storage
from deepnode.workflow.runner import Message, Verdict
from deepnode.workflow.validation import ValidWorkflow

logger = logging.getLogger("deepnode")

# A sweep finds what a crash or another process left, and retries after a storage failure.
_SWEEP_SECONDS = 2
_SHUTDOWN_SECONDS = 3
_STOP_SECONDS = 5


class Dispatcher:
    """Its process holds the server lock."""

    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self.runs = runs
        self._records = runs.records
        self._draining: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._controls: dict[str, Control] = {}
        self._is_closing = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            self._is_closing = True
            sweeping.cancel()
            tasks = [sweeping, *self._draining.values()]
            await asyncio.wait(tasks, timeout=_SHUTDOWN_SECONDS)
            # A cancelled run stays as it is saved, and goes on at the next start.
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def submit(self, workflow: ValidWorkflow, base_dir: Path, message: Message, key: str | None = None) -> str:
        """Returns once the message is saved."""
        run_id = await self.runs.accept(new_run_id(), workflow, base_dir, message, key)
        self._wake(message.speaker.conversation_id(workflow.id))
        return run_id

    async def decide(self, run_id: str, decisions: Sequence[Decision]) -> None:
        await self.runs.decide(run_id, decisions)
        self._wake((await self._storage.call(self._records.row, run_id)).conversation_id)

    async def stop(self, run_id: str) -> None:
        """Returns once it has stopped. A run that has ended stays as it is."""
        row = await self._storage.call(self._records.row, run_id)
        if row.status not in UNFINISHED:
            return
        if run_id not in self._controls and self._storage.locks.is_held(f"run:{run_id}"):
            raise ConflictError("Another process is working on this run. Stop it there.")
        await self._storage.call(self._records.request_stop, run_id, STOPPED_BY_USER)
        if control := self._controls.get(run_id):
            control.stop.set()
        elif row.status == "queued":
            await self._work(run_id)
        self._wake(row.conversation_id)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.runs.events.until_idle(run_id), _STOP_SECONDS)

    async def clear(self, workflow_id: str, speaker: Speaker) -> None:
        queue = await self._storage.call(self._records.queue, speaker.conversation_id(workflow_id))
        for entry in reversed(queue):
            await self.stop(entry.id)
        await self.runs.forget(workflow_id, speaker)

    async def _sweep(self) -> None:
        while True:
            try:
                for conversation_id in await self._storage.call(self._records.busy_conversations):
                    self._wake(conversation_id)
            except StorageError as error:
                logger.warning("%s", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    def _wake(self, conversation_id: str) -> None:
        self._woken.add(conversation_id)
        if conversation_id not in self._draining:
            self._draining[conversation_id] = asyncio.create_task(self._drain(conversation_id))

    async def _drain(self, conversation_id: str) -> None:
        try:
            while conversation_id in self._woken and not self._is_closing:
                self._woken.remove(conversation_id)
                if await self._advance(conversation_id):
                    self._woken.add(conversation_id)
        except StorageError as error:
            logger.warning("%s", error)
        finally:
            del self._draining[conversation_id]

    async def _advance(self, conversation_id: str) -> bool:
        """Works on the run at the head of the queue. False when there is nothing to do now."""
        queue = await self._storage.call(self._records.queue, conversation_id)
        if not queue:
            return False
        return await (self.runs.supersede(queue) if queue[0].status == "waiting" else self._work(queue[0].id))

    async def _work(self, run_id: str) -> bool:
        lock = self.runs.try_lock(run_id)
        if lock is None:
            return False
        self._controls[run_id] = Control()
        try:
            await self.runs.work(run_id, self._controls[run_id])
        except StorageError:
            raise
        except Exception as error:
            if not isinstance(error, DeepNodeError):
                logger.exception("The run %s failed unexpectedly", run_id)
            cause = redact(str(error))
            await self.runs.end(run_id, Verdict("failed", f"The run failed. {cause}", cause))
        finally:
            del self._controls[run_id]
            lock.release()
        return True
