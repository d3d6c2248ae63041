"""Asks a server that speaks OpenAI's protocol how large a window it gives a model. Each has its own way."""

from collections.abc import Iterator
from typing import Any

import openai

from deepnode.providers.proxies import is_local

_SECONDS = 5
# vLLM, Groq, OpenRouter and Mistral.
_LISTED_AS = ("max_model_len", "context_window", "context_length", "max_context_length")


def _windows(body: Any, model: str) -> Iterator[Any]:
    yield body.get("default_generation_settings", {}).get("n_ctx")  # llama.cpp
    for entry in body.get("models", ()):
        if entry.get("key") == model:  # LM Studio
            yield from (instance["config"]["context_length"] for instance in entry["loaded_instances"])
        elif entry.get("model") in (model, f"{model}:latest"):  # Ollama
            yield entry.get("context_length")
    for entry in body.get("data", ()):
        if entry.get("id") == model:
            yield from (entry.get(name) for name in _LISTED_AS)


async def served_window(client: openai.AsyncOpenAI, model: str, absent_urls: set[str]) -> int | None:
    """It leaves out `absent_urls`, and adds to them."""
    places: list[tuple[str, Any]] = [("/models", {})]
    if is_local(str(client.base_url)):
        # These lie outside the address that the key is for.
        root, keyless = str(client.base_url).rstrip("/").removesuffix("/v1"), {"Authorization": openai.omit}
        places += [(root + path, keyless) for path in ("/props", "/api/v1/models", "/api/ps")]
    for url, headers in places:
        if url in absent_urls:
            continue
        try:
            body = await client.get(url, cast_to=object, options={"headers": headers, "timeout": _SECONDS})
            if window := next((size for size in _windows(body, model) if isinstance(size, int) and size > 0), None):
                return window
        except openai.NotFoundError:
            absent_urls.add(url)
        except (openai.APIStatusError, AttributeError, KeyError, TypeError, ValueError):
            continue
    return None
