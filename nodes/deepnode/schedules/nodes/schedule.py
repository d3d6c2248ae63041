"""Starts a workflow at set times. The scheduler keeps the time for all of these nodes."""

from typing import Annotated

from pydantic import AfterValidator, Field

from deepnode import Hint, Look, Message, NodeConfig, Speaker, Trigger, render_setting, trigger_spec
from deepnode.kit import Name, Trimmed, checked_cron, checked_zone


class ScheduleConfig(NodeConfig):
    """A message that is sent at set times."""

    cron: Annotated[str, AfterValidator(checked_cron), Hint("cron")] = Field(
        "0 8 * * *",
        title="When",
        description="The times at which the workflow starts. In a file, this is a cron expression, such as `30 7 * * "
        "1-5`.",
    )
    timezone: Annotated[Trimmed, AfterValidator(checked_zone), Hint("timezone")] = Field(
        "",
        title="Time zone",
        description="The time zone of the schedule, such as `Europe/Berlin`. Leave it empty to use the workflow's.",
    )
    text: Annotated[Name, Hint("template")] = Field(title="Message", description="What the agent is sent each time.")
    user: Trimmed = Field(
        Speaker().user,
        max_length=200,
        title="User",
        description="The user in whose conversation the workflow runs. The reply goes to that conversation's channel.",
    )
    chat: Trimmed = Field("", max_length=200, title="Chat", description="Which of the user's conversations it runs in.")

    @property
    def speaker(self) -> Speaker:
        return Speaker.named(self.user, self.chat)

    def message(self, node_id: str, workflow_timezone: str, due_at: float) -> Message:
        payload = {"cron": self.cron, "due_at": due_at}
        context = {"user_profile_id": self.speaker.user, "chat_id": self.speaker.chat}
        state = {
            "timezone": self.timezone or workflow_timezone,
            "trigger": {"payload": payload},
            "user_context": context,
        }
        text = render_setting(self.text, state, node=node_id, setting="text")
        return Message(text, self.speaker, trigger=f"#{node_id}", payload=payload, origin="schedule")


class Schedule(Trigger):
    pass


SPEC = trigger_spec(
    type="trigger_schedule",
    title="Schedule",
    description="Starts the workflow at set times.",
    config=ScheduleConfig,
    start=lambda _config, _context: Schedule(),
    look=Look(color="#0d9488", icon="calendar-days", width=230),
)
