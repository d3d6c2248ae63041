"""Accepts messages and has their runs executed, one at a time per conversation.

Whoever works on a run holds its lock. A queued or running run whose lock is free was cut off,
unless a server or a worker is up: it holds the server lock, and takes on every such run.
Who may do what is decided in `deepnode.conversations`, and not here.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from deepnode.plumbing.redaction import redact
from deepnode.runs import topics
from deepnode.runs.attempt import Wake
from deepnode.runs.builds import Builds
from deepnode.runs.events.log import EventLog
from deepnode.runs.executor import Executor
from deepnode.runs.handovers import PersonsReply
from deepnode.runs.head_start import HeadStart, LocalWorker
from deepnode.runs.history.objects import Run
from deepnode.runs.intake import Accepted, NewRun, checked
from deepnode.runs.log import in_run, log_run
from deepnode.runs.record import ACTIVE, RunRecord, new_run_id
from deepnode.runs.store import RunStore
from deepnode.runs.usage.reached_totals import ReachedTotals
from deepnode.runs.usage.spending import TotalReachedError
from deepnode.spec.control import Control
from deepnode.spec.endings import Cause, Stop
from deepnode.spec.errors import ConfigError, ConflictError, DeepNodeError, StorageError
from deepnode.spec.events import Notice
from deepnode.spec.pauses import Decision
from deepnode.spec.triggers import Message
from deepnode.storage.locks import HeldLock, poll_delays
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.validation import ValidWorkflow
from deepnode.workflow.verdict import Verdict

logger = logging.getLogger("deepnode")

T = TypeVar("T")

SERVER_LOCK = "server"
_STOP_SECONDS = 5


class Runs(RunStore):
    def __init__(
        self, storage: Storage, wake: Wake | None = None, *, works: bool = True, worker: LocalWorker | None = None
    ) -> None:
        """Without `wake`, runs go on only in `send` and `resume`. With `works` off, workers execute them."""
        super().__init__(storage)
        self._wake = wake
        self._works = works
        self._worker = worker
        self._call = storage.call
        self.events = EventLog(storage, self.records)
        self.builds = Builds(storage)
        self._executor = Executor(self, self.builds, self.events, wake)

    async def build(
        self, workflow: ValidWorkflow, base_dir: Path, credentials_version: bytes | None = None
    ) -> BuiltWorkflow:
        if credentials_version is None:
            credentials_version = await self._call(self.storage.credentials.version)
        return await self.builds.build(workflow, base_dir, credentials_version)

    async def get(self, run_id: str) -> Run:
        return await self._call(self.history.get, run_id)

    async def record(self, run_id: str) -> RunRecord:
        return await self._call(self.records.get, run_id)

    async def settled(self, run_id: str) -> Run:
        """Once it has ended or waits."""
        while True:
            await self.events.until_idle(run_id)
            if (run := await self.get(run_id)).status not in ACTIVE:
                return run
            self.require_open(run_id)

    async def until_its_turn(self, run_id: str, every_seconds: float) -> AsyncIterator[RunRecord]:
        """The run, or the one that it has joined, again and again until that has begun, or a pause holds it up."""
        record = await self.record(run_id)
        if record.status != "queued" and not record.joined_to:
            yield record
            return
        with self.storage.database.changes.watch(topics.of_conversation(record.conversation_id)) as watch:
            while True:
                record = await self.record(record.id)
                while record.joined_to:
                    record = await self.record(record.joined_to)
                yield record
                if record.status != "queued" or await self._call(self.records.queues.is_held_up, record.id):
                    return
                self.require_open(record.id)
                while not await watch.changed(every_seconds):
                    yield record

    def require_open(self, run_id: str) -> None:
        if self.events.is_closing:
            raise DeepNodeError(f"The server is shutting down. The run {run_id} is saved, and goes on when it is back.")

    async def change(self, subject: str, write: Callable[[], T]) -> T:
        """For a request's write to a run or a conversation. If that is locked, all who wait take up one thread."""
        return await self.storage.call_in(f"change:{subject}", write)

    # In the background

    async def submit(self, new: NewRun) -> str:
        """Returns the run's id, once the message is saved."""
        run_id, accepted = new_run_id(), None
        new, built = await self._runnable(new)
        head_start = await self._offer(run_id, new, built)
        try:
            accepted = await self._accept(run_id, new, may_begin=head_start is not None)
        finally:
            if head_start:
                head_start.complete(accepted.begun if accepted else None)
        if accepted.begun:
            await asyncio.sleep(0)  # The worker goes first, so that waiting for the run takes no look at the database.
        if new.asks_for_person is not None:
            await self._executor.stop_monitor.look_for_takeovers()
        for queue in accepted.queues:
            await self._wake_up(queue, is_urgent=new.is_urgent)
        return accepted.run_id

    async def _runnable(self, new: NewRun) -> tuple[NewRun, BuiltWorkflow]:
        """What cannot run at all is refused, and nothing is saved."""
        new = replace(new, message=checked(new.message))
        return new, await self.build(new.workflow, new.base_dir, new.credentials_version)

    async def _offer(self, run_id: str, new: NewRun, built: BuiltWorkflow) -> HeadStart | None:
        """Storing files may take long, and the conversation's other messages must not wait for that."""
        worker = self._worker
        if worker is None or new.message.files or not worker.is_free_for(new.conversation_id, is_urgent=new.is_urgent):
            return None
        if (lock := await self.storage.try_lock(f"run:{run_id}", for_other_task=True)) is None:
            return None
        if not worker.is_free_for(new.conversation_id, is_urgent=new.is_urgent):
            lock.release()
            return None
        head_start = HeadStart(run_id, lock, built)
        work = partial(self._executor.work_at_once, head_start)
        worker.start(new.conversation_id, partial(self._work_under, lock, run_id, work), is_urgent=new.is_urgent)
        return head_start

    async def _accept(self, run_id: str, new: NewRun, *, may_begin: bool = False) -> Accepted:
        try:
            if new.message.files:
                accepted = await self.storage.call_slow(self.intake.accept_with_files, run_id, new)
            else:
                accepted = await self._call(self.intake.accept, run_id, new, may_begin=may_begin)
        except TotalReachedError as refusal:
            await self._call(ReachedTotals(self.storage.database).note, new.workflow, refusal.limit)
            raise
        if accepted.run_id == run_id:
            log_run(run_id, "queued", workflow=new.workflow.id, user=new.message.speaker.user)
        return accepted

    async def _wake_up(self, queue: str, *, is_urgent: bool = True) -> None:
        if self._wake:
            await self._wake(queue, is_urgent=is_urgent)

    async def decide(self, run_id: str, decisions: Sequence[Decision]) -> None:
        saved = await self._call(self.records.load, run_id)
        if saved.record.status == "waiting" and any(each.decision != "reject" for each in decisions):
            # If it cannot go on here, say for want of a key, it keeps waiting. A rejection needs nothing.
            await self.build(await self.builds.validate(saved.document), saved.base_dir)
        await self.change(run_id, lambda: self.decisions.decide(run_id, decisions))
        await self._wake_up(saved.record.conversation_id)

    async def reply(self, latest: RunRecord, reply: PersonsReply, timeout_hours: float) -> str:
        """A person's, in the conversation whose last run is `latest`. Returns the id of the reply's run."""

        def store() -> str:
            database = self.storage.database
            with Uploads(database).staged(reply.files) as files, database.transaction():
                WorkflowLibrary(database).require_undeleted(latest.workflow_id)
                return self.handovers.reply(latest, replace(reply, files=files), timeout_hours)

        reply_id = await self.change(latest.conversation_id, store)
        await self._executor.stop_monitor.look_for_takeovers()
        await self._wake_up(latest.conversation_id)
        return reply_id

    async def give_back(self, conversation_id: str, author: str) -> bool:
        """False if no person had it."""
        queues = await self.change(conversation_id, partial(self.handovers.give_back, conversation_id, author))
        for queue in queues:
            await self._wake_up(queue, is_urgent=queue == conversation_id)
        return bool(queues)

    async def stop(self, records: Sequence[RunRecord], cause: Cause) -> None:
        """For the server's own reasons, which no rule stands against."""
        for record in reversed(records):  # The last one first, so that none starts when the one before it ends.
            await self.change(record.id, partial(self.lifecycle.request_stop, record.id, cause))
        for record in records:
            await self.carry_out_stop(record, cause)

    async def carry_out_stop(self, record: RunRecord, cause: Cause) -> None:
        """For a run whose stop has been requested. Returns once it has stopped, whichever process has it."""
        is_here = self._executor.stop_monitor.stop(record.id, Stop.because(cause))
        # Ending it calls no model and no tool, so it need not wait its turn. One that has begun needs a worker's files.
        # A postponed one does wait, as a message that has passed it may be at work.
        is_postponed = record.retry_at is not None and self._wake is not None
        if not (is_here or is_postponed) and (self._works or record.status == "queued"):
            await self.try_work(record.id)
        await self._wake_up(record.conversation_id)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.events.until_idle(record.id), _STOP_SECONDS)

    async def forget(self, conversation_id: str, *, keeps_recall: bool = False) -> None:
        """Clears what the workflow's agents remember of a conversation. Its runs stay in the history."""
        now = time.time()
        for thread_id in await self._call(self.storage.conversations.thread_ids, conversation_id):
            await self.storage.clear_thread(thread_id, keeps_recall=keeps_recall)
        await self._call(self.lifecycle.clear, conversation_id, now)

    async def try_lock(self, run_id: str) -> HeldLock | None:
        return await self.storage.try_lock(f"run:{run_id}")

    async def try_work(self, run_id: str) -> bool:
        """Takes it to its next pause or its end. False if someone else is working on it."""
        if (lock := await self.try_lock(run_id)) is None:
            return False
        await self._work_under(lock, run_id, partial(self._executor.work, run_id, Control()))
        return True

    async def _work_under(self, lock: HeldLock, run_id: str, work: Callable[[], Awaitable[None]]) -> None:
        with lock, in_run(run_id):
            try:
                await work()
            except StorageError:
                raise
            except Exception as error:
                if not isinstance(error, DeepNodeError):
                    logger.exception("The run failed unexpectedly")
                await self._executor.end(run_id, Verdict.failed(redact(str(error))))

    # In the foreground, for the terminal and test cases

    async def send(self, workflow: ValidWorkflow, base_dir: Path, message: Message, control: Control) -> Run:
        """Accepts a message, and runs it in this process."""
        run_id = new_run_id()
        new, _ = await self._runnable(NewRun(workflow, base_dir, message))
        with await self.storage.lock(f"run:{run_id}"):
            await self._accept(run_id, new)
            await self._wait_for_turn(run_id, new.conversation_id, control)
            await self._executor.work(run_id, control)
        run = await self.get(run_id)
        if not run.joined_to:
            return run
        with suppress(ConflictError):  # Another process has it.
            return await self.resume(run.joined_to, replace(control, decisions=()))
        return await self.settled(run.joined_to)

    async def resume(self, run_id: str, control: Control) -> Run:
        """In this process, continues a run that waits or was cut off. One that has ended is returned as it is."""
        await self._call(self.enforce_time_limits)
        lock = await self.try_lock(run_id)
        if lock is None:
            raise ConflictError(f"The run {run_id} is being worked on right now. Wait for it to pause or end.")
        with lock:
            record = await self.record(run_id)
            is_decided_now = record.status == "waiting" and control.decisions
            if is_decided_now:
                await self.decide(run_id, control.decisions)
            elif record.status == "queued":
                await self._wait_for_turn(run_id, record.conversation_id, control)
            try:
                await self._executor.work(run_id, control)
            except ConfigError as error:
                if not is_decided_now:
                    raise
                await self._executor.end(run_id, Verdict.failed(redact(str(error))))  # The rejection stands.
        return await self.get(run_id)

    def was_cut_off(self, run_id: str, status: str) -> bool:
        """Blocking."""
        is_held = self.storage.locks.is_held
        return status in ACTIVE and not is_held(f"run:{run_id}") and not is_held(SERVER_LOCK)

    async def _wait_for_turn(self, run_id: str, conversation_id: str, control: Control) -> None:
        """Returns early when it is stopped in the queue, by this process or another."""
        has_said_so = False
        for delay in poll_delays():
            queue = await self._call(self.records.queues.of, conversation_id)
            is_behind = run_id in [entry.id for entry in queue[1:]]
            if control.stop.given or not is_behind or run_id in await self._call(self.records.stop_requests):
                return
            if await self._call(self.enforce_time_limits):
                continue
            first = queue[0]
            if await self._call(self.was_cut_off, first.id, first.status) and await self._end_cut_off(first.id):
                continue
            if not has_said_so:
                control.emit(Notice(kind="queued", text=f"Queued behind the run {first.id}."))
                has_said_so = True
            await asyncio.sleep(delay)

    async def _end_cut_off(self, run_id: str) -> bool:
        """False if someone has taken it on meanwhile."""
        if lock := await self.try_lock(run_id):
            with lock:
                if await self._call(self.records.is_active, run_id):
                    await self._call(self.lifecycle.request_stop, run_id, "cut_off")
                    await self._executor.work(run_id, Control())
        return lock is not None
