"""Telegram bots: updates in, replies out. Only `bot` and what it imports need the `telegram` extra."""
