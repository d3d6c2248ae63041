"""The names of `provider: langchain`, such as `bedrock_converse:amazon.nova-pro-v1:0`. It imports no client."""

import re
from collections.abc import Iterator

from deepnode.providers.prices import Pricing
from deepnode.providers.settings import ModelSettings
from deepnode.spec.errors import Problem

LANGCHAIN = "langchain"

# Amazon's resource names and OpenAI's tuned models have a colon of their own.
_QUALIFIED = re.compile(r"(?!arn:|ft:)([a-z_]+)\s*:\s*(\S.*)", re.IGNORECASE)
# The price list's name for each provider that LangChain calls otherwise.
_PRICE_LISTS = {
    ".*bedrock.*": "aws",
    "google.*": "google",
    "azure.*": "azure",
    "mistralai": "mistral",
    "xai": "x-ai",
    "openrouter": "openai_compatible",  # Only deepnode's own client reads its bill.
}
_OWN_WAYS = {
    "base_url": "takes its URL from its package's environment variables",
    "credential": "uses its package's own credentials",
    "headers": "takes no headers",
    "thinking": "thinks as its package decides",
}


def parts_of(model: str) -> tuple[str, str]:
    """LangChain's provider, which is empty if none is named, and the model's name there."""
    found = _QUALIFIED.fullmatch(model)
    return (found[1].lower(), found[2]) if found else ("", model)


def relative_of(settings: ModelSettings, name: str) -> ModelSettings:
    """For a name in an agent's setting. One that names no provider has that of the wired model."""
    own = parts_of(settings.model)[0]
    is_qualified = name.startswith(f"{own}:") if own == "ollama" else bool(parts_of(name)[0])  # As in `mistral:7b`.
    return settings.model_copy(update={"model": name if is_qualified else f"{own}:{name}"})


def pricing_of(settings: ModelSettings) -> Pricing:
    """An own price may be given with or without the provider."""
    provider = parts_of(settings.model)[0]
    listed = next((name for pattern, name in _PRICE_LISTS.items() if re.fullmatch(pattern, provider)), provider)
    unqualified = {name.removeprefix(f"{provider}:"): price for name, price in settings.prices.items()}
    return Pricing(listed, {**settings.prices, **unqualified})


def problems_in(settings: ModelSettings) -> Iterator[Problem]:
    if not parts_of(settings.model)[0]:
        yield Problem("write it as provider:name, such as bedrock_converse:us.amazon.nova-pro-v1:0.", "model")
    # With a URL, a workflow could send the machine's own credentials anywhere.
    for setting, way in _OWN_WAYS.items():
        if getattr(settings, setting) != ModelSettings.model_fields[setting].default:
            yield Problem(f"a LangChain model {way}. Remove this setting.", setting)
