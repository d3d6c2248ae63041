"""Erases the idle conversations of each workflow that has `retention_days`. Every server does this, one at a time."""

import asyncio
import logging
import time

from deepnode.plumbing.text import counted
from deepnode.runs.history.pruning import erase_idle_conversations
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.workflow.library import WorkflowLibrary

logger = logging.getLogger("deepnode")

_DAY = 24 * 3600
_LOOK_SECONDS = 3600
# The canvas saves each change at once, so a number that was chosen by mistake needs time to be put right.
_SETTLING_SECONDS = 600


class Retention:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            try:
                await self.enforce(time.time())
            except StorageError as error:
                logger.warning("Idle conversations could not be erased. %s", error)
            await asyncio.sleep(_LOOK_SECONDS)

    async def enforce(self, now: float) -> None:
        storage = self._storage
        for stored in await storage.call(WorkflowLibrary(storage.database).all):
            days = stored.document.get("retention_days")
            if days and stored.updated_at < now - _SETTLING_SECONDS:
                await self._erase(stored.id, now - days * _DAY)

    async def _erase(self, workflow_id: str, before: float) -> None:
        storage = self._storage
        if (lock := await storage.try_lock(f"retention:{workflow_id}")) is None:
            return
        with lock:
            if erased := await storage.call_slow(erase_idle_conversations, storage, workflow_id, before):
                await storage.call_slow(storage.backend.scrub)
                logger.info("Erased %s of the workflow '%s'.", counted(erased, "idle conversation"), workflow_id)
