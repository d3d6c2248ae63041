"""Builds a model with the LangChain package that knows it."""

import re
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.providers.langchain_names import parts_of, problems_in
from deepnode.providers.settings import ModelSettings
from deepnode.spec.errors import ConfigError, setting_error


def client_for(settings: ModelSettings) -> BaseChatModel:
    if problems := list(problems_in(settings)):
        raise ConfigError(problems)
    provider, name = parts_of(settings.model)
    length = "num_predict" if provider == "ollama" else "max_tokens"
    given = {"temperature": settings.temperature, length: settings.max_tokens}
    chosen: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    try:
        chat: BaseChatModel = init_chat_model(name, model_provider=provider, **chosen)
    except ImportError as error:
        command = re.search(r"pip install [^`]+", cause := _cause(error))
        fix = f"Run this where deepnode is installed: {command[0]}" if command else f"{cause}."
        raise setting_error("model", f"its package is missing. {fix}") from None
    except Exception as error:
        raise setting_error("model", f"LangChain cannot open it: {_cause(error)}.") from None
    # Clients that are built on OpenAI's do not ask for token counts by themselves.
    return chat.model_copy(update={"stream_usage": True}) if getattr(chat, "stream_usage", True) is None else chat


def _cause(error: Exception) -> str:
    """Pydantic's own text repeats all that the client was given, its keys too."""
    said = " ".join(each["msg"] for each in error.errors()) if isinstance(error, ValidationError) else str(error)
    return clip(redact(" ".join(said.split())), 1000).rstrip(".")
