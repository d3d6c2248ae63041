"""Asks a provider for its models, which also tests the URL and the key. It costs no tokens."""

from collections.abc import Mapping
from typing import Any

import httpx

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.providers.failures import message_in
from deepnode.spec.errors import InputError
from deepnode.spec.services import Endpoint

_SECONDS = 15
_NOT_FOR_CHAT = ("embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "gpt-image", "sora")


async def list_models(provider: str, endpoint: Endpoint, extra_headers: Mapping[str, str]) -> list[str]:
    url, query = endpoint.root, endpoint.query
    path, headers = "/models", {"authorization": f"Bearer {endpoint.key}"}
    resource, is_deployment, deployment = url.partition("/openai/deployments/")
    if provider == "anthropic":
        path, headers = "/v1/models", {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
        query["limit"] = "1000"
    elif provider == "google":
        path, headers = "/v1beta/models", {"x-goog-api-key": endpoint.key}
        query["pageSize"] = "1000"
    elif provider == "ollama":
        url, path = url.removesuffix("/v1"), "/api/tags"
    elif is_deployment:  # Azure's older URLs name their one model.
        url, path, headers = resource, "/openai/models", {"api-key": endpoint.key}
    async with httpx.AsyncClient(headers={**extra_headers, **headers}, params=query, timeout=_SECONDS) as client:
        try:
            if provider == "openrouter":  # Its list is public, so it proves nothing about the key.
                await _get(client, url, "/key")
            body = await _get(client, url, path)
        except InputError as error:  # A key that is only being tried is not known to `redact`.
            raise InputError(str(error).replace(endpoint.key, "[secret]")) from None
    if is_deployment:
        return [deployment.partition("/")[0]]
    try:
        names = {
            str(model.get("id") or model["name"]).removeprefix("models/")
            for model in body.get("data") or body.get("models") or ()
            if "generateContent" in model.get("supportedGenerationMethods", ["generateContent"])
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{url} answered, but not with a list of models. Check the URL.") from None
    return sorted(name for name in names if not any(word in name for word in _NOT_FOR_CHAT))


async def _get(client: httpx.AsyncClient, url: str, path: str) -> Any:
    try:
        response = await client.get(url + path)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = redact(str(error) or type(error).__name__).rstrip(".")
        raise InputError(f"{url} cannot be reached: {cause}. Check the URL and that it is up.") from None
    try:
        body = response.json()
    except ValueError:
        body = None
    # LM Studio answers a wrong path with 200 and an error.
    if response.is_success and not (isinstance(body, dict) and body.get("error")):
        return body
    said = message_in(body)
    quoted = f": {clip(redact(said), 1000).rstrip('.')}" if said else ""
    fix = "Check the key." if response.status_code in (400, 401, 403) else "Check the URL."
    raise InputError(f"The provider answered {response.status_code}{quoted}. {fix}")
