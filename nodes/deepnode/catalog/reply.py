"""Words the workflow's reply."""

from typing import Annotated

from pydantic import Field

from deepnode import (
    BuildContext,
    Control,
    Hint,
    Look,
    NodeConfig,
    NodeSpec,
    Port,
    Step,
    StepInput,
    StepResult,
    render_setting,
)


class ReplyConfig(NodeConfig):
    """The workflow's reply."""

    text: Annotated[str, Hint("template")] = Field(
        "",
        title="Text",
        description="The reply, which can hold expressions. Leave it empty to pass on the incoming text.",
    )


def _build(config: ReplyConfig, context: BuildContext) -> Step:
    async def reply(given: StepInput, _control: Control) -> StepResult:
        if not config.text.strip():
            return StepResult({"output": given.text})
        return StepResult({"output": render_setting(config.text, given, node=context.node_id, setting="text").strip()})

    return reply


SPEC = NodeSpec(
    type="reply",
    kind="step",
    title="Reply",
    description="Builds the reply from earlier nodes' outputs. Without it, the last node's output is the reply.",
    config=ReplyConfig,
    build=_build,
    inputs=(Port("messages", "MESSAGES", "What the earlier nodes said.", required=True),),
    outputs=(Port("output", "STRING", "The reply."),),
    takes_attachments=False,
    look=Look(color="#0ea5e9", icon="reply"),
)
