"""The Telegram channel, written on the public API alone."""
