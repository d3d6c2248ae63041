"""Asks a provider for its models, which also tests the address and the key. It costs no tokens."""

from typing import Any

import httpx

from deepnode.providers.endpoints import Endpoint
from deepnode.spec.errors import InputError
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip

_SECONDS = 15
_NOT_FOR_CHAT = ("embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "gpt-image", "sora")


async def list_models(provider: str, endpoint: Endpoint) -> list[str]:
    url = endpoint.url if "://" in endpoint.url else f"http://{endpoint.url}"
    path, headers = "/models", {"authorization": f"Bearer {endpoint.key}"}
    if provider == "anthropic":
        path, headers = "/v1/models?limit=1000", {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
    elif provider == "google":
        path, headers = "/v1beta/models?pageSize=1000", {"x-goog-api-key": endpoint.key}
    elif provider == "ollama":
        path = "/api/tags"
    async with httpx.AsyncClient(headers=headers, timeout=_SECONDS) as client:
        try:
            if provider == "openrouter":  # Its list is public, so it proves nothing about the key.
                await _get(client, url, "/key")
            body = await _get(client, url, path)
        except InputError as error:  # A key that is only being tried is not known to `redact`.
            raise InputError(str(error).replace(endpoint.key, "[secret]")) from None
    try:
        names = {
            str(model.get("id") or model["name"]).removeprefix("models/")
            for model in body.get("data") or body.get("models") or ()
            if "generateContent" in model.get("supportedGenerationMethods", ["generateContent"])
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{url} answered, but not with a list of models. Check the address.") from None
    return sorted(name for name in names if not any(word in name for word in _NOT_FOR_CHAT))


async def _get(client: httpx.AsyncClient, url: str, path: str) -> Any:
    try:
        response = await client.get(url + path)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = redact(str(error) or type(error).__name__).rstrip(".")
        raise InputError(f"{url} cannot be reached: {cause}. Check the address and that it is up.") from None
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success:
        return body
    said = body
    while isinstance(said, dict):
        said = said.get("message") or said.get("error") or said.get("detail")
    quoted = f": {clip(redact(said), 1000).rstrip('.')}" if isinstance(said, str) else ""
    fix = "Check the key." if response.status_code in (400, 401, 403) else "Check the address."
    raise InputError(f"The provider answered {response.status_code}{quoted}. {fix}")
