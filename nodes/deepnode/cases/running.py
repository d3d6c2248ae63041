"""Runs a case through the real workflow, on a storage that is thrown away."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from deepnode.cases.criteria import Question
from deepnode.cases.judging import Observed, faults
from deepnode.cases.plans import Plan, PlannedTurn
from deepnode.cases.results import CaseResult, Judgement, ShownAction, TurnResult
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import Run
from deepnode.runs.service import Runs
from deepnode.runs.usage.report import usage_by
from deepnode.runs.usage.spending import book_test
from deepnode.spec.actions import recorded
from deepnode.spec.control import Control, StopSignal
from deepnode.spec.errors import ConfigError, DeepNodeError, StorageError
from deepnode.spec.events import Event, Notice, ToolFinished
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.spec.stand_ins import StandIns
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Tally, Usage
from deepnode.storage.storage import Storage
from deepnode.storage.trial import TrialStorage
from deepnode.workflow.validation import ValidWorkflow

_SHOWN_CHARACTERS = 10_000
_SWAYED = "the judge also agreed with a statement that is false, so the answer may have swayed it."
_HELD = "an earlier call still waits for the owner, so this message gets no answer. Give that turn a 'decision'."


@dataclass(frozen=True)
class Bench:
    """Where and how cases are run."""

    real: Storage
    """The owner's. Its credentials and documents are read, and only what was spent is written to it."""
    base_dir: Path
    documents: Storage | None = None
    """If they are not the owner's own."""
    sends_actions: bool = False
    stop: StopSignal = field(default_factory=StopSignal)


async def run_case(plan: Plan, bench: Bench) -> CaseResult:
    """Raises a ConfigError if the workflow cannot be built, as when a key is missing."""
    started, results = time.monotonic(), list[CaseResult]()
    while not results or (len(results) < plan.case.repeats and not bench.stop.given):
        results.append(await _run_once(plan, bench))
    failed = [result for result in results if result.faults]
    totals = {
        "repeats": len(results),
        "passes": len(results) - len(failed),
        "usage": Usage.sum(result.usage for result in results),
        "judge_usage": Usage.sum(result.judge_usage for result in results),
        "seconds": time.monotonic() - started,
    }
    return (failed[0] if failed else results[-1]).model_copy(update=totals)


async def _run_once(plan: Plan, bench: Bench) -> CaseResult:
    stand_ins = StandIns(plan.case.stub_results(), sends_actions=bench.sends_actions)
    storage = await asyncio.to_thread(TrialStorage, bench.real, stand_ins, bench.documents)
    try:
        return await _Conversation(plan, bench, Runs(storage), stand_ins).play()
    finally:
        await asyncio.to_thread(_wind_up, storage, plan.turns[0].workflow)


def _wind_up(storage: TrialStorage, workflow: ValidWorkflow) -> None:
    """What it has spent was booked call by call, so that is known however it ended."""
    with closing(storage):
        spent = usage_by(storage.database, "model", None, None, None)
    book_test(storage.real.database, workflow, {row.key: Tally(**row.model_dump()) for row in spent})


