"""Accepts messages and executes their runs, one at a time per conversation, in arrival order.

Whoever works on a run holds its lock. An unfinished run that is not waiting, and whose lock is
free, was cut off.
"""

import asyncio
import uuid
from dataclasses import replace
from pathlib import Path

from deepnode.runs.records import QueueEntry, RunRecords, RunSummary, SavedRun
from deepnode.runs.view import UNFINISHED, Run
from deepnode.spec import limits
from deepnode.spec.control import ABANDONED, SUPERSEDED, Control
from deepnode.spec.errors import ConfigError, InputError
from deepnode.spec.events import Notice
from deepnode.spec.identity import Speaker
from deepnode.spec.text import well_formed
from deepnode.storage.locks import HeldLock, poll_delays
from deepnode.storage.storage import Storage
from deepnode.workflow.building import BuiltWorkflow, build_workflow
from deepnode.workflow.runner import Message, NodeResult, Verdict, Walk
from deepnode.workflow.validation import ValidWorkflow, validate

_CACHED_BUILDS = 64


class Runs:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.records = RunRecords(storage.database)
        self._builds: dict[tuple[str, Path, bytes], BuiltWorkflow] = {}

    async def build(self, workflow: ValidWorkflow, base_dir: Path) -> BuiltWorkflow:
        key = (workflow.digest, base_dir, await self._storage.call(self._storage.credentials.version))
        built = self._builds.pop(key, None) or await asyncio.to_thread(
            build_workflow, workflow, self._storage, base_dir
        )
        self._builds[key] = built
        if len(self._builds) > _CACHED_BUILDS:
            del self._builds[next(iter(self._builds))]
        return built

    async def get(self, run_id: str) -> Run:
        return await self._storage.call(self.records.view, run_id)

    async def send(self, workflow: ValidWorkflow, base_dir: Path, message: Message, control: Control) -> Run:
        """Saves the message and runs it. What cannot run at all is refused, and nothing is saved."""
        message = replace(message, text=well_formed(message.text), files=well_formed(dict(message.files)))
        limits.check_text(message.text)
        limits.check_attachments(message.files)
        if not message.text.strip() and not message.files:
            raise InputError("The message is empty. Send some text or a file.")
        built = await self.build(workflow, base_dir)
        run_id = uuid.uuid4().hex[:16]
        with self._storage.locks.take(f"run:{run_id}"):
            await self._storage.call(self.records.add, run_id, workflow, base_dir, message)
            await self._execute(run_id, built, SavedRun("queued", workflow.document, base_dir, message, {}), control)
        return await self.get(run_id)

    async def resume(self, run_id: str, control: Control) -> Run:
        """Continues a run that waits or was cut off. One that has ended is returned as it is."""
        lock = self._try_lock(run_id)
        if lock is None:
            raise InputError(f"The run {run_id} is being worked on right now. Wait for it to pause or end.")
        with lock:
            run = await self.get(run_id)
            if run.status not in UNFINISHED:
                return run
            waiting = [approval.id for approval in run.approvals]
            for decision in control.decisions:
                if decision.approval_id not in waiting:
                    raise InputError(
                        f"The run has no approval '{decision.approval_id}' waiting. "
                        f"Those waiting are: {', '.join(waiting) or 'none'}."
                    )
            await self._continue(run_id, control)
        return await self.get(run_id)

    async def forget(self, workflow_id: str, speaker: Speaker) -> None:
        """Clears what the workflow's agents remember of this conversation."""
        storage = self._storage
        for thread_id in await storage.call(storage.conversations.thread_ids, speaker.conversation_id(workflow_id)):
            with await asyncio.to_thread(storage.locks.take, f"turn:{thread_id}"):
                await storage.call(storage.conversations.clear, thread_id)

    def was_cut_off(self, run: RunSummary) -> bool:
        lock = self._try_lock(run.id) if run.status in ("queued", "running") else None
        if lock:
            lock.release()
        return lock is not None

    def _try_lock(self, run_id: str) -> HeldLock | None:
        return self._storage.locks.try_take(f"run:{run_id}")

    async def _continue(self, run_id: str, control: Control) -> None:
        saved = await self._storage.call(self.records.load, run_id)
        if saved.status not in UNFINISHED:
            return
        try:
            built = await self.build(validate(saved.document), saved.base_dir)
        except ConfigError:
            if not control.stop.reason:
                raise
            await self._conclude_unwalked(run_id, control.stop.reason)
        else:
            await self._execute(run_id, built, saved, control)

    async def _conclude_unwalked(self, run_id: str, reason: str) -> None:
        await self._storage.call(self.records.conclude, run_id, Verdict("stopped", f"Stopped because {reason}."))

    async def _execute(self, run_id: str, built: BuiltWorkflow, saved: SavedRun, control: Control) -> None:
        call = self._storage.call
        if saved.status == "queued" and not await self._wait_for_turn(run_id, control):
            await self._conclude_unwalked(run_id, str(control.stop.reason))
            return
        await call(self.records.set_status, run_id, "running")

        async def save(node_id: str, result: NodeResult) -> None:
            await call(self.records.save_result, run_id, node_id, result)

        walk = Walk(built, run_id, saved.message, saved.results, save)
        try:
            verdict = await walk.run(control)
        except Exception:
            if saved.status == "waiting":
                await call(self.records.set_status, run_id, "waiting")
            raise
        await call(self.records.conclude, run_id, verdict)

    async def _wait_for_turn(self, run_id: str, control: Control) -> bool:
        """False when it was stopped in the queue."""
        has_said_so = False
        for delay in poll_delays():
            if control.stop.reason:
                break
            queue = await self._storage.call(self.records.queue, run_id)
            if queue[0].id == run_id:
                return True
            if await self._clear_away(queue[0], newest_arrival=queue[-1].created_at):
                continue
            if not has_said_so:
                control.emit(Notice(kind="queued", text=f"Queued behind the run {queue[0].id}."))
                has_said_so = True
            await asyncio.sleep(delay)
        return False

    async def _clear_away(self, first: QueueEntry, newest_arrival: float) -> bool:
        """Stops the run at the head of the queue if it was cut off, or if a message came after it paused."""
        if first.status == "waiting" and newest_arrival < first.updated_at:
            return False
        lock = self._try_lock(first.id)
        if lock is None:
            return False
        with lock:
            # It may have moved on between the look at the queue and the lock.
            if first in await self._storage.call(self.records.queue, first.id):
                control = Control()
                control.stop.set(SUPERSEDED if first.status == "waiting" else ABANDONED)
                await self._continue(first.id, control)
        return True
