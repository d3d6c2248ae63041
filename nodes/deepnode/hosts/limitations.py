"""The settings that only deepnode's own server can enforce."""

from collections.abc import Iterator, Mapping
from typing import Any

from deepnode import Problem

SERVER_ONLY = ("approver", "approval_timeout_hours", "enable_handover", "enable_recall", "while_busy")
"""In a host, each value of these means the same as the default, or is an error."""


def unenforceable(config: Mapping[str, Any], host: str) -> Iterator[Problem]:
    def said(setting: str) -> str:
        return str(config.get(setting) or "").strip().casefold()

    causes = {
        "approver": said("approver") == "owner" and "can ask only the person who wrote, and not the owner",
        "approval_timeout_hours": said("approval_timeout_hours") and "cannot take a paused run up again by itself",
        "enable_handover": said("enable_handover") == "true" and "cannot give a conversation to a person",
        "enable_recall": said("enable_recall") == "true" and "cannot obey /forget, or tell which chats are groups",
        "while_busy": said("while_busy") == "steer" and "cannot pass a message to a run that is under way",
    }
    for setting, cause in causes.items():
        if cause:
            yield Problem(f"{host} {cause}. Remove this setting, or run the workflow on deepnode's server.", setting)
