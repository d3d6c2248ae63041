"""Folds a run's events into spans. The same events give the same spans, so no process has to remember any."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from deepnode.spec import events
from deepnode.spec.events import Event

Kind = Literal["run", "node", "subagent", "tool", "model", "wait"]
Key = tuple[Kind, str, str]
"""A span's kind, its node, and its id among those."""

ROOT: Key = ("run", "", "")


@dataclass
class Span:
    key: Key
    parent: Key | None
    opening: Event
    closing: Event | None = None
    """Its own last event, or the one that shows that it was cut off."""
    stretch: int = 0
    """How often the run had paused when it closed."""
    text: list[str] = field(default_factory=list)
    """What a model call streamed."""


def node_key(node_id: str) -> Key:
    return ("node", node_id, "")


def _agent_key(event: events.AgentEvent) -> Key:
    return ("subagent", event.node, event.lane) if event.lane else node_key(event.node)


class Timeline:
    def __init__(self, stored: Iterable[Event]) -> None:
        self.spans: dict[Key, Span] = {}
        self._open: dict[Key, Span] = {}
        self._speaking: dict[Key, Span] = {}
        self._stretch = 0
        self._is_paused = False
        for event in stored:
            self._see(event)

    def newly_closed(self) -> list[Span]:
        """Those that closed since the pause before this pause or ending. The others were sent then."""
        latest = self._stretch - self._is_paused
        return [span for span in self.spans.values() if span.closing and span.stretch == latest]

    def _see(self, event: Event) -> None:
        match event:
            case events.RunStatus():
                self._see_status(event)
            case events.NodeStarted():
                self._begin(node_key(event.node), ROOT, event)
            case events.NodeFinished() if event.status != "waiting":
                for key in [each for each in self._open if each[1] == event.node]:
                    self._close(key, event)
            case events.SubagentStarted():
                self._begin(_agent_key(event), ("tool", event.node, event.lane or ""), event)
            case events.SubagentFinished():
                self._close(_agent_key(event), event)
            case events.ToolStarted():
                self._begin(("tool", event.node, event.call_id), _agent_key(event), event)
            case events.ToolFinished():  # A refused call has no other event.
                self._begin(key := ("tool", event.node, event.call_id), _agent_key(event), event)
                self._close(key, event)
            case events.ApprovalRequested():
                self._begin(("wait", event.node, event.approval.id), _agent_key(event), event)
            case events.QuestionAsked():
                self._begin(("wait", event.node, event.question.id), _agent_key(event), event)
            case events.Decided():
                self._close(("wait", event.node, event.decision.approval_id), event)
            case events.ModelStarted():
                self._see_model_call(event)
            case events.UsageUpdated():
                self._close(("model", event.node, event.call_id), event)
            case events.Token() if span := self._speaking.get(_agent_key(event)):
                span.text.append(event.text)
            case events.TokensDiscarded() if span := self._speaking.get(_agent_key(event)):
                span.text.clear()
            case events.Notice(kind="retry" | "fallback") if span := self._speaking.get(_agent_key(event)):
                self._close(span.key, event)

    def _see_status(self, event: events.RunStatus) -> None:
        self._begin(ROOT, None, event)
        if event.status == "waiting":
            # A decision that leaves others open repeats the status.
            self._stretch += not self._is_paused
        elif event.status not in ("queued", "running"):
            for key in list(self._open):
                self._close(key, event)
        self._is_paused = event.status == "waiting"

    def _see_model_call(self, event: events.ModelStarted) -> None:
        agent = _agent_key(event)
        span = self._begin(("model", event.node, event.call_id), agent, event)
        if event.purpose == "step":
            # An agent takes one step at a time, so an earlier one that is still open has failed.
            if earlier := self._speaking.get(agent):
                self._close(earlier.key, event)
            self._speaking[agent] = span

    def _begin(self, key: Key, parent: Key | None, event: Event) -> Span:
        """What goes on after a pause or a crash begins again, and keeps its first beginning."""
        if key not in self.spans:
            self.spans[key] = self._open[key] = Span(key, parent, event)
        return self.spans[key]

    def _close(self, key: Key, event: Event) -> None:
        if span := self._open.pop(key, None):
            span.closing, span.stretch = event, self._stretch
