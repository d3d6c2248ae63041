"""Walks a workflow once: each step as soon as those before it have completed, independent ones side by side."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from langchain_core.messages import HumanMessage

from deepnode.spec.control import Control, StopSignal
from deepnode.spec.errors import ConfigError, DeepNodeError, StorageError
from deepnode.spec.events import NodeFinished, NodeStarted, Outcome
from deepnode.spec.identity import Speaker
from deepnode.spec.secrets import redact
from deepnode.workflow.building import BuiltWorkflow

logger = logging.getLogger("deepnode")

NodeResult = dict[str, Any]
SaveResult = Callable[[str, NodeResult], Awaitable[None]]


@dataclass(frozen=True)
class Message:
    """What starts a run."""

    text: str
    speaker: Speaker = field(default_factory=Speaker)
    files: Mapping[str, bytes] = field(default_factory=dict)
    trigger: str = "trigger_chat"


@dataclass(frozen=True)
class Verdict:
    status: Outcome
    output: str
    error: str | None = None


def status_of(result: NodeResult) -> Outcome:
    status: Outcome = result.get("_status", "completed")
    return status


class Walk:
    """`results` holds what earlier walks of this run saved; those steps are not repeated."""

    def __init__(
        self,
        built: BuiltWorkflow,
        run_id: str,
        message: Message,
        results: Mapping[str, NodeResult],
        save: SaveResult,
    ) -> None:
        self._workflow = built.workflow
        self._run_id = run_id
        self._message = message
        self._results = dict(results)
        self._save = save
        nodes = self._workflow.nodes
        # A bot's workflow needs no chat trigger to be tried on the canvas or in a terminal.
        kind = message.trigger if any(n.spec.type == message.trigger for n in nodes.values()) else "trigger_telegram"
        self._triggers = {node.id for node in nodes.values() if node.spec.type == kind}
        self._upstream = {node_id: self._workflow.upstream(node_id) for node_id in built.steps}
        self._steps = {
            node_id: step
            for node_id, step in built.steps.items()
            if node_id in self._triggers or self._upstream[node_id] & self._triggers
        }

    async def run(self, control: Control) -> Verdict:
        try:
            await self._walk(control)
        finally:
            await control.connections.close()
        ended = self._with_status("failed") or self._with_status("stopped")
        if ended and self._with_status("waiting"):
            # Nobody should be asked to approve a step of a run that is over.
            stop = StopSignal()
            stop.set(f"the node '{ended[0]}' did not complete")
            await self._walk(replace(control, stop=stop, decisions=()))
        if ended:
            result = self._results[ended[0]]
            return Verdict(status_of(result), result["output"], result.get("_error"))
        if waiting := self._with_status("waiting"):
            return Verdict("waiting", self._joined(waiting))
        return Verdict("completed", self._joined(self._last_nodes()) or "The workflow ended without a reply.")

    def _with_status(self, status: Outcome) -> list[str]:
        return [node for node in self._steps if node in self._results and status_of(self._results[node]) == status]

    def _sources(self, node_id: str) -> list[str]:
        return [source for source in self._workflow.sources(node_id) if source in self._steps]

    def _last_nodes(self) -> list[str]:
        flow = [edge for edge in self._workflow.edges if not edge.label and edge.source in self._steps]
        senders = {edge.source for edge in flow}
        last = list(dict.fromkeys(edge.target for edge in flow if edge.target not in senders))
        return [node for node in last if self._workflow.nodes[node].spec.type == "reply"] or last

    def _joined(self, node_ids: list[str]) -> str:
        outputs = (self._results[node_id].get("output") for node_id in node_ids)
        return "\n\n".join(str(output) for output in outputs if output not in (None, ""))

    async def _walk(self, control: Control) -> None:
        tasks: dict[str, asyncio.Task[bool]] = {}

        async def when_ready(node_id: str) -> bool:
            if not all([await tasks[source] for source in self._sources(node_id)]):
                return False
            if node_id not in self._results or status_of(self._results[node_id]) == "waiting":
                await self._run_node(node_id, control)
            return status_of(self._results[node_id]) == "completed"

        tasks.update((node_id, asyncio.create_task(when_ready(node_id))) for node_id in self._steps)
        for outcome in await asyncio.gather(*tasks.values(), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def _run_node(self, node_id: str, control: Control) -> None:
        earlier = self._results.get(node_id)
        asked = {approval["id"] for approval in (earlier or {}).get("_approvals", ())}
        decisions = [decision for decision in control.decisions if decision.approval_id in asked]
        control.emit(NodeStarted(node=node_id))
        try:
            own = replace(control, decisions=decisions, save=partial(self._keep, node_id))
            result = await self._steps[node_id](self._state(node_id), own)
            if self._results.get(node_id) is earlier:
                await self._keep(node_id, result)
        except StorageError:
            raise
        except Exception as error:
            await self._keep(node_id, {**(earlier or {}), **_failure(node_id, error)})
        control.emit(NodeFinished(node=node_id, status=status_of(self._results[node_id])))

    async def _keep(self, node_id: str, result: NodeResult) -> None:
        await self._save(node_id, result)
        self._results[node_id] = result

    def _state(self, node_id: str) -> dict[str, Any]:
        message, sources = self._message, self._sources(node_id)
        payload = {"text": message.text, **vars(message.speaker), "files": list(message.files)}
        return {
            "messages": [HumanMessage(self._joined(sources))],
            "files": dict(message.files) if self._triggers.intersection(sources) else {},
            "trigger": {"text": message.text, "payload": payload, "output": message.text},
            "node_outputs": {
                earlier: {port: value for port, value in self._results[earlier].items() if not port.startswith("_")}
                for earlier in self._upstream[node_id]
                if earlier in self._results
            },
            "timezone": self._workflow.timezone,
            "execution_id": self._run_id,
            "user_context": {"user_profile_id": message.speaker.user, "chat_id": message.speaker.chat},
        }


def _failure(node_id: str, error: Exception) -> NodeResult:
    if isinstance(error, ConfigError):
        cause = "\n".join(str(problem.at(node_id)) for problem in error.problems)
    elif isinstance(error, DeepNodeError):
        cause = f"node '{node_id}': {error}"
    else:
        logger.debug("The node %s failed", node_id, exc_info=error)
        cause = f"node '{node_id}': {type(error).__name__}: {error}"
    return {
        "output": f"The run failed. {redact(cause)}",
        "_status": "failed",
        "_error": redact(cause),
        "_approvals": [],
    }
