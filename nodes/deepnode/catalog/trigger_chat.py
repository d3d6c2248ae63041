"""Starts a workflow on a chat message."""

from deepnode import BuildContext, Control, Look, NodeConfig, NodeSpec, Port, Step, StepInput, StepResult


def _build(_config: NodeConfig, _context: BuildContext) -> Step:
    async def pass_on(given: StepInput, _control: Control) -> StepResult:
        text = given.payload["text"]
        return StepResult({"output": text, "text": text, "payload": dict(given.payload)})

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
        Port(
            "payload", "OBJECT", "The message's `text`, `user`, `chat`, the names of its `files`, and its own payload."
        ),
    ),
    look=Look(color="#f97316", icon="comments"),
)
