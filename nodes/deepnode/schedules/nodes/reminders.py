"""Lets an agent set reminders, each of which comes back as a message in its conversation."""

from collections.abc import Sequence
from typing import Any

from deepnode import BuildContext, Look, NodeSpec, TrustedToolConfig


class RemindersConfig(TrustedToolConfig):
    """Reminders that the agent sets."""

    def remembers(self, tool: str | None) -> bool:
        return tool in ("schedule", "cancel_schedule", "set_timezone")


def _build(_config: RemindersConfig, context: BuildContext) -> Sequence[Any]:
    from deepnode.schedules.nodes.reminder_tools import ReminderTools

    return ReminderTools(context).tools()


SPEC = NodeSpec(
    type="reminders",
    kind="tool",
    title="Reminders",
    description="Lets the agent set, list and cancel reminders, for once or repeating. They need a server.",
    config=RemindersConfig,
    build=_build,
    tool_names=lambda _config: ["schedule", "list_schedules", "cancel_schedule", "set_timezone"],
    look=Look(color="#10b981", icon="bell"),
)
