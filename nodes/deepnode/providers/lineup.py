"""The one table of model names: those that deepnode suggests, and those that their provider has retired.

`make generate` writes the suggestions into the starters and the docs, and `make lock` checks that they are current.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from deepnode.providers.settings import ModelSettings, split_model_name
from deepnode.spec.errors import Problem


@dataclass(frozen=True)
class Suggestion:
    everyday: str
    stronger: str


SUGGESTED = {
    "openai": Suggestion("gpt-6-luna", "gpt-6.2-sol"),
    "anthropic": Suggestion("claude-haiku-5-5", "claude-sonnet-5-5"),
    "google": Suggestion("gemini-3.8-flash", "gemini-4-neon"),
    "openrouter": Suggestion("openai/gpt-6-luna", "anthropic/claude-sonnet-5.5"),
    "ollama": Suggestion("gemma4:e4b", "gemma4:26b"),
}

TRANSCRIBER = "gpt-transcribe"
"""OpenAI's model for speech to text."""

# The provider, the last day, the successor, and the names that end on that day.
_SHUTDOWNS = (
    ("openai", "2025-07-28", "gpt-6.2-sol", "o1-preview"),
    ("openai", "2025-10-27", "gpt-6-luna", "o1-mini"),
    ("openai", "2026-07-23", "gpt-6.1-terra", "gpt-5-chat-latest gpt-5.1-chat-latest gpt-5.1-codex"),
    ("openai", "2026-08-10", "gpt-6.1-terra", "gpt-5.2-chat-latest gpt-5.3-chat-latest"),
    ("openai", "2026-10-23", "gpt-6-luna", "gpt-3.5-turbo gpt-4 gpt-4-turbo gpt-4.1-nano o3-mini o4-mini"),
    ("openai", "2026-10-23", "gpt-6.2-sol", "o1"),
    ("openai", "2026-12-11", "gpt-6-luna", "gpt-5-nano"),
    ("openai", "2026-12-11", "gpt-6.1-terra", "gpt-5-mini"),
    ("openai", "2026-12-11", "gpt-6.2-sol", "gpt-5 o3"),
    ("openai", "2027-01-14", "gpt-6-luna", "gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini"),
    ("openai", "2027-02-26", TRANSCRIBER, "whisper-1 gpt-4o-transcribe gpt-4o-mini-transcribe"),
    ("openai", "2027-02-26", TRANSCRIBER, "gpt-4o-transcribe-diarize"),
    ("openai", "2027-04-01", "gpt-6-luna", "gpt-5.4-nano"),
    ("openai", "2027-04-01", "gpt-6.2-sol", "gpt-5.1"),
    ("anthropic", "2026-06-15", "claude-sonnet-5-5", "claude-sonnet-4 claude-sonnet-4-0"),
    ("anthropic", "2026-06-15", "claude-opus-5-5", "claude-opus-4 claude-opus-4-0"),
    ("anthropic", "2026-11-30", "claude-sonnet-5-5", "claude-sonnet-4-5"),
    ("anthropic", "2027-01-22", "claude-opus-5-5", "claude-opus-4-5"),
    ("google", "2026-03-09", "gemini-3.1-pro-preview", "gemini-3-pro-preview"),
    ("google", "2026-06-01", "gemini-3.8-flash", "gemini-2.0-flash"),
    ("google", "2027-05-07", "gemini-3.5-flash-lite", "gemini-3.1-flash-lite"),
)
_SNAPSHOT = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8}|\d{3})$")


@dataclass(frozen=True)
class Retirement:
    model: str
    day: date
    successor: str
    everyday: str

    @property
    def is_past(self) -> bool:
        return self.day <= date.today()

    def __str__(self) -> str:
        verb = "was" if self.is_past else "will be"
        other = f" It may cost more; the starters use '{self.everyday}'." if self.everyday != self.successor else ""
        return f"'{self.model}' {verb} shut down by its provider on {self.day}. Use '{self.successor}' instead.{other}"


def retirement_of(provider: str, model: str) -> Retirement | None:
    """A dated snapshot ends with its model."""
    for owner, day, successor, names in _SHUTDOWNS:
        if owner == provider and _SNAPSHOT.sub("", model) in names.split():
            everyday = TRANSCRIBER if successor == TRANSCRIBER else suggested_model(provider)
            return Retirement(model, date.fromisoformat(day), successor, everyday)
    return None


def suggested_model(provider: str) -> str:
    return SUGGESTED[provider].everyday if provider in SUGGESTED else ""


def retirement_warning(settings: ModelSettings, name: str, setting: str) -> Iterator[Problem]:
    """For the wired model's own name, or one in an agent's setting. A gateway may serve a model for longer."""
    provider, plain = split_model_name(name)
    if (provider or not settings.base_url) and (retirement := retirement_of(provider or settings.provider, plain)):
        successor = f"{provider}:{retirement.successor}" if provider else retirement.successor
        yield Problem(str(retirement), setting, severity="warning", suggestion=successor, code="retired_model")
