"""Takes a queued or running run to its next pause or its end. Its caller holds the run's lock."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from deepnode.runs.attempt import Attempt, Wake
from deepnode.runs.builds import Builds
from deepnode.runs.events.log import EventLog
from deepnode.runs.events.writer import EventWriter
from deepnode.runs.head_start import HeadStart
from deepnode.runs.journals import abandon, results_so_far
from deepnode.runs.kept_connections import KeptConnections
from deepnode.runs.log import log_run
from deepnode.runs.record import ACTIVE, RunRecord, is_dropped
from deepnode.runs.records import SavedRun
from deepnode.runs.staff import RunStaff, unheard_records
from deepnode.runs.stop_monitor import StopMonitor
from deepnode.runs.store import RunStore
from deepnode.runs.traces.switch import traces
from deepnode.runs.untold_failures import UntoldFailures
from deepnode.runs.usage.lost_calls import book_lost_calls
from deepnode.spec.control import Control
from deepnode.spec.endings import Stop
from deepnode.spec.errors import ConfigError, DamagedStorageError
from deepnode.spec.events import Outcome
from deepnode.spec.handover import Takeover
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Tally
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.verdict import Verdict

# A run that exhausts the memory would otherwise take down one process after another, for good.
# After this many it is stopped. If even that kills a process, it is ended without being loaded.
_MOST_CRASHES = 4
_HELD = Verdict("waiting", None, "")


class Executor:
    def __init__(self, store: RunStore, builds: Builds, events: EventLog, wake: Wake | None) -> None:
        self._store = store
        self._storage = store.storage
        self._call = store.storage.call
        self._builds = builds
        self._events = events
        self._wake = wake
        self._connections = KeptConnections()
        # A test case leaves nothing behind.
        self._traces = traces() if store.storage.stand_ins is None else None
        self.stop_monitor = StopMonitor(store.storage, store.records)

    async def work(self, run_id: str, control: Control) -> None:
        def begin() -> tuple[SavedRun, bytes]:
            saved = self._store.records.load(run_id)
            record = saved.record
            is_stopped = record.stop_request or control.stop.given
            is_due = record.status == "running" or (record.status == "queued" and not is_stopped)
            if is_due and not self._store.lifecycle.begin(record):
                return begin()  # It has just been kept for a person.
            if record.status == "running":
                with suppress(DamagedStorageError):  # The attempt meets it too, and ends the run.
                    book_lost_calls(self._storage, saved)
            return saved, self._storage.credentials.version()

        takeover = Takeover()
        async with self.stop_monitor.over(run_id, control.stop, takeover):
            saved, credentials_version = await self._call(begin)
            record = saved.record
            if record.status not in ACTIVE:
                return
            if record.stop_request:
                control.stop.set(Stop.because(record.stop_request))
            elif record.attempts >= _MOST_CRASHES:
                control.stop.set(Stop("crashes", f"{record.attempts} processes in a row died while they worked on it"))
            if record.attempts > _MOST_CRASHES and control.stop.given:
                await self.end(run_id, Verdict.stopped(control.stop.given), for_good=True)
                return
            await self._attempt(saved, partial(self._build, saved, credentials_version), control, takeover)

    async def work_at_once(self, head_start: HeadStart) -> None:
        async def built() -> BuiltWorkflow:
            return head_start.built

        control, takeover = Control(), Takeover()
        async with self.stop_monitor.over(head_start.run_id, control.stop, takeover):
            if saved := await head_start.begun():
                with self._events.at_work(head_start.run_id):
                    await self._attempt(saved, built, control, takeover)

    async def _build(self, saved: SavedRun, credentials_version: bytes) -> BuiltWorkflow:
        workflow = await self._builds.validate(saved.document)
        return await self._builds.build(workflow, saved.base_dir, credentials_version)

    async def _attempt(
        self, saved: SavedRun, build: Callable[[], Awaitable[BuiltWorkflow]], control: Control, takeover: Takeover
    ) -> None:
        try:
            await self._build_and_run(saved, build, replace(control, staff=await self._staff_for(saved, takeover)))
        except DamagedStorageError as error:
            await self.end(saved.record.id, Verdict.failed(str(error)), for_good=True)

    async def _staff_for(self, saved: SavedRun, takeover: Takeover) -> RunStaff:
        record, store = saved.record, self._store
        if saved.is_with_person:
            takeover.begin()
        unheard = (
            await self._call(unheard_records, store.records, record.conversation_id) if saved.follows_person else []
        )
        # A test case plays the server's part, so that its agent has the tools that customers meet.
        has_inbox = self._wake is not None or self._storage.stand_ins is not None
        return RunStaff(store, record, takeover, unheard, has_inbox=has_inbox)

    async def _build_and_run(
        self, saved: SavedRun, build: Callable[[], Awaitable[BuiltWorkflow]], control: Control
    ) -> None:
        record = saved.record
        if (record.status == "queued" or record.kind == "handover") and control.stop.given:
            return await self.end(record.id, Verdict.stopped(control.stop.given))
        try:
            built = await build()
        except ConfigError:
            if control.stop.given:
                return await self.end(record.id, Verdict.stopped(control.stop.given))
            await self._call(self._store.lifecycle.interrupt, record)
            raise
        return await self._run(saved, built, control)

    async def _run(self, saved: SavedRun, built: BuiltWorkflow, control: Control) -> None:
        record = saved.record
        writer = self._events.writer(record.id, record.conversation_id)
        attempt = Attempt(self._store, saved, built, writer, self._wake)
        log_run(record.id, "running")
        connections, verdict = self._connections.take(record.id), None
        try:
            verdict = await attempt.run(replace(control, connections=connections, exposure=saved.message.exposure))
        finally:
            is_paused = verdict and verdict.status == "waiting"
            await (self._connections.keep(record.id, connections) if is_paused else connections.close())
        if verdict:
            heard = [each.id for each in control.staff.records] if control.staff else []
            await self._conclude(record, verdict, writer, attempt.results, heard)
        else:
            log_run(record.id, "postponed")

    async def end(self, run_id: str, verdict: Verdict, *, for_good: bool = False) -> None:
        """Ends a run without executing it. What it has used and done so far still counts.

        Its unfinished turn joins the conversation with the next message, unless it is ended `for_good`.
        """
        writer, saved = self._events.writer(run_id, ""), await self._call(self._store.records.load, run_id)
        await writer.catch_up(saved.results)
        unfinished = await results_so_far(self._storage, run_id, verdict, saved.results)
        for node_id, result in unfinished.items():
            await writer.batch.store(partial(self._store.records.results.save, run_id, node_id, result))
        if for_good:
            with suppress(DamagedStorageError):
                await abandon(self._storage, run_id)
        await self._conclude(saved.record, verdict, writer, saved.results | unfinished)

    async def _conclude(
        self,
        record: RunRecord,
        verdict: Verdict,
        writer: EventWriter,
        results: Mapping[str, StepResult],
        heard: Sequence[str] = (),
    ) -> None:
        """`heard` has the ids of the hand-overs whose records its agents were given."""
        store = self._store
        actions = sorted((each for result in results.values() for each in result.actions), key=lambda each: each.at)

        def store_verdict(verdict: Verdict) -> Outcome:
            if verdict.status == "waiting":
                store.decisions.note_pause(record.id, actions)
            elif store.lifecycle.end(record, verdict, actions, store.history.actions_reported_by(record)):
                store.records.results.finalise(record.id, verdict, results.values())
                if is_dropped(record.kind, verdict.ending, verdict.cause) and not record.stop_request:
                    UntoldFailures(self._storage.database).note(record)
                if record.kind == "task":
                    store.tasks.report(store.history.get(record.id))
                # A silent turn is not remembered.
                if heard and verdict.ending != "silent" and any(result.messages for result in results.values()):
                    store.lifecycle.note_heard(heard)
            elif verdict.speaks and store.records.is_active(record.id):
                # A person took over as it ended. A message is theirs to answer, and any other answer keeps.
                instead = Verdict.stopped(Stop.because("handed_over")) if record.kind == "message" else _HELD
                return store_verdict(instead)
            return verdict.status

        await writer.conclude(verdict.status, partial(store_verdict, verdict))
        if record.kind == "task" and self._wake:
            await self._wake(record.users_conversation_id, is_urgent=False)
        used = Tally.of(result.usage for result in results.values())
        totals = {"total_tokens": used.total_tokens, "cost_usd": used.cost_usd} if results else {}
        log_run(record.id, verdict.status, error=verdict.error, **totals)
        if self._traces:
            await self._storage.call_slow(self._traces.send, store, record.id, results)