class _Conversation:
    def __init__(self, plan: Plan, bench: Bench, runs: Runs, stand_ins: StandIns) -> None:
        self._plan = plan
        self._bench = bench
        self._runs = runs
        self._stand_ins = stand_ins
        self._turns: list[TurnResult] = []
        self._usage: dict[str, Usage] = {}
        """By run, since the answer to a question continues an earlier one."""
        self._judge_usage: list[Usage] = []

    async def play(self) -> CaseResult:
        plan, found = self._plan, list[str]()
        for number, planned in enumerate(plan.turns, 1):
            try:
                own = await self._take_turn(planned)
            except (ConfigError, StorageError):
                raise
            except DeepNodeError as refusal:
                own = [f"the message was refused: {refusal}"]
            found += [f"turn {number}: {fault}" if len(plan.turns) > 1 else fault for fault in own]
            if len(self._turns) < number or self._bench.stop.given:
                break
        unsent = dict.fromkeys(call.tool for call in self._stand_ins.calls if call.handling == "not_sent")
        return CaseResult(
            name=plan.case.name,
            faults=found,
            notes=[*plan.notes, *(f"{tool} was not sent, and has no stub, so it gave 'OK'" for tool in unsent)],
            turns=self._turns,
            usage=Usage.sum(self._usage.values()),
            judge_usage=Usage.sum(self._judge_usage),
        )

    async def _take_turn(self, planned: PlannedTurn) -> list[str]:
        observed, turn = await self._send(planned), planned.turn
        if any(map(_says_queued, observed.seen)):
            return [_HELD]
        run, found = observed.run, await asyncio.to_thread(faults, turn.expect, observed)
        criteria = turn.expect.criteria if turn.expect and observed.ends_as(turn.expect) else ()
        judgements = await self._judge(criteria, turn.message, observed)
        self._turns.append(
            TurnResult(
                message=clip(turn.message or ", ".join(planned.message.files), _SHOWN_CHARACTERS),
                answer=clip(run.output, _SHOWN_CHARACTERS),
                status=run.status,
                actions=_actions_in(observed),
                judgements=judgements,
            )
        )
        return [*found, *(_fault_of(each) for each in judgements if each.verdict != "met")]

    async def _send(self, planned: PlannedTurn) -> Observed:
        runs, decision, earlier_calls = self._runs, planned.turn.decision, len(self._stand_ins.calls)
        events, stop = list[Event](), StopSignal()

        def listen(event: Event) -> None:
            events.append(event)
            if _says_queued(event):  # Nobody would ever decide what it waits behind.
                stop.set()

        passing_on = asyncio.create_task(self._bench.stop.wait())
        passing_on.add_done_callback(lambda _task: stop.set())
        try:
            run = await runs.send(planned.workflow, self._bench.base_dir, planned.message, Control(listen, stop))
            self._usage[run.run_id] = run.usage
            while run.approvals and decision != "wait":
                decisions = [Decision(approval_id=each.id, decision=decision) for each in run.approvals]
                run = await runs.resume(run.run_id, Control(listen, stop, decisions))
                self._usage[run.run_id] = run.usage
        finally:
            passing_on.cancel()
        if run.ending == "handed_over":  # No person is there, and the agent is to answer the later turns.
            conversation_id = planned.message.speaker.conversation_id(planned.workflow.id)
            await runs.storage.call(runs.handovers.give_back, conversation_id, "")
        return Observed(
            run, events, self._stand_ins.calls[earlier_calls:], await runs.storage.call(self._files_of, run)
        )

    def _files_of(self, run: Run) -> dict[str, bytes]:
        written: dict[str, bytes] = {}
        for node_id, node in run.nodes.items():
            written.update(self._runs.records.output_files(run.run_id, node_id, [file.path for file in node.files]))
        return written

    async def _judge(self, criteria: Sequence[str], message: str, observed: Observed) -> list[Judgement]:
        earlier = [(turn.message, turn.answer) for turn in self._turns]
        results = [(event.tool, event.result) for event in observed.seen if isinstance(event, ToolFinished)]
        questions = [Question(criterion, earlier, message, results, observed.run.output) for criterion in criteria]
        judgements = [await self._ask(question) for question in questions]
        if not judgements or any(each.verdict != "met" for each in judgements):
            return judgements
        control = await self._ask(questions[0].decoy())
        if control.verdict == "not_met":
            return judgements
        return [question.unanswered(_SWAYED if control.verdict == "met" else control.reason) for question in questions]

    async def _ask(self, question: Question) -> Judgement:
        assert self._plan.judge is not None
        bench = self._bench
        asking = Message(question.text, Speaker(chat="judging"))
        try:
            reply = await self._runs.send(self._plan.judge, bench.base_dir, asking, Control(stop=bench.stop))
        except StorageError:
            raise
        except DeepNodeError as error:
            return question.unanswered(str(error))
        self._judge_usage.append(reply.usage)
        return question.judgement_in(reply)


def _says_queued(event: Event) -> bool:
    return isinstance(event, Notice) and event.kind == "queued"


def _fault_of(judgement: Judgement) -> str:
    finding = "is not met" if judgement.verdict == "not_met" else "could not be judged"
    return f"{judgement.criterion!r} {finding}" + (f": {judgement.reason}" if judgement.reason else "")


def _actions_in(observed: Observed) -> list[ShownAction]:
    """With the calls that did not get past a person."""
    actions = [(call.tool, call.args, call.handling) for call in observed.calls if call.is_action]
    rejected = [(call.tool, call.args, "rejected") for call in observed.rejected]
    waiting = [(call.tool, call.args, "waiting") for call in observed.run.approvals]
    return [
        ShownAction.model_validate({"tool": tool, "args": recorded(args), "handling": handling})
        for tool, args, handling in (*actions, *rejected, *waiting)
    ]
