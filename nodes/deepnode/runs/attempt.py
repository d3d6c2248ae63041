"""One process's work on a run, to its next pause or its end. It stores what the nodes report, and is their host."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from deepnode.runs.current import CurrentRun, current_run
from deepnode.runs.decisions import Decisions, decisions_in
from deepnode.runs.events.writer import EventWriter
from deepnode.runs.journals import nodes_under_way
from deepnode.runs.late_messages import LateMessages
from deepnode.runs.node_results import encoded
from deepnode.runs.records import RunRecords, SavedRun, without_conversation
from deepnode.runs.rewinding import rewind
from deepnode.runs.tasks import Tasks, describe_task
from deepnode.runs.usage.budget import Budget
from deepnode.runs.usage.spending import Account
from deepnode.spec.background import Assignment
from deepnode.spec.control import Control, LateMessage, RunContext
from deepnode.spec.events import ApprovalRequested, Decided, Event, QuestionAsked, RunStatus, UsageUpdated
from deepnode.spec.pauses import Decision
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.runner import Runner, Verdict

# A run mostly pauses within this time, and a reader of the event then finds it waiting.
_PAUSE_SECONDS = 0.5

Wake = Callable[[str], Awaitable[None]]
"""Has a queue worked off soon. Only a server or a worker has one."""


class Attempt(RunContext):
    takes_early_decisions = True

    def __init__(
        self,
        storage: Storage,
        records: RunRecords,
        saved: SavedRun,
        built: BuiltWorkflow,
        writer: EventWriter,
        wake: Wake | None,
    ) -> None:
        self.history, self.is_passing = saved.message.history, saved.message.is_passing
        self._wake = None if self.is_passing else wake
        self._tasks = Tasks(storage.database, records)
        self._conversation_id = saved.message.speaker.conversation_id(built.workflow.id)
        self.may_stay_silent = saved.message.origin == "schedule" and bool(saved.message.payload.get("cron"))
        self._storage, self._records, self._saved, self._built, self._writer = storage, records, saved, built, writer
        self._decisions = Decisions(storage, records)
        self._late_messages = LateMessages(storage.database, records, self._decisions)
        self._account = Account(storage.database, built.workflow, saved.message.speaker.user, saved.id)
        self._budget = Budget(storage, self._account)
        self._loop = asyncio.get_running_loop()
        self._asked: list[Event] = []
        self._telling: asyncio.TimerHandle | None = None
        self._booked: dict[str, object] = {}
        self.results = dict(saved.results)

    async def run(self, control: Control) -> Verdict:
        saved, writer, storage = self._saved, self._writer, self._storage

        def listen(event: Event) -> None:
            self._record(event)
            control.emit(event)

        recorded = Control(listen, control.stop, saved.decisions, keep_request=writer.keep_request, run=self)
        try:
            if saved.status == "running":
                await writer.catch_up(saved.results)
                await storage.call(self._account.load)
                self._release_all()
            if saved.replaces and not saved.results:
                await rewind(storage, await storage.call(self._records.results.of_run, saved.replaces))
            listen(RunStatus(status="running"))
            under_way = await nodes_under_way(storage, saved.id) if saved.status == "running" else ()
            assignment, message = None, saved.message
            if saved.parent_id:
                assignment, message = await storage.call(self._tasks.assignment, saved)
            current_run.set(CurrentRun(saved.message, self._built.workflow.timezone, self._wake is not None))
            runner = Runner(self._built, saved.id, message, saved.results, self._save, under_way, assignment)
            verdict = await runner.run(recorded)
        except BaseException:
            self._asked.clear()
            writer.batch.attach(partial(self._records.interrupt, saved))
            await writer.batch.close()
            raise
        finally:
            if self._telling:
                self._telling.cancel()
        for event in self._asked if verdict.status == "waiting" else ():
            writer.add(event)
        self._release_all()
        return verdict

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
            self._writer.batch.add(partial(self._decisions.note_asked, self._saved.id))

    def _book(self, node_id: str, so_far: Usage) -> None:
        if self._booked.get(node_id) != (counts := (so_far.llm_calls, so_far.total_tokens)):
            self._booked[node_id] = counts
            self._writer.batch.attach(partial(self._account.book, node_id, so_far))

    def _release_all(self) -> None:
        if self._budget.applies:
            self._writer.batch.add(self._budget.release_all)

    async def _save(self, node_id: str, result: StepResult) -> StepResult:
        workflow, results, run_id = self._built.workflow, self._records.results, self._saved.id
        if not any(edge.source == node_id for edge in workflow.edges):
            result = without_conversation(result)
        if result.files:
            result = await self._storage.call_slow(results.save_files, run_id, node_id, result)
        if isinstance(result.usage, Usage):  # Otherwise the write refuses it, and says why.
            self._book(node_id, result.usage)
        write = partial(results.save, run_id, node_id, result)
        if workflow.nodes[node_id].spec.kind == "trigger":
            encoded(result)  # A bad one has to fail its own node, and not the later write.
            self._writer.batch.attach(write)  # It only passes on the message, which is saved.
        else:
            await self._writer.batch.store(write)
        self.results[node_id] = result
        return result

    # For the nodes

    async def decisions(self) -> Sequence[Decision]:
        return [Decision(**each) for each in decisions_in(await self._storage.call(self._records.row, self._saved.id))]

    async def messages(self, node_id: str, *, take_new: bool) -> Sequence[LateMessage]:
        # A person's message is not folded into a run that may end in silence.
        take_new = take_new and self._saved.message.origin == "message"
        return await self._storage.call(
            self._late_messages.messages, self._conversation_id, self._saved.id, node_id, take_new=take_new
        )

    async def start_task(self, key: str, task: Assignment) -> str | None:
        # A report that started a task would bring another report, and so on for ever.
        if self._wake is None or self._saved.message.origin == "task":
            return None
        task_id, queue = await self._storage.call(self._tasks.start, self._saved.id, key, task)
        await self._wake(queue)
        return task_id

    async def tasks(self) -> Sequence[str]:
        rows = await self._storage.call(self._tasks.latest, self._conversation_id)
        return [f"{row.id}: {describe_task(row)}" for row in rows]

    async def cancel_task(self, task_id: str) -> bool:
        rows = await self._storage.call(self._tasks.under_way, self._conversation_id)
        is_own = task_id in [row.id for row in rows]
        return is_own and await self._storage.call(self._records.request_stop, task_id, "the agent cancelled it")

    async def refusal(self, call_id: str, estimate: Callable[[], float]) -> str | None:
        return await self._budget.refusal(call_id, estimate) if self._budget.applies else None

    def withdraw(self, call_id: str) -> None:
        if self._budget.applies:
            self._loop.call_soon_threadsafe(self._writer.batch.add, partial(self._budget.release, call_id))
