"""Starts a workflow on a message to a Telegram bot."""

from dataclasses import replace

from deepnode.catalog import trigger_chat

SPEC = replace(
    trigger_chat.SPEC,
    type="trigger_telegram",
    title="Telegram",
    description="Starts the workflow when a Telegram bot gets a message.",
)
