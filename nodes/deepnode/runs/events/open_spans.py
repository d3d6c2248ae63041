"""What a run's events have begun and not ended, so that a stop or a crash leaves no gap in its timeline."""

from collections.abc import Iterator, Mapping

from deepnode.spec.events import (
    Decided,
    Event,
    NodeFinished,
    NodeOutcome,
    NodeStarted,
    SubagentFinished,
    SubagentStarted,
    ToolFinished,
    ToolStarted,
)

Boundary = NodeStarted | NodeFinished | ToolStarted | ToolFinished | SubagentStarted | SubagentFinished | Decided

_CUT_OFF = "The call was cut off. It may or may not have taken effect."


class OpenSpans:
    def __init__(self) -> None:
        self._nodes: dict[str, NodeOutcome | None] = {}
        self._endings: dict[tuple[str, str | None], ToolFinished | SubagentFinished] = {}
        self._decided: set[str] = set()

    def knows(self, event: Decided) -> bool:
        return event.decision.approval_id in self._decided

    def see(self, event: Event) -> None:
        if not isinstance(event, Boundary):
            return
        if isinstance(event, Decided):
            self._decided.add(event.decision.approval_id)
            return
        if isinstance(event, NodeStarted | NodeFinished):
            self._nodes[event.node] = event.status if isinstance(event, NodeFinished) else None
            return
        key = ("tool", event.call_id) if isinstance(event, ToolStarted | ToolFinished) else ("subagent", event.lane)
        who = {"node": event.node, "agent": event.agent, "lane": event.lane}
        if isinstance(event, ToolStarted):
            self._endings[key] = ToolFinished(**who, call_id=event.call_id, tool=event.tool, ok=False, result=_CUT_OFF)
        elif isinstance(event, SubagentStarted):
            self._endings[key] = SubagentFinished(**who, ok=False)
        else:
            self._endings.pop(key, None)

    def calls_of(self, node_id: str) -> list[ToolFinished | SubagentFinished]:
        """The endings of those that are open, the innermost first."""
        return [ending for ending in reversed(self._endings.values()) if ending.node == node_id]

    def unreported(self, saved: Mapping[str, NodeOutcome]) -> Iterator[NodeFinished]:
        """For the nodes whose result was saved just before a crash."""
        for node_id, status in saved.items():
            if status not in ("waiting", self._nodes.get(node_id)):
                yield NodeFinished(node=node_id, status=status)

    def open_nodes(self) -> list[str]:
        return [node_id for node_id, status in self._nodes.items() if status in (None, "waiting")]
