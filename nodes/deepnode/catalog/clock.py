"""The date and time, as a tool: in the prompt they would defeat the provider's cache."""

from __future__ import annotations

from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from deepnode import BuildContext, Look, NodeSpec, TrustedToolConfig, current_user, now_in
from deepnode.kit import suggest

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool


def tell_time(timezone: str) -> str:
    zones = {name.casefold(): name for name in sorted(available_timezones())}
    wanted = timezone.strip().replace(" ", "_").casefold()
    by_city = (name for key, name in zones.items() if key.endswith(f"/{wanted}"))
    zone = zones.get(wanted) or next(by_city, None)
    if zone is None:
        raise ValueError(f"'{timezone}' is not an IANA time zone. {suggest(timezone, zones.values())}")
    now = now_in(zone)
    return f"{now.isoformat(timespec='seconds')} ({now:%A}, {zone})"


def _build(_config: TrustedToolConfig, context: BuildContext) -> BaseTool:
    from langchain_core.tools import StructuredTool

    def now(timezone: str = "") -> str:
        return tell_time(timezone.strip() or current_user().timezone or context.timezone)

    return StructuredTool.from_function(
        now,
        name="datetime",
        description="Tells the current date and time for the user, or in an IANA time zone such as Europe/Berlin.",
        metadata={"read_only": True},
    )


SPEC = NodeSpec(
    type="datetime",
    kind="tool",
    title="Date and Time",
    description="Tells the agent the current date and time, in the user's time zone or any other.",
    config=TrustedToolConfig,
    build=_build,
    tool_names=lambda _config: ["datetime"],
    look=Look(color="#10b981", icon="clock"),
)
