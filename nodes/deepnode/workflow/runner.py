"""Runs a workflow once: each step as soon as those before it have ended, and independent ones side by side."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial

from langchain_core.messages import HumanMessage

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.spec.background import Assignment
from deepnode.spec.control import Control, StopSignal
from deepnode.spec.endings import ASKED_TO_STOP, Ending, Stop
from deepnode.spec.errors import ConfigError, DeepNodeError, Postponed, Problem, StorageError
from deepnode.spec.events import NodeFinished, NodeOutcome, NodeStarted
from deepnode.spec.exposure import Exposure
from deepnode.spec.handover import Takeover
from deepnode.spec.steps import StepInput, StepResult
from deepnode.spec.triggers import Message
from deepnode.workflow.building import BuiltWorkflow
from deepnode.workflow.model import Edge
from deepnode.workflow.ports import as_attachments, as_text
from deepnode.workflow.verdict import Verdict

logger = logging.getLogger("deepnode")

CleanUp = Callable[[], object]
SaveResult = Callable[[str, StepResult, CleanUp | None], Awaitable[StepResult]]
"""Returns the result with its files as they are stored."""


class Runner:
    """`results` holds what this run has saved before, and those steps are not repeated.

    `under_way` names the steps that were cut off, and have something of their own to close.
    With an `assignment`, the run begins at that node, and `message` is the one that started the task.
    """

    def __init__(
        self,
        built: BuiltWorkflow,
        run_id: str,
        message: Message,
        results: Mapping[str, StepResult],
        save: SaveResult,
        under_way: Collection[str] = (),
        assignment: Assignment | None = None,
    ) -> None:
        self._assignment = assignment
        self._workflow = built.workflow
        self._run_id = run_id
        self._message = message
        self._results = dict(results)
        self._save = save
        self._under_way = set(under_way)
        self._postponed: dict[str, Postponed] = {}
        self._was_held_back = False
        self._takeover: Takeover | None = None
        triggers = [node for node in self._workflow.nodes.values() if node.spec.kind == "trigger"]
        # A workflow needs no chat trigger to be tried on the canvas or in a terminal.
        fitting = [node for node in triggers if message.trigger in (node.spec.type, f"#{node.id}")] or triggers[:1]
        self._triggers = {node.id for node in fitting}
        self._upstream = self._workflow.upstream
        first = {assignment.node} if assignment else self._triggers
        leading_on = set() if assignment and assignment.subagent else first
        self._steps = {
            node_id: step
            for node_id, step in built.steps.items()
            if node_id in first or self._upstream[node_id] & leading_on
        }
        self._flow = [
            edge for edge in self._workflow.edges if not edge.label and {edge.source, edge.target} <= self._steps.keys()
        ]
        self._incoming: dict[str, list[Edge]] = {node_id: [] for node_id in self._steps}
        for edge in self._flow:
            self._incoming[edge.target].append(edge)

    async def run(self, control: Control) -> Verdict:
        self._takeover = control.staff.takeover if control.staff else None
        await self._run_nodes(control)
        ended = self._with_status("failed") or self._with_status("stopped")
        asked = control.stop.given or ASKED_TO_STOP
        if (ended or self._was_held_back) and (self._with_status("waiting") or self._postponed):
            # Nobody should be asked to approve a step of a run that is over.
            stop = StopSignal()
            stop.set(Stop("other_step", f"the node '{ended[0]}' did not complete") if ended else asked)
            await self._run_nodes(replace(control, stop=stop, decisions=()))
        if ended:
            result = self._results[ended[0]]
            if result.status == "failed":
                return Verdict.failed(result.error, result.output)
            return Verdict.stopped(result.stop or asked, result.output)
        if self._was_held_back:
            return Verdict.stopped(asked)
        # A step that was resumed and then postponed still has the result with which it had paused.
        if waiting := [node_id for node_id in self._with_status("waiting") if node_id not in self._postponed]:
            return Verdict("waiting", None, self._joined(waiting))
        if self._postponed:  # While a step waits for a person, the others wait with it.
            raise next(iter(self._postponed.values()))
        return self._reply()

    def _reply(self) -> Verdict:
        silent = [node_id for node_id, result in self._results.items() if result.ending == "silent"]
        last = self._last_nodes(besides=silent)
        if reply := self._joined(last):
            return Verdict("completed", self._ending_of(last), reply)
        if silent:
            return Verdict("completed", "silent", self._joined(silent))
        return Verdict("completed", "no_answer", self._why_no_reply())

    def _ending_of(self, node_ids: Iterable[str]) -> Ending:
        """Of the text that these nodes make together. A step that only passes text on has no ending of its own."""
        endings, seen, left = set[Ending](), set[str](), list(node_ids)
        while left:
            if (node_id := left.pop()) not in seen:
                seen.add(node_id)
                if ending := self._results[node_id].ending:
                    endings.add(ending)
                else:
                    left += [edge.source for edge in self._taken(node_id)]
        # An answer that rests on unfinished work is unfinished too, whichever step wrote it.
        if any(result.ending == "limit" for result in self._results.values()):
            return "limit"
        if "cut_short" in endings:
            return "cut_short"
        return "no_answer" if endings == {"no_answer"} else "answered"

    def _status(self, node_id: str) -> NodeOutcome | None:
        return self._results[node_id].status if node_id in self._results else None

    def _with_status(self, status: NodeOutcome) -> list[str]:
        return [node_id for node_id in self._steps if self._status(node_id) == status]

    def _last_nodes(self, *, besides: Collection[str]) -> list[str]:
        senders = {edge.source for edge in self._flow}
        ends = dict.fromkeys(edge.target for edge in self._flow if edge.target not in senders)
        last = [
            node_id
            for node_id in ends or (self._steps if self._assignment else ())
            if self._status(node_id) == "completed" and node_id not in besides
        ]
        return [node_id for node_id in last if self._workflow.nodes[node_id].spec.type == "reply"] or last

    def _why_no_reply(self) -> str:
        wired = {(edge.source, edge.port) for edge in self._flow}
        chosen = ((node_id, result.branch) for node_id, result in self._results.items() if result.branch)
        unwired = "".join(
            f" The branch '{pair[1]}' was chosen, and leads nowhere." for pair in chosen if pair not in wired
        )
        return f"The workflow ended without a reply.{unwired}"

    def _joined(self, node_ids: list[str]) -> str:
        return "\n\n".join(filter(None, (self._results[node_id].output for node_id in node_ids)))

    def _taken(self, node_id: str) -> list[Edge]:
        completed = (edge for edge in self._incoming[node_id] if self._status(edge.source) == "completed")
        speaking = (edge for edge in completed if self._results[edge.source].ending != "silent")
        return [edge for edge in speaking if self._results[edge.source].branch in (None, edge.port)]

    async def _run_nodes(self, control: Control) -> None:
        tasks: dict[str, asyncio.Task[None]] = {}

        async def when_ready(node_id: str) -> None:
            for edge in self._incoming[node_id]:
                await tasks[edge.source]
            is_ready = all(self._status(edge.source) in ("completed", "skipped") for edge in self._incoming[node_id])
            if not is_ready or self._status(node_id) not in (None, "waiting"):
                return
            if self._incoming[node_id] and not self._taken(node_id):
                await self._keep(node_id, StepResult({"output": ""}, "skipped"))
                control.emit(NodeFinished(node=node_id, status="skipped"))
            elif control.stop.reason and self._status(node_id) is None and node_id not in self._under_way:
                self._was_held_back = True
            else:
                await self._run_node(node_id, control)

        tasks.update((node_id, asyncio.create_task(when_ready(node_id))) for node_id in self._steps)
        for outcome in await asyncio.gather(*tasks.values(), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def _run_node(self, node_id: str, control: Control) -> None:
        earlier = self._results.get(node_id)
        asked = earlier.pause.ids if earlier and earlier.pause else []
        decisions = [decision for decision in control.decisions if decision.approval_id in asked]
        control.emit(NodeStarted(node=node_id))
        try:
            own = replace(control, decisions=decisions, save=partial(self._keep, node_id), node_id=node_id)
            own = replace(own, assignment=self._assignment_for(node_id))
            if written := self._exposures_before(node_id):
                own = replace(own, exposure=Exposure.joined([control.exposure, *written]), has_model_input=True)
            returned = await self._steps[node_id](self._input(node_id), own)
            if self._results.get(node_id) is earlier:
                await self._keep(node_id, _as_stopped(returned, control.stop.given))
        except StorageError:
            raise
        except Postponed as postponed:
            self._postponed[node_id] = postponed
            self._under_way.add(node_id)
            return
        except Exception as error:
            await self._keep(node_id, _failed(node_id, error, earlier or StepResult()))
        control.emit(NodeFinished(node=node_id, status=self._results[node_id].status))

    async def _keep(self, node_id: str, returned: object, clean_up: CleanUp | None = None) -> None:
        result = StepResult.of(returned)
        if result.status == "waiting" and not (result.pause or (self._takeover and self._takeover.has_begun)):
            raise DeepNodeError("it paused, but named nothing that it waits for.")
        self._results[node_id] = await self._save(node_id, result, clean_up)

    def _attachments(self, node_id: str) -> Mapping[str, bytes]:
        def brought(edge: Edge) -> Mapping[str, bytes]:
            if edge.source in self._triggers:
                return self._message.files
            if self._results[edge.source].branch:
                return self._attachments(edge.source)
            return self._results[edge.source].files if edge.port == "files" else {}

        return as_attachments(map(brought, self._taken(node_id)))

    def _text(self, edge: Edge) -> str:
        result = self._results[edge.source]
        if edge.port == "files" and (result.files or not result.ports.get("files")):
            return ""
        return result.output if edge.port == "output" else as_text(result.ports.get(edge.port))

    def _assignment_for(self, node_id: str) -> Assignment | None:
        return self._assignment if self._assignment and self._assignment.node == node_id else None

    def _exposures_before(self, node_id: str) -> list[Exposure]:
        """Those of the agents whose words can reach this node, by an edge or an expression."""
        results = (self._results[source] for source in sorted(self._upstream[node_id].intersection(self._results)))
        assigned = [self._assignment.exposure] if self._assignment else []
        return [*assigned, *(result.exposure for result in results if result.exposure)]

    def _input(self, node_id: str) -> StepInput:
        message = self._message
        payload = {**message.payload, "text": message.text, **vars(message.speaker), "files": list(message.files)}
        outputs = dict(self._assignment.earlier_outputs) if self._assignment else {}
        outputs |= {source: result.ports for source, result in self._results.items()}
        own = self._assignment_for(node_id)
        text = own.text if own else "\n\n".join(filter(None, map(self._text, self._taken(node_id))))
        return StepInput(
            messages=[HumanMessage(text)],
            files=self._attachments(node_id),
            trigger={"text": message.text, "payload": payload, "output": message.text},
            node_outputs={source: dict(outputs[source]) for source in self._upstream[node_id].intersection(outputs)},
            timezone=message.timezone or self._workflow.timezone,
            execution_id=self._run_id,
            user_context={
                "user_profile_id": message.speaker.user,
                "chat_id": message.speaker.chat,
                "name": message.sender_name,
                "claims": message.claims,
                "is_guest": message.is_guest,
            },
        )


def _as_stopped(returned: object, stop: Stop | None) -> StepResult:
    """A step that watches for a stop just returns, perhaps with half of its work."""
    result = StepResult.of(returned)
    return result.stopped(stop) if stop and result.status == "completed" else result


def _failed(node_id: str, error: Exception, earlier: StepResult) -> StepResult:
    if isinstance(error, ConfigError):
        found = error.problems
    elif isinstance(error, DeepNodeError):
        found = [Problem(str(error), code="failed")]
    else:
        logger.debug("The node %s failed", node_id, exc_info=error)
        found = [Problem(f"{type(error).__name__}: {error}", code="failed")]
    problems = [replace(problem.at(node_id), message=well_formed(redact(problem.message))) for problem in found]
    cause = "\n".join(map(str, problems))
    ports = {**earlier.ports, "output": f"The run failed. {cause}"}
    return replace(earlier, ports=ports, status="failed", error=cause, problems=problems, pause=None)
