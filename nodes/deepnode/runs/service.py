"""Accepts messages and executes their runs, one at a time per conversation, in arrival order.

Whoever works on a run holds its lock. A queued or running run whose lock is free was cut off,
unless a server or a worker is up: it holds the server lock, and takes on every such run.
"""

import asyncio
import time
import uuid
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import well_formed
from deepnode.runs.attempt import Attempt, Wake
from deepnode.runs.builds import Builds
from deepnode.runs.decisions import Decisions
from deepnode.runs.events.log import EventLog
from deepnode.runs.events.writer import EventWriter
from deepnode.runs.history.objects import Run
from deepnode.runs.history.reading import RunHistory
from deepnode.runs.journals import abandon, cut_short
from deepnode.runs.late_messages import LateMessages
from deepnode.runs.log import log_run
from deepnode.runs.records import QueueEntry, RunRecords, SavedRun
from deepnode.runs.stop_monitor import StopMonitor
from deepnode.runs.tasks import Tasks
from deepnode.runs.usage.spending import Account
from deepnode.spec import limits
from deepnode.spec.control import Control, reason_to_supersede
from deepnode.spec.errors import ConfigError, ConflictError, DamagedStorageError, InputError
from deepnode.spec.events import Notice, Status
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.steps import StepResult
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Tally
from deepnode.storage.locks import HeldLock, poll_delays
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.runner import Verdict
from deepnode.workflow.validation import ValidWorkflow

SERVER_LOCK = "server"
# A run that exhausts the memory would otherwise take down one process after another, for good.
# After this many it is stopped. If even that kills a process, it is ended without being loaded.
_MOST_CRASHES = 4


def new_run_id() -> str:
    return uuid.uuid4().hex[:16]


def _last_sent(queue: Sequence[QueueEntry]) -> float | None:
    """When a person last sent a message that waits behind the first."""
    return next((entry.created_at for entry in reversed(queue[1:]) if entry.origin is None), None)


