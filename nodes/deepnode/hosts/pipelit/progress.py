"""Tells Pipelit what the agent is doing: tool badges on the canvas, text for chat clients, and signs of life."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from deepnode import events
from deepnode.hosts.pipelit import host
from deepnode.hosts.pipelit.state import counted_usage

logger = logging.getLogger("deepnode")


@dataclass
class Progress:
    node_id: str
    workflow_slug: str
    execution_id: str
    tool_nodes: Mapping[str, Any]
    watchdog: Any
    usage: dict[str, Any] = field(default_factory=dict)
    """Of the model calls seen so far, for a turn that ends without a result."""
    _text: str = ""

    def show(self, event: events.Event) -> None:
        self.watchdog.ping()
        match event:
            case events.ToolStarted():
                self._badge(event.tool, "running")
            case events.ToolFinished():
                self._badge(event.tool, "success" if event.ok else "failed")
            case events.ApprovalRequested():
                self._badge(event.approval.tool, "waiting")
            case events.Token(lane=None):
                self._text += event.text
            case events.TokensDiscarded(lane=None):
                self._text = ""
            case events.UsageUpdated():
                self.usage = host.merge_usage(self.usage, counted_usage(event.call.model_dump()))
            case events.Notice():
                logger.warning("%s: %s", self.node_id, event.text)
        # Only now is it certain that the text stands, and is not the final answer.
        if isinstance(event, events.ToolStarted | events.ToolFinished | events.ApprovalRequested):
            self.say(self._text)

    def say(self, text: str) -> None:
        self._text = ""
        if text.strip():
            message = {"text": text, "node_id": self.node_id}
            host.publish_event(self.execution_id, "chat_message", message, workflow_slug=self.workflow_slug)

    def _badge(self, tool: str, status: str) -> None:
        source = self.tool_nodes.get(tool)
        host.publish_tool_status(
            tool_node_id=source.node_id if source else f"_builtin_{tool}",
            tool_component_type=source.component_type if source else "",
            tool_name=tool,
            status=status,
            agent_node_id=self.node_id,
            workflow_slug=self.workflow_slug,
            execution_id=self.execution_id,
        )
