"""Words the workflow's reply."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from deepnode.spec.config import Hint, NodeConfig
from deepnode.spec.control import Control
from deepnode.spec.expressions import render_setting
from deepnode.spec.node import BuildContext, Look, NodeSpec, Port, Step


class ReplyConfig(NodeConfig):
    """The workflow's reply."""

    text: Annotated[str, Hint("template")] = Field(
        "", title="Text", description="A template. Empty passes on what arrives."
    )


def _build(config: ReplyConfig, context: BuildContext) -> Step:
    async def reply(state: Mapping[str, Any], _control: Control) -> dict[str, Any]:
        if not config.text.strip():
            return {"output": "\n\n".join(message.text for message in state["messages"])}
        text = render_setting(config.text, state, node=context.node_id, setting="text")
        return {"output": text.strip()}

    return reply


SPEC = NodeSpec(
    type="reply",
    kind="step",
    title="Reply",
    description="Words the reply from earlier nodes' outputs. Without it, the last node's output is the reply.",
    config=ReplyConfig,
    build=_build,
    inputs=(Port("messages", "MESSAGES", "What the earlier nodes said.", required=True),),
    outputs=(Port("output", "STRING", "The reply."),),
    look=Look(color="#0ea5e9", icon="reply"),
)
