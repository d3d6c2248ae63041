"""A model at one of the providers."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING

from deepnode.providers.langchain_names import LANGCHAIN, parts_of, pricing_of, problems_in, relative_of
from deepnode.providers.lineup import retirement_warning
from deepnode.providers.prices import Pricing, has_list_price
from deepnode.providers.settings import ModelSettings, split_model_name
from deepnode.spec.errors import Problem
from deepnode.spec.node import BuildContext, Look, NodeSpec

if TYPE_CHECKING:
    from deepnode.providers.model import Model


def _build(config: ModelSettings, context: BuildContext) -> Model:
    from deepnode.credentials.store import Credentials
    from deepnode.providers.model import open_model
    from deepnode.storage.storage import storage_behind

    has_list_price(config.provider, config.model)  # Loads the price list now, and not on the event loop later.
    return open_model(config, Credentials(storage_behind(context.storage)))


def _check(config: ModelSettings, _wired: object) -> Iterator[Problem]:
    if config.provider == LANGCHAIN:
        yield from problems_in(config)
        return
    if config.provider == "openai_compatible" and not (config.base_url or config.credential):
        yield Problem("this provider needs a URL, such as http://localhost:8080/v1.", "base_url")
    thinks = config.thinking not in ("default", "off")
    if config.provider == "anthropic" and thinks and config.temperature not in (None, 1):
        yield Problem("Anthropic takes no temperature while thinking is on. Clear one of them.", "temperature")
    yield from retirement_warning(config, config.model, "model")
    # Any other name may be that of a subagent's model.
    named = {name.casefold().rpartition("/")[2].removeprefix(f"{config.provider}:"): name for name in config.prices}
    nearest = get_close_matches(config.model.casefold().rpartition("/")[2], named, n=1, cutoff=0.9)
    if nearest and config.model not in config.prices:
        message = f"the price for '{named[nearest[0]]}' is not used for '{config.model}'. Write the name exactly."
        yield Problem(message, "prices", severity="warning", code="no_effect")


def _has_price(config: ModelSettings, name: str) -> bool:
    provider, plain = split_model_name(name) if name else (None, config.model)
    if config.provider == LANGCHAIN and provider in (None, parts_of(config.model)[0]):
        meant = relative_of(config, name) if name else config
        return pricing_of(meant).knows(parts_of(meant.model)[1])
    return Pricing(provider or config.provider, config.prices).knows(plain)


SPEC = NodeSpec(
    type="ai_model",
    kind="model",
    title="AI Model",
    description="A model from OpenAI, Anthropic, Google, Ollama, OpenRouter, a compatible server or LangChain.",
    config=ModelSettings,
    build=_build,
    check=_check,
    has_price=_has_price,
    look=Look(color="#3b82f6", icon="microchip", keywords=("llm", "gpt", "claude", "gemini")),
)
