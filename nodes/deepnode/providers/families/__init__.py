"""One module for each provider's quirks. A module, and so its SDK, is imported only when it is used."""

from importlib import import_module

from langchain_core.language_models import BaseChatModel

from deepnode.providers.families.base import Family

_MODULES = {
    "openai": "openai",
    "openrouter": "openai",
    "openai_compatible": "openai",
    "anthropic": "anthropic",
    "google": "google",
    "ollama": "ollama",
}


def family_of(provider: str) -> Family:
    if provider not in _MODULES:
        return Family()
    family: Family = import_module(f"{__name__}.{_MODULES[provider]}").FAMILY
    return family


def provider_of(chat: BaseChatModel) -> str:
    """Of a client that a host built. Clients name their kind like `chat-ollama` and `anthropic-chat`."""
    return chat._llm_type.removeprefix("chat-").removesuffix("-chat").removesuffix("-generative-ai")
