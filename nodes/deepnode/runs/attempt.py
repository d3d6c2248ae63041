"""One process's work on a run, to its next pause or its end. It stores what the nodes report, and is their context."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

from deepnode.runs.current import CurrentRun, current_run
from deepnode.runs.events.writer import EventWriter
from deepnode.runs.journals import journals_of, nodes_under_way, with_work_so_far
from deepnode.runs.node_results import encoded, without_conversation
from deepnode.runs.postponing import may_wait, next_wait
from deepnode.runs.record import UNATTENDED
from deepnode.runs.records import SavedRun
from deepnode.runs.rewinding import rewind
from deepnode.runs.store import RunStore
from deepnode.runs.tasks import describe_task
from deepnode.runs.usage.budget import Budget
from deepnode.runs.usage.spending import Account
from deepnode.runs.usage.stored_files import stored_files
from deepnode.spec.background import Assignment
from deepnode.spec.control import Control, LateMessage, RunContext
from deepnode.spec.endings import Stop
from deepnode.spec.errors import Postponed
from deepnode.spec.events import ApprovalRequested, Decided, Event, Notice, QuestionAsked, RunStatus, UsageUpdated
from deepnode.spec.pauses import Decision
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.runner import CleanUp, Runner
from deepnode.workflow.verdict import Verdict

# A run mostly pauses within this time, and a reader of the event then finds it waiting.
_PAUSE_SECONDS = 0.5


class Wake(Protocol):
    async def __call__(self, conversation_id: str, /, *, is_urgent: bool) -> None:
        """Has a queue worked off soon, and first if a person waits for it. Only a server or a worker can."""


class Attempt(RunContext):
    takes_early_decisions = True

    def __init__(
        self, store: RunStore, saved: SavedRun, built: BuiltWorkflow, writer: EventWriter, wake: Wake | None
    ) -> None:
        record, storage = saved.record, store.storage
        self.history, self.is_one_off = saved.message.history, record.is_one_off
        self.thread_ids = saved.thread_ids
        self.is_for_guest, self.owner_decides = record.is_guest, record.owner_decides
        self.is_personal, self.user_timezone = record.is_personal, saved.message.timezone
        self.may_be_recalled = not record.is_draft and record.kind != "webhook"
        self.is_from_user, self.is_unattended = record.kind == "message", record.kind in UNATTENDED
        self.waits_out_outages = wake is not None and may_wait(record)
        # A report that started a task would bring another report, and so on for ever.
        self.starts_tasks = wake is not None and record.kind not in ("task", "report")
        self.repeats = record.kind == "schedule" and bool(record.payload.get("cron"))
        self._wake = None if record.is_one_off else wake
        self._store = store
        self._storage = storage
        self._saved = saved
        self._run = record
        self._built = built
        self._writer = writer
        self._account = Account(storage.database, built.workflow, record.user_id, record.id, is_guest=record.is_guest)
        self._budget = Budget(storage, self._account)
        self._loop = asyncio.get_running_loop()
        self._asked: list[Event] = []
        self._telling: asyncio.TimerHandle | None = None
        self._booked: dict[str, object] = {}
        self.results = dict(saved.results)

    async def run(self, control: Control) -> Verdict | None:
        """None if it is postponed."""
        saved, record, writer, storage = self._saved, self._run, self._writer, self._storage

        def listen(event: Event) -> None:
            self._record(event)
            control.emit(event)

        recorded = replace(
            control, listener=listen, decisions=record.decisions, keep_request=writer.keep_request, run=self
        )
        try:
            if record.status == "running":
                await writer.catch_up(saved.results)
                await storage.call(self._account.load)
                self._release_all()
            if record.replaces and not saved.results:
                await rewind(storage, await storage.call(self._store.records.results.of_run, record.replaces))
            listen(RunStatus(status="running"))
            under_way = await nodes_under_way(storage, record.id) if record.status == "running" else ()
            assignment, message = None, saved.message
            if record.parent_id:
                assignment, message = await storage.call(self._store.tasks.assignment, saved)
            # A test plays the server's part: what it leaves for later is kept, and never comes due.
            has_server = self._wake is not None or storage.stand_ins is not None
            current_run.set(CurrentRun(saved.message, self._built.workflow.timezone, has_server, self))
            runner = Runner(self._built, record.id, message, saved.results, self._save, under_way, assignment)
            verdict = await runner.run(recorded)
        except Postponed as postponed:
            await self._postpone(postponed)
            return None
        except BaseException:
            self._asked.clear()
            writer.batch.attach(partial(self._store.lifecycle.interrupt, record))
            await writer.batch.close()
            raise
        finally:
            if self._telling:
                self._telling.cancel()
        for event in self._asked if verdict.status == "waiting" else ():
            writer.add(event)
        self._release_all()
        return verdict

    async def _postpone(self, postponed: Postponed) -> None:
        seconds, batch = next_wait(self._run, postponed.seconds), self._writer.batch
        wait = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        self._release_all()
        self._writer.add(Notice(kind="retry", text=f"{postponed} The run waits, and goes on in {wait}."))
        try:
            await batch.store(partial(self._store.lifecycle.postpone, self._run, seconds))
        finally:
            await batch.close()

    def _record(self, event: Event) -> None:
        if isinstance(event, ApprovalRequested | QuestionAsked):
            self._asked.append(event)
            self._telling = self._telling or asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._tell_asked)
            return
        if isinstance(event, Decided):
            self._tell_asked()
        if isinstance(event, UsageUpdated):
            self._book(event.node, event.usage)
            if self._budget.applies:
                self._writer.batch.add(
                    partial(self._budget.release, event.call_id, is_unpriced=event.call.cost_usd is None)
                )
        self._writer.add(event)

    def _tell_asked(self) -> None:
        if self._telling:
            self._telling.cancel()
        asked, self._asked, self._telling = self._asked, [], None
        for event in asked:
            self._writer.add(event)
        if asked:
            self._writer.batch.add(partial(self._store.decisions.note_asked, self._run.id))

    def _book(self, node_id: str, so_far: Usage) -> None:
        if self._booked.get(node_id) != (counts := (so_far.llm_calls, so_far.total_tokens, so_far.interrupted_calls)):
            self._booked[node_id] = counts
            self._writer.batch.attach(partial(self._account.book, node_id, so_far))

    def _release_all(self) -> None:
        if self._budget.applies:
            self._writer.batch.add(self._budget.release_all)

    async def _save(self, node_id: str, result: StepResult, clean_up: CleanUp | None) -> StepResult:
        workflow, results, run_id = self._built.workflow, self._store.records.results, self._run.id
        is_last = not any(edge.source == node_id for edge in workflow.edges)
        if result.status == "failed" and not clean_up:
            # It may have failed before it could take up what it had begun, as when its MCP server is gone.
            journals = await self._storage.call(journals_of, self._storage, run_id)
            result = with_work_so_far(result, journals.get(node_id))
        if is_last:
            result = without_conversation(result)
        if is_last and self._run.kind != "task":  # Only later steps and a task's report inherit it.
            result = replace(result, exposure=None)
        if result.files:
            result = await self._storage.call_slow(results.save_files, run_id, node_id, result)
        if isinstance(result.usage, Usage):  # Otherwise the write refuses it, and says why.
            self._book(node_id, result.usage)

        def write(as_encoded: bytes | None = None) -> None:
            results.save(run_id, node_id, result, as_encoded)
            if clean_up:
                clean_up()

        # After a crash, a trigger has the saved message to go by, and a node that cleans up has its recovery data.
        if workflow.nodes[node_id].spec.kind == "trigger" or (is_last and clean_up):
            # Encoded now, as a bad one has to fail its own node, and not the later commit.
            self._writer.batch.add(partial(write, encoded(result)))
        else:
            await self._writer.batch.store(write)
        self.results[node_id] = result
        return result

    # For the nodes

    def stored_files(self) -> Mapping[str, int]:
        return stored_files(self._storage.database, self._run.workflow_id, self._run.user_id)

    async def decisions(self) -> Sequence[Decision]:
        return (await self._storage.call(self._store.records.get, self._run.id)).decisions

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        # A person's message is not folded into a run that may end in silence.
        take_new = take_new and self._run.kind == "message"
        return await self._storage.call(
            self._store.late_messages.for_node,
            self._run.users_conversation_id,
            self._run.id,
            node_id,
            take_new=take_new,
        )

    async def start_task(self, key: str, task: Assignment) -> str | None:
        if self._wake is None or not self.starts_tasks:
            return None
        task_id, queue = await self._storage.call(self._store.tasks.start, self._run.id, key, task)
        await self._wake(queue, is_urgent=False)
        return task_id

    async def tasks(self) -> Sequence[str]:
        tasks = await self._storage.call(self._store.tasks.latest, self._run.users_conversation_id)
        return [f"{task.id}: {describe_task(task)}" for task in tasks]

    async def cancel_task(self, task_id: str) -> bool:
        tasks = await self._storage.call(self._store.tasks.under_way, self._run.users_conversation_id)
        is_own = task_id in [task.id for task in tasks]
        return is_own and await self._storage.call(self._store.lifecycle.request_stop, task_id, "cancelled")

    async def refusal(self, call_id: str, estimate: Callable[[], float]) -> Stop | None:
        return await self._budget.refusal(call_id, estimate) if self._budget.applies else None

    def withdraw(self, call_id: str) -> None:
        if self._budget.applies:
            self._loop.call_soon_threadsafe(self._writer.batch.add, partial(self._budget.release, call_id))

    def book_cut_off(self, call_id: str, node_id: str, so_far: Usage) -> None:
        self._book(node_id, so_far)
        self.withdraw(call_id)
