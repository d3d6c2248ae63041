"""The workflows that ship with deepnode, to start from."""

import json
import re
from collections.abc import Mapping
from importlib.resources import files
from zoneinfo import ZoneInfo

from tzlocal import get_localzone_name

from deepnode.credentials.endpoints import environment_key, environment_url, own_credential, works_from_environment
from deepnode.credentials.services import PROVIDERS
from deepnode.credentials.store import Credentials
from deepnode.providers.lineup import SUGGESTED, retirement_of, suggested_model
from deepnode.providers.settings import split_model_name
from deepnode.spec.errors import InputError

_MODEL_SETTINGS = re.compile(r"(?<=type: ai_model\n    config: ).*")
_TRANSCRIPTION = re.compile(r" +transcription_model: .*\n")


def starters(*, cases: bool = False) -> dict[str, str]:
    """Each starter's YAML, or that of its cases, by name."""
    found = sorted(files("deepnode").joinpath("starters/cases" if cases else "starters").iterdir(), key=str)
    return {file.name.removesuffix(".yaml"): file.read_text("utf-8") for file in found if file.name.endswith(".yaml")}


def with_model(starter: str, settings: Mapping[str, str]) -> str:
    """Changes the text itself, so that its comments and layout stay."""

    def scalar(value: str) -> str:
        return (
            value if re.fullmatch(r"[a-z]+[/_-][\w./-]*|openai|anthropic|google|ollama", value) else json.dumps(value)
        )

    listed = ", ".join(f"{key}: {scalar(value)}" for key, value in settings.items() if value)
    if settings["provider"] != "openai":  # The starters name OpenAI's, and most others have none.
        starter = _TRANSCRIPTION.sub("", starter)
    return _MODEL_SETTINGS.sub(lambda _: f"{{{listed}}}", starter)


def in_local_zone(starter: str) -> str:
    """With this machine's time zone, if it has a name."""
    try:
        zone = ZoneInfo(get_localzone_name() or "UTC").key
    except (LookupError, ValueError):
        return starter
    return starter if zone in ("UTC", "Etc/UTC") else starter.replace("\nnodes:\n", f"\ntimezone: {zone}\nnodes:\n", 1)


def starting_model(wanted: str, credentials: Credentials | None) -> dict[str, str]:
    """The settings for `provider:name`, for a provider alone, or else for the first provider that is set up."""

    def stored(provider: str) -> str:
        return own_credential(provider, credentials) if credentials and not environment_key(provider) else ""

    provider, name = split_model_name(wanted) if ":" in wanted.rstrip(":") else (wanted.rstrip(":").casefold(), "")
    if not wanted:
        tests = (environment_key, stored, environment_url)
        provider = next((each for is_set_up in tests for each in SUGGESTED if is_set_up(each)), "openai")
    if provider not in PROVIDERS or not (name := name or suggested_model(provider)):
        raise InputError(
            f"Write the model as provider:name, such as anthropic:{suggested_model('anthropic')}. "
            f"The providers are: {', '.join(PROVIDERS)}."
        )
    return {"provider": provider, "model": name, "credential": stored(provider)}


def obstacle_to(settings: Mapping[str, str]) -> str:
    """Why a starter with these model settings cannot run yet, if it cannot."""
    provider = settings["provider"]
    if retirement := retirement_of(provider, settings["model"]):
        return str(retirement)
    if settings["credential"] or works_from_environment(provider):
        return ""
    if provider == "openai_compatible":
        return "add your server's base_url to the model's settings, such as http://localhost:8080/v1."
    return f"there is no key yet. Set {PROVIDERS[provider].key_variables[0]}, or use --model ollama for a local model."
