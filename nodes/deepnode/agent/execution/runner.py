"""Takes one recorded execution to its next pause or its end.

The graph runs on a checkpoint thread of the execution's own. At the end, the turn joins the remembered
conversation in one write, and all else of the execution is deleted.
"""

import asyncio
import json
import logging
import time
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig

from deepnode.agent.build import BuiltAgent
from deepnode.agent.capabilities.recall import keep_turn
from deepnode.agent.capabilities.research.reflection import reflections_in
from deepnode.agent.capabilities.structured_output import DATA
from deepnode.agent.execution.answers import note_unheard_answers
from deepnode.agent.execution.callbacks import observed_by
from deepnode.agent.execution.context import WARNINGS, Execution, Scope, current_scope
from deepnode.agent.execution.exposure import ExposureLog, exposure_in
from deepnode.agent.execution.headroom import REACHED, seconds_left, time_limit
from deepnode.agent.execution.journal import CLOCK, DECISIONS, MODEL_CALLS, Journal
from deepnode.agent.execution.late_messages import not_yet_in, note_late, note_records
from deepnode.agent.execution.limits import Gate, LimitReached
from deepnode.agent.execution.metering import Meter, StreamingMeter
from deepnode.agent.execution.remembering import remembered_in
from deepnode.agent.execution.result import AgentResult, Halt, closed_turn, output_and_ending, ports_of
from deepnode.agent.execution.voice import with_transcripts
from deepnode.agent.execution.waiting import record_decisions
from deepnode.agent.files.unfinished import has_unfinished_files, leave_files
from deepnode.agent.files.workspace import WRITTEN, Workspace
from deepnode.agent.middleware.from_host import graph_steps
from deepnode.agent.middleware.last_call import with_notices
from deepnode.agent.middleware.sources import retrieved, with_last_number
from deepnode.agent.middleware.summaries import in_context
from deepnode.documents.links import linked_paths
from deepnode.plumbing.content import Files
from deepnode.plumbing.readers.pool import reading_for
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.spec import limits
from deepnode.spec.control import Control, LateMessage
from deepnode.spec.endings import Stop, has_answer, unfinished_because
from deepnode.spec.errors import DeepNodeError, StorageError
from deepnode.spec.events import TokensDiscarded
from deepnode.spec.exposure import Exposure
from deepnode.spec.side_calls import current_caller
from deepnode.spec.user import User
from deepnode.storage.conversations import History
from deepnode.storage.executions import ExecutionRecord
from deepnode.storage.redis import REDIS_TTL_DAYS
from deepnode.storage.savers import ExecutionSaver
from deepnode.storage.storage import Storage

logger = logging.getLogger("deepnode")

# The limits bound a run; LangGraph's own bound on steps must never come first.
_STEPS_PER_MODEL_CALL = 4
_WIND_DOWN_SECONDS = 1


