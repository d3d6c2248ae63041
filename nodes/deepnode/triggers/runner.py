"""Runs one trigger, in whichever server process gets the lock of its source. It is the trigger's context."""

import asyncio
import logging
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from deepnode.conversations.service import Conversations
from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.runs.intake import NewRun
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Recipient
from deepnode.spec.errors import StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message, TriggerState
from deepnode.storage.locks import HeldLock
from deepnode.triggers import records
from deepnode.triggers.bindings import Binding, cause_of
from deepnode.workflow.validation import ValidWorkflow

logger = logging.getLogger("deepnode")

_TAKEOVER_SECONDS = 2
_LOCK_CHECK_SECONDS = 1
# A trigger that fails as soon as it listens is never shown as online.
_SETTLING_SECONDS = 0.25
_TIDY_SECONDS = 3600


class TriggerRunner:
    def __init__(self, binding: Binding, conversations: Conversations) -> None:
        self.binding = binding
        self.source = binding.source
        self.conversations = conversations
        self.storage = conversations.runs.storage
        self.call = self.storage.call
        self._reported: tuple[TriggerState, str, str | None] | None = None
        self._reports_itself = False
        binding.trigger.context = self

    # The context

    @property
    def config(self) -> Any:
        return self.binding.config

    @property
    def description(self) -> str:
        return str(self.binding.document.get("description", ""))

    @property
    def timezone(self) -> str:
        return self.binding.timezone

    async def submit(self, message: Message, key: str = "") -> str:
        own = replace(message, trigger=f"#{self.binding.node_id}")
        return await self.conversations.send(NewRun(await self.workflow(), self.storage.home, own, self.run_key(key)))

    async def report(self, state: TriggerState, detail: str = "", *, name: str | None = None) -> None:
        self._reports_itself = True
        await self._report(state, detail, name)

    async def note(self, key: str) -> Any:
        return await self.call(records.note, self.storage.database, self.binding.spec.type, key)

    async def set_note(self, key: str, value: Any, *, days: float | None = None) -> None:
        await self.call(records.set_note, self.storage.database, self.binding.spec.type, key, value, days)

    # For the server

    async def workflow(self) -> ValidWorkflow:
        return await self.conversations.runs.builds.validate(self.binding.document)

    def run_key(self, key: str) -> str | None:
        return f"{self.source}:{key}" if key else None

    async def reported(self, rows: Sequence[Any]) -> tuple[TriggerState, str, str | None] | None:
        """Its state, detail and name, from the rows of all sources. None until it has reported."""
        return next(((row.state, row.detail, row.name) for row in rows if row.source == self.source), None)

    async def recipient(self, speaker: Speaker) -> tuple[float, Recipient] | None:
        """For a channel: whose conversation that is, and when they last wrote here."""
        return None

    def audience_of(self, recipient: Recipient) -> Audience | None:
        """For a channel: who they are to the workflow. None if they are not let in."""
        return None

    def is_group(self, recipient: Recipient) -> bool:
        """For a channel: whether others read along with them."""
        return False

    async def facts(self) -> Mapping[str, Any]:
        return await self.binding.trigger.facts()

    def warn(self, text: str) -> None:
        workflow_id, node_id = self.binding.place
        logger.warning("The trigger '%s' of the workflow '%s': %s", node_id, workflow_id, redact(text))

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            with suppress(StorageError):  # The supervisor tells of an outage.
                if lock := await self.storage.try_lock(self.source):
                    try:
                        await self._while_held(lock)
                    finally:
                        lock.release()
            await asyncio.sleep(_TAKEOVER_SECONDS)

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        """What runs side by side once the trigger has connected."""
        return [self._listen(), self._tidy()]

    async def _while_held(self, lock: HeldLock) -> None:
        self._reported = None
        working = asyncio.create_task(self._keep_trying())
        try:
            while await self.call(lock.is_held):  # noqa: ASYNC110
                await asyncio.sleep(_LOCK_CHECK_SECONDS)
        finally:
            await cancel(working)
            with suppress(StorageError):  # It must not take the place of a cancellation.
                if await self.call(lock.is_held):
                    await self._report("connecting")

    async def _keep_trying(self) -> None:
        await self._report("connecting")
        for delay in backoff():
            try:
                await self._work()
            except Exception as error:
                await self._report("problem", cause_of(error))
            await asyncio.sleep(delay)

    async def _work(self) -> None:
        self._reports_itself, tasks = False, []
        try:
            await self.binding.trigger.connect()
            tasks = [asyncio.create_task(job) for job in self.jobs()]
            await asyncio.wait(tasks, timeout=_SETTLING_SECONDS, return_when=asyncio.FIRST_EXCEPTION)
            while not (failure := next((task.exception() for task in tasks if task.done()), None)):
                if not self._reports_itself:
                    await self._report("online")
                await asyncio.wait(tasks, timeout=_TAKEOVER_SECONDS, return_when=asyncio.FIRST_EXCEPTION)
            raise failure
        finally:
            await cancel(*tasks)
            try:
                await self.binding.trigger.close()
            except Exception as error:  # It must not take the place of a cancellation.
                self.warn(cause_of(error))

    async def _listen(self) -> None:
        await self.binding.trigger.listen()
        await asyncio.Event().wait()

    async def _tidy(self) -> None:
        while True:
            with suppress(StorageError):
                await self.call(records.drop_old_rows, self.storage.database, self.source)
            await asyncio.sleep(_TIDY_SECONDS)

    async def _report(self, state: TriggerState, detail: str = "", name: str | None = None) -> None:
        if (state, detail, name) == self._reported:
            return
        if detail:
            self.warn(detail)
        workflow_id, node_id = self.binding.place
        row = {"source": self.source, "workflow_id": workflow_id, "node_id": node_id, "state": state}
        row |= well_formed({"detail": redact(detail), **({"name": name} if name else {})})
        with suppress(StorageError):  # The next report stores it.
            await self.call(records.report, self.storage.database, **row)
            self._reported = (state, detail, name)
