"""Keeps the secrets that this process has used out of the text that it passes on."""

import json

# A shorter value would match ordinary words.
_SHORTEST_SECRET = 8

# What local servers' docs tell people to pass as a key.
_PLACEHOLDERS = {"lm-studio", "not-needed", "sk-no-key-required", "no-key-required", "placeholder", "anything"}

_known: set[str] = set()


def remember_secret(secret: str) -> None:
    if len(secret) >= _SHORTEST_SECRET and secret not in _PLACEHOLDERS:
        _known.update([secret, json.dumps(secret)[1:-1]])


def redact(text: str) -> str:
    for secret in sorted(_known.copy(), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
