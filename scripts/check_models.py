"""Fails if a suggested model is announced for shutdown or has no price, going by the installed libraries."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from importlib import import_module
from types import ModuleType
from typing import get_args

from openai.types import audio_model
from openai.types.shared import chat_model

from deepnode.providers.lineup import SUGGESTED, TRANSCRIBER, Suggestion, retirement_of
from deepnode.providers.prices import has_list_price

_PACKAGES = {"openai": "langchain_openai", "anthropic": "langchain_anthropic", "google": "langchain_google_genai"}


def _openai_shutdowns(listing: ModuleType) -> dict[str, str]:
    """OpenAI's SDK lists them in a docstring, one line for each date."""
    lines = re.findall(
        r"- ((?:\"[^\"]+\",?\s*)+):\s+Announced\s+shutdown\s+date:\s+([\d-]+)", inspect.getsource(listing)
    )
    assert lines, "OpenAI's SDK no longer lists its shutdowns there"
    return {name: day for names, day in lines for name in re.findall(r'"([^"]+)"', names)}


def _maker_and_name(provider: str, model: str) -> tuple[str, str]:
    if provider != "openrouter":
        return provider, model
    maker, _, name = model.partition("/")
    return maker, name.replace(".", "-") if maker == "anthropic" else name


def faults(suggested: Mapping[str, Suggestion]) -> Iterator[str]:
    shutdowns = _openai_shutdowns(chat_model)
    for provider, suggestion in suggested.items():
        for model in astuple(suggestion) if provider != "ollama" else ():
            maker, name = _maker_and_name(provider, model)
            # LangChain drops a model from its profiles once it has been shut down.
            profile = import_module(f"{_PACKAGES[maker]}.data._profiles")._PROFILES.get(name)
            if name in shutdowns or retirement_of(maker, name) or (profile or {}).get("status") == "deprecated":
                yield f"{provider}:{model} is announced for shutdown."
            elif profile is None:
                yield f"{provider}:{model} is not among {_PACKAGES[maker]}'s models."
            if not has_list_price(provider, model):
                yield f"{provider}:{model} has no price."


def transcriber_faults(model: str) -> Iterator[str]:
    if model in _openai_shutdowns(audio_model) or retirement_of("openai", model):
        yield f"openai:{model} is announced for shutdown."
    elif model not in get_args(audio_model.AudioModel):
        yield f"openai:{model} is not among OpenAI's transcription models."
    if not has_list_price("openai", model):
        yield f"openai:{model} has no price."


if __name__ == "__main__" and (found := [*faults(SUGGESTED), *transcriber_faults(TRANSCRIBER)]):
    sys.exit("\n".join([*found, "Choose another in nodes/deepnode/providers/lineup.py, and run `make generate`."]))