class ExecutionRunner:
    """The caller holds the lock of the record's slot."""

    def __init__(
        self,
        agent: BuiltAgent,
        storage: Storage,
        record: ExecutionRecord,
        control: Control,
        journal: Journal,
        workspace: Workspace,
        history: History,
        saver: ExecutionSaver,
    ) -> None:
        self._agent = agent
        self._storage = storage
        self._record = record
        self._saver = saver
        self._batch = journal.batch
        self._is_remembered = history.saved_by == record.id
        self._subagent: str | None = record.data["subagent"]  # For a background task.
        graph = agent.subagents[self._subagent] if self._subagent else agent.graph
        self._graph = graph.copy(update={"checkpointer": saver})
        self._thread: RunnableConfig = {"configurable": {"thread_id": record.id}}
        self._execution = Execution(
            id=record.id,
            node_id=agent.node_id,
            config=agent.config,
            control=control,
            journal=journal,
            workspace=workspace,
            history=history.messages,
            prompts=record.data["prompts"],
            memories=record.data["memories"],
            seconds_before=journal.seconds_used(),
            window=agent.model.context_window,
            transcriber=agent.transcriber,
            exposure=ExposureLog(
                journal,
                history.exposure or exposure_in(history.messages, reads_outside_text=agent.reads_outside_text),
                Exposure.from_stored(record.data.get("exposure", {})),
                has_model_input=record.data.get("has_model_input", False),
            ),
            storage=storage,
            workflow_id=record.data.get("workflow_id", ""),
            user=User(
                record.data["user"],
                record.data.get("chat"),
                record.data.get("user_name", ""),
                json.loads(record.data.get("claims", "{}")),
                control.run.is_for_guest,
            ),
        )

    async def run(self, *, is_new: bool) -> AgentResult:
        try:
            return await self._run(is_new=is_new)
        finally:
            await self._batch.close()

    async def _run(self, *, is_new: bool) -> AgentResult:
        execution, record = self._execution, self._record
        values: Mapping[str, Any] | None = None
        if self._is_remembered:
            # An earlier process ended the turn, and died before it had handed the result over.
            halt = Halt(**record.data["ending"])
        elif stop := execution.control.stop.given:
            halt = Halt.by(stop)
        else:
            await record_decisions(execution, execution.control.decisions)
            halt, values = await self._advance(is_new=is_new)
        return await self._deliver(await self._conclude(halt, values))

    async def _deliver(self, result: AgentResult) -> AgentResult:
        """An execution that has ended is deleted, but never before its result is safe."""
        record, has_ended = self._record, result.status != "waiting"
        delete = partial(self._storage.delete_execution, record.id) if has_ended else None
        if save := self._execution.control.save:
            await save(result, delete)
        else:
            if result.files:
                # The caller gets them after the execution's own are deleted.
                result = result.with_files(await self._storage.call_slow(dict, result.files))
            await self._batch.store(delete)
        if has_ended and record.data["on_redis"]:
            await self._saver.adelete_thread(record.id)
        return result

    async def hold(self, message: LateMessage) -> AgentResult:
        """Keeps a message for when the execution goes on, and returns that it still waits."""
        await note_late(self._execution, [message])
        return await self.run(is_new=False)

    async def supersede(self, stop: Stop) -> None:
        """Ends it for a newer message. The latest such result is kept for whoever comes with a late decision."""
        halt = Halt(**self._record.data["ending"]) if self._is_remembered else Halt.by(stop)
        result = await self._conclude(halt, None)
        executions = self._storage.executions
        for older in await self._storage.call(executions.ids_in, self._record.slot, "superseded"):
            await self._storage.call(executions.delete, older)
        for path, content in result.files.data.items():
            await self._storage.call_slow(executions.unclaimed_files(self._record.id).write, path, content)
        self._record.status = "superseded"
        self._record.data = {**self._record.data, "result": result.with_files({}).for_host()}
        await self._storage.call(self._storage.executions.save, self._record)
        await self._saver.adelete_thread(self._record.id)
        await self._batch.close()

    async def _advance(self, *, is_new: bool) -> tuple[Halt, Mapping[str, Any] | None]:
        execution, record = self._execution, self._record
        has_checkpoint = not is_new and await self._saver.aget_tuple(self._thread) is not None
        if not has_checkpoint and execution.journal[MODEL_CALLS]:
            lost = f"Its checkpoint is gone; Redis keeps one for {REDIS_TTL_DAYS} days. Send the message again."
            return Halt("failed", lost), None
        if record.status != "running":
            record.status, record.paused_at = "running", None
            await self._storage.call(self._storage.executions.save, record)
        elif has_checkpoint:
            Scope(execution).emit(TokensDiscarded)  # Whatever was streaming when the process died.

        start = {**record.data["middleware_state"], "messages": record.data["messages"]}
        work = asyncio.create_task(self._invoke(None if has_checkpoint else start))
        stop = asyncio.create_task(execution.control.stop.wait())
        try:
            while not (work.done() or stop.done()) and (seconds := seconds_left(execution)) > 0:
                await asyncio.wait([work, stop], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            has_finished = work.done()
        finally:
            stop.cancel()
            if work.cancel():
                # A tool may take its time over being cancelled, or refuse to be.
                await asyncio.wait([work], timeout=_WIND_DOWN_SECONDS)
        if not has_finished or work.cancelled():
            execution.has_ended = True
            return Halt.by(execution.control.stop.given or Stop("limit", time_limit(execution))), None
        try:
            values = work.result()
        except LimitReached as limit:
            return Halt.by(limit.stop), None
        except StorageError:
            raise
        except DeepNodeError as error:
            return Halt("failed", str(error)), None
        except Exception as error:
            logger.debug("The agent failed", exc_info=True)
            return Halt("failed", redact(f"{type(error).__name__}: {error}"), bool(self._agent.middleware)), None
        if values.get("__interrupt__") and not execution.journal.pending():
            if (staff := execution.control.staff) and staff.takeover.has_begun:
                waits = await staff.run_outlasts_handover()
                return Halt("waiting") if waits else Halt.by(Stop.because("handed_over")), None
            if execution.postponed:
                await self._set_aside("postponed")
                raise execution.postponed
            return Halt("failed", "A middleware tried to pause the run, which only approvals can do."), None
        if values.get("__interrupt__"):
            # The returned values lack the results of the calls that did not have to wait.
            return Halt("waiting"), None
        return Halt("completed"), values

    async def _set_aside(self, status: Literal["waiting", "postponed"]) -> None:
        """Its clock stands still until it goes on."""
        execution, record = self._execution, self._record
        execution.journal.note_outcome(CLOCK, "paused", execution.seconds_used)
        record.status, record.paused_at = status, time.time()
        await self._batch.store(partial(self._storage.executions.save, record))

    async def _invoke(self, start: Mapping[str, Any] | None) -> Mapping[str, Any]:
        execution = self._execution
        current_scope.set(Scope(execution, self._subagent))
        meter = (StreamingMeter if execution.control.listener else Meter)(execution, self._agent.model.pricing)
        current_caller.set(meter)
        execution.journal.settle_open_calls()
        if start:
            start = {**start, "messages": await with_transcripts(start["messages"])}
        steps = (_STEPS_PER_MODEL_CALL + graph_steps(self._agent.middleware)) * (execution.config.max_model_calls + 1)
        observed = observed_by([Gate(execution), meter], execution)
        config: RunnableConfig = {**self._thread, **observed, "recursion_limit": steps}
        with reading_for(execution.user.id):
            values: Mapping[str, Any] = await self._graph.ainvoke(start, config, durability="sync")
        return values

    async def _written_files(self) -> Files:
        files, left_out = await self._storage.call(self._execution.workspace.written)
        if left_out:
            limit, named = limits.HANDED_OVER_BYTES // limits.MEGABYTE, clip(", ".join(left_out), 500)
            warning = f"An agent hands over at most {limit} MB of files. These stay in its workspace: {named}."
            await Scope(self._execution).warn(warning)
        return files

    async def _conclude(self, halt: Halt, values: Mapping[str, Any] | None) -> AgentResult:
        execution, record, storage, journal = self._execution, self._record, self._storage, self._execution.journal
        if values is None:
            values = (await self._graph.aget_state(self._thread)).values
        given, todos = record.data["messages"], values.get("todos", [])
        files = await self._written_files() if journal[WRITTEN] else Files()
        messages = values.get("messages") or given
        if halt.status in ("stopped", "failed"):
            # What was sent meanwhile stays in the conversation, though no model call came of it.
            await note_late(execution, await execution.control.run.messages(execution.node_id, take_new=False))
            await note_unheard_answers(execution)
            await note_records(execution, messages)
            messages = [*messages, *not_yet_in(execution, messages)]
        messages = closed_turn(execution, halt, messages, todos, list(files))
        messages = with_last_number(execution, messages)
        thread_id, actions, exposure = record.data["thread_id"], journal.actions(), execution.exposure.whole()
        output, ending = output_and_ending(execution, halt, messages[-1])
        if halt.status == "completed" and ending == "limit":
            await Scope(execution).warn(unfinished_because(str(journal.get(REACHED))))
        # A check that found nothing would crowd out what people said, unless it acted or asked someone.
        is_worth_remembering = ending != "silent" or actions or journal[DECISIONS]
        joins_conversation = halt.status != "waiting" and thread_id and is_worth_remembering and not self._is_remembered
        is_unfinished = halt.status != "completed" or ending == "limit"
        if joins_conversation and (is_unfinished or has_unfinished_files(execution.history)):
            leave = partial(leave_files, is_unfinished=is_unfinished, is_from_user=execution.control.run.is_from_user)
            messages[-1] = await storage.call_slow(leave, execution.workspace, execution.history, messages[-1])
        conversation = execution.history
        if not self._is_remembered:
            conversation = with_notices(journal, in_context(Scope(execution), messages))

        if halt.status == "completed" and (linked := linked_paths(output) - files.keys()):
            files = Files(files.data | (await storage.call(execution.workspace.to_share, linked)).data)
        if halt.status == "waiting":
            await self._set_aside("waiting")
        elif joins_conversation:
            record.data["ending"] = asdict(halt)
            self._batch.add(partial(storage.executions.save, record))
            if halt.status != "failed":  # A guard or the provider may have objected to its words.
                answer = output if has_answer(halt.status, ending) else ""
                keep_turn(execution, thread_id, messages[len(given) - 1 :], answer)
            history = History(conversation, record.id, exposure)
            await self._batch.then(partial(storage.conversations.save, thread_id, history))
        pause = journal.pending() if halt.status == "waiting" else None
        usage = journal.usage()
        data = (journal.get(DATA) or {}).get("value") if halt.status == "completed" else None
        listed = {"todos": list(map(dict, todos)), "sources": retrieved(execution)}
        return AgentResult(
            ports_of(conversation, output, usage, files=files, data=data, **listed),
            halt.status,
            error=halt.reason if halt.status == "failed" else None,
            pause=pause,
            usage=usage,
            warnings=list(journal[WARNINGS]),
            messages=with_notices(journal, messages)[len(given) :],
            thread_id=thread_id,
            ending=ending,
            stop=halt.stop,
            actions=actions,
            remembered=remembered_in(journal),
            exposure=exposure,
            execution_id=record.host_id,
            reflections=[{key: each[key] for key in ("agent", "known", "missing")} for each in reflections_in(journal)],
        )
