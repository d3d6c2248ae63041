"""Keeps the secrets that this process has used out of the text that it passes on."""

import json

# A shorter value would match ordinary words.
_SHORTEST_SECRET = 8

# What local servers' docs tell people to pass as a key.
_PLACEHOLDERS = {"lm-studio", "not-needed", "sk-no-key-required", "no-key-required", "placeholder", "anything"}

_known: set[str] = set()


def _spellings(secret: str) -> set[str]:
    is_real = len(secret) >= _SHORTEST_SECRET and secret not in _PLACEHOLDERS
    return {secret, json.dumps(secret)[1:-1]} if is_real else set()


def remember_secret(secret: str) -> None:
    _known.update(_spellings(secret))


def redact(text: str, *, tried: str = "") -> str:
    """`tried` is a key that is only being tested, and so is not remembered."""
    for secret in sorted(_known | _spellings(tried), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
