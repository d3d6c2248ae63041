"""Starts a workflow on a chat message."""

from collections.abc import Mapping
from typing import Any

from deepnode.spec.config import NodeConfig
from deepnode.spec.control import Control
from deepnode.spec.node import BuildContext, Look, NodeSpec, Port, Step


def _build(_config: NodeConfig, _context: BuildContext) -> Step:
    async def pass_on(state: Mapping[str, Any], _control: Control) -> dict[str, Any]:
        trigger = state["trigger"]
        return {"output": trigger["text"], "text": trigger["text"], "payload": trigger["payload"]}

    return pass_on


SPEC = NodeSpec(
    type="trigger_chat",
    kind="trigger",
    title="Chat",
    description="Starts the workflow when a chat message arrives.",
    build=_build,
    outputs=(
        Port("output", "STRING", "The message."),
        Port("text", "STRING", "The same, under the name that `trigger.text` has."),
        Port("payload", "OBJECT", "The message's `text`, `user`, `chat` and the names of its `files`."),
    ),
    look=Look(color="#f97316", icon="comments"),
)