class Runs:
    def __init__(self, storage: Storage, wake: Wake | None = None) -> None:
        self._storage = storage
        self._wake = wake
        self._call = storage.call
        self.records = RunRecords(storage.database, storage.home)
        self.decisions = Decisions(storage, self.records)
        self.late_messages = LateMessages(storage.database, self.records, self.decisions)
        self.tasks = Tasks(storage.database, self.records)
        self.history = RunHistory(storage, self.records, self.decisions)
        self.events = EventLog(storage, self.records)
        self.stop_monitor = StopMonitor(storage, self.records)
        self.builds = Builds(storage)

    async def build(self, workflow: ValidWorkflow, base_dir: Path) -> BuiltWorkflow:
        return await self.builds.build(workflow, base_dir, await self._call(self._storage.credentials.version))

    async def get(self, run_id: str) -> Run:
        return await self._call(self.history.get, run_id)

    async def accept(
        self,
        run_id: str,
        workflow: ValidWorkflow,
        base_dir: Path,
        message: Message,
        key: str | None = None,
        replaces: str | None = None,
        alongside: Callable[[str], object] | None = None,
    ) -> str:
        """Saves a message as a queued run. What cannot run at all is refused, and nothing is saved.

        `alongside` is given the run's id in the same transaction, and can refuse it by raising.
        """
        message = replace(message, text=well_formed(message.text), files=Files(well_formed(Files(message.files).data)))
        message = replace(message, payload=well_formed(dict(message.payload)))
        limits.check_text(message.text)
        limits.check_attachments(message.files)
        if not message.text.strip() and not message.files:
            raise InputError("The message is empty. Send some text or a file.")
        await self.build(workflow, base_dir)
        woken: list[str] = []

        def add(message: Message) -> str:
            with self._storage.database.transaction():
                if alongside:
                    alongside(run_id)
                saved_as = self.records.add(run_id, workflow, base_dir, message, key, replaces)
                if saved_as == run_id:
                    woken[:] = self._take_in(run_id, workflow, message)
            return saved_as

        if message.files:
            saved_as = await self._storage.call_slow(self._add_with_files, add, message)
        else:
            saved_as = await self._call(add, message)
        if saved_as == run_id:
            log_run(run_id, "queued", workflow=workflow.id, user=message.speaker.user)
        for queue in woken:
            await self._wake_up(queue)
        return saved_as

    def _take_in(self, run_id: str, workflow: ValidWorkflow, message: Message) -> list[str]:
        """Counts a saved message, which may answer a question. Returns the queue of a task that it has answered."""
        conversation_id, answered = message.speaker.conversation_id(workflow.id), None
        is_answer = self.late_messages.answer_from_queue(conversation_id)
        if not is_answer and message.origin == "message" and workflow.has_background_tasks:
            waiting = (task for task in self.tasks.under_way(conversation_id) if task.status == "waiting")
            answered = next((task for task in waiting if self.late_messages.answer(conversation_id, task.id)), None)
        # An answer that a limit refused would leave its run waiting for ever.
        account = Account(self._storage.database, workflow, message.speaker.user, run_id)
        account.count_message(is_limited=not (is_answer or answered))
        return [answered.conversation_id] if answered else []

    async def _wake_up(self, queue: str) -> None:
        if self._wake:
            await self._wake(queue)

    def _add_with_files(self, add: Callable[[Message], str], message: Message) -> str:
        with Uploads(self._storage.database).staged(Files(message.files)) as files:
            return add(replace(message, files=files))

    async def decide(self, run_id: str, decisions: Sequence[Decision]) -> str:
        """Returns the id of the run's conversation."""
        saved = await self._call(self.records.load, run_id)
        if saved.status == "waiting":
            # If it cannot go on here, say for want of a key, it keeps waiting.
            await self.build(await self.builds.validate(saved.document), saved.base_dir)
        await self.change(run_id, self.decisions.decide, decisions)
        return saved.conversation_id

    async def change(self, run_id: str, write: Callable[..., Any], *arguments: Any) -> None:
        """For a request's write to a run's row. If that is locked, all who wait for it take up one thread."""
        await self._storage.call_in(f"change:{run_id}", partial(write, run_id, *arguments))

    async def send(self, workflow: ValidWorkflow, base_dir: Path, message: Message, control: Control) -> Run:
        """Accepts a message, and runs it in this process."""
        run_id = new_run_id()
        with await self._storage.lock(f"run:{run_id}"):
            await self.accept(run_id, workflow, base_dir, message)
            await self._wait_for_turn(run_id, message.speaker.conversation_id(workflow.id), control)
            await self.work(run_id, control)
        run = await self.get(run_id)
        if not run.joined_to:
            return run
        with suppress(ConflictError):  # Another process has it.
            return await self.resume(run.joined_to, replace(control, decisions=()))
        await self.events.until_idle(run.joined_to)
        return await self.get(run.joined_to)

    async def resume(self, run_id: str, control: Control) -> Run:
        """In this process, continues a run that waits or was cut off. One that has ended is returned as it is."""
        await self._call(self.decisions.reject_expired)
        lock = await self.try_lock(run_id)
        if lock is None:
            raise ConflictError(f"The run {run_id} is being worked on right now. Wait for it to pause or end.")
        with lock:
            row = await self._call(self.records.row, run_id)
            if row.status == "waiting" and control.decisions:
                await self.decide(run_id, control.decisions)
            elif row.status == "queued":
                await self._wait_for_turn(run_id, row.conversation_id, control)
            await self.work(run_id, control)
        return await self.get(run_id)

    async def forget(self, workflow_id: str, speaker: Speaker) -> None:
        """Clears what the workflow's agents remember of this conversation. Its runs stay in the history."""
        conversation_id, now = speaker.conversation_id(workflow_id), time.time()
        for entry in await self._call(self.records.queue, conversation_id):
            await self._end_unattended(entry.id, "the conversation was cleared", "queued", "running", "waiting")
        for thread_id in await self._call(self._storage.conversations.thread_ids, conversation_id):
            await self._storage.clear_thread(thread_id)
        await self._call(self.records.mark_cleared, conversation_id, now)

    async def try_lock(self, run_id: str) -> HeldLock | None:
        return await self._storage.try_lock(f"run:{run_id}")

    def was_cut_off(self, run_id: str, status: str) -> bool:
        """Blocking."""
        is_held = self._storage.locks.is_held
        return status in ("queued", "running") and not is_held(f"run:{run_id}") and not is_held(SERVER_LOCK)

    async def work(self, run_id: str, control: Control) -> None:
        """Takes a queued or running run to its next pause or its end. The caller holds its lock."""

        def begin() -> tuple[SavedRun, bytes]:
            saved = self.records.load(run_id)
            if saved.status == "running" or (
                saved.status == "queued" and not (saved.stop_reason or control.stop.reason)
            ):
                self.records.begin(saved)
            return saved, self._storage.credentials.version()

        async with self.stop_monitor.over(run_id, control.stop):
            saved, credentials_version = await self._call(begin)
            if saved.status not in ("queued", "running"):
                return
            if saved.stop_reason:
                control.stop.set(saved.stop_reason)
            elif saved.attempts >= _MOST_CRASHES:
                control.stop.set(f"{saved.attempts} processes in a row died while they worked on it")
            if saved.attempts > _MOST_CRASHES:
                await self.end(run_id, Verdict("stopped", f"Stopped because {control.stop.reason}."), for_good=True)
                return
            try:
                await self._attempt(saved, credentials_version, control)
            except DamagedStorageError as error:
                await self.end(run_id, Verdict("failed", f"The run failed. {error}", str(error)), for_good=True)

    async def _attempt(self, saved: SavedRun, credentials_version: bytes, control: Control) -> None:
        built = None
        try:
            if saved.status == "running" or not control.stop.reason:
                workflow = await self.builds.validate(saved.document)
                built = await self.builds.build(workflow, saved.base_dir, credentials_version)
        except ConfigError:
            if not control.stop.reason:
                await self._call(self.records.interrupt, saved)
                raise
        if built is None:
            await self.end(saved.id, Verdict("stopped", f"Stopped because {control.stop.reason}."))
        else:
            await self._run(saved, built, control)

    async def end(self, run_id: str, verdict: Verdict, *, for_good: bool = False) -> None:
        """Ends a run without executing it. What it has used so far still counts.

        Its unfinished turn joins the conversation with the next message, unless it is ended `for_good`.
        """
        writer, saved = self.events.writer(run_id, ""), await self._call(self.records.load, run_id)
        await writer.catch_up(saved.results)
        for node_id, result in (await cut_short(self._storage, run_id, verdict, saved.results)).items():
            await writer.batch.store(partial(self.records.results.save, run_id, node_id, result))
        if for_good:
            with suppress(DamagedStorageError):
                await abandon(self._storage, run_id)
        await self._conclude(saved, verdict, writer)

    async def _conclude(
        self, saved: SavedRun, verdict: Verdict, writer: EventWriter, results: Collection[StepResult] | None = None
    ) -> None:
        run_id = saved.id

        def ending() -> None:
            self.records.conclude(run_id, verdict, results)
            if verdict.status == "waiting":
                self.decisions.note_pause(run_id)
            elif saved.subagent:
                self.tasks.report(self.history.get(run_id))

        await writer.conclude(verdict.status, ending)
        if saved.subagent:
            await self._wake_up(saved.conversation_id.partition("#")[0])
        used = Tally.of(result.usage for result in results or ())
        totals = {"total_tokens": used.total_tokens, "cost_usd": used.cost_usd} if results else {}
        log_run(run_id, verdict.status, error=verdict.error, **totals)

    async def _run(self, saved: SavedRun, built: BuiltWorkflow, control: Control) -> None:
        writer = self.events.writer(saved.id, saved.conversation_id)
        attempt = Attempt(self._storage, self.records, saved, built, writer, self._wake)
        log_run(saved.id, "running")
        await self._conclude(saved, await attempt.run(control), writer, attempt.results.values())

    async def supersede(self, conversation_id: str, queue: Sequence[QueueEntry]) -> bool:
        """Lets a newer message act on the run at the head of the queue, if that waits or was cut off.

        It answers the run's question, or else stops the run, unless that waits for the owner. True if it did either.
        """
        first, is_waiting = queue[0], queue[0].status == "waiting"
        sent_at = _last_sent(queue)
        if sent_at is None or not (reason := reason_to_supersede(sent_at, first.updated_at if is_waiting else None)):
            return False
        if is_waiting:
            return await self._call(self._act_on_waiting, conversation_id, first, reason)
        is_cut_off = await self._call(self.was_cut_off, first.id, first.status)
        return is_cut_off and await self._end_unattended(first.id, reason, "queued", "running")

    def _act_on_waiting(self, conversation_id: str, first: QueueEntry, reason: str) -> bool:
        with self._storage.database.transaction():
            self.records.row(first.id, locked=True)
            queue = self.records.queue(conversation_id)
            if self.late_messages.answer_from_queue(conversation_id) or queue[:1] != [first]:
                return True
            is_newer = (_last_sent(queue) or 0) >= first.updated_at
            is_held = first.awaits_owner or self.decisions.open_in(self.records.row(first.id)).questions
            return is_newer and not is_held and self.records.request_stop(first.id, reason, "waiting")

    async def _end_unattended(self, run_id: str, reason: str, *only_from: Status) -> bool:
        """False if someone is working on it."""
        if lock := await self.try_lock(run_id):
            with lock:
                await self._call(self.records.request_stop, run_id, reason, *only_from)
                await self.work(run_id, Control())
        return lock is not None

    async def _wait_for_turn(self, run_id: str, conversation_id: str, control: Control) -> None:
        """Returns early when it is stopped in the queue."""
        has_said_so = False
        for delay in poll_delays():
            queue = await self._call(self.records.queue, conversation_id)
            # Another process may have asked it to stop, too.
            if (
                control.stop.reason
                or run_id not in [entry.id for entry in queue[1:]]
                or run_id in dict(await self._call(self.records.stop_requests))
            ):
                return
            if await self._call(self.decisions.reject_expired) or await self.supersede(conversation_id, queue):
                continue
            if not has_said_so:
                control.emit(Notice(kind="queued", text=f"Queued behind the run {queue[0].id}."))
                has_said_so = True
            await asyncio.sleep(delay)
