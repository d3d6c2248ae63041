"""Starts a workflow on a message from the canvas, the terminal or the HTTP API."""

from deepnode import Look, trigger_spec

SPEC = trigger_spec(
    type="trigger_chat",
    title="Chat",
    description="Starts the workflow when a chat message arrives.",
    look=Look(color="#f97316", icon="comments"),
)
