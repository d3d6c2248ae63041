"""Asks a provider for its models, which also tests the URL and the key. It costs no tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import httpx

from deepnode.credentials.endpoints import same_address
from deepnode.credentials.services import PROVIDERS
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.providers.failures import message_in
from deepnode.providers.headers import AZURE_DEPLOYMENT
from deepnode.spec.errors import InputError
from deepnode.spec.services import Endpoint

_SECONDS = 15
_NOT_FOR_CHAT = ("embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "gpt-image", "sora")
_WRONG_KEY = "a-wrong-key-on-purpose"
_NO_SUCH_ROUTE = (404, 405, 501)
_REFUSED = (401, 403)
_INCOMPLETE = (400, 404, 422)
_CHAT_PATHS = {"anthropic": "/v1/messages", "ollama": "/api/chat"}


@dataclass(frozen=True)
class Listing:
    models: list[str]
    """Empty for a server that has no list."""
    proves_key: bool
    """Whether the server took this key where it refuses another."""


@dataclass(frozen=True)
class _Answer:
    status: int
    body: Any

    @property
    def is_good(self) -> bool:
        # LM Studio answers a wrong path with 200 and an error.
        return 200 <= self.status < 300 and not (isinstance(self.body, dict) and self.body.get("error"))

    @property
    def finds_no_route(self) -> bool:
        return self.status in _NO_SUCH_ROUTE and "model" not in message_in(self.body).lower()

    def as_error(self) -> InputError:
        said = message_in(self.body)
        quoted = f": {clip(redact(said), 1000).rstrip('.')}" if said else ""
        fix = "Check the key." if self.status in (400, *_REFUSED) else "Check the URL."
        return InputError(f"The provider answered {self.status}{quoted}. {fix}")


@dataclass(frozen=True)
class _Server:
    provider: str
    endpoint: Endpoint
    extra_headers: Mapping[str, str]
    client: httpx.AsyncClient

    @property
    def root(self) -> str:
        root = self.endpoint.root.removesuffix("/chat/completions")
        return root.removesuffix("/v1") if self.provider == "ollama" else root.partition(AZURE_DEPLOYMENT)[0]

    @property
    def deployment(self) -> str:
        """Azure's older URLs name their one model."""
        return self.endpoint.root.partition(AZURE_DEPLOYMENT)[2].partition("/")[0]

    def with_wrong_key(self) -> "_Server":
        return replace(self, endpoint=replace(self.endpoint, key=_WRONG_KEY))

    async def ask_for_list(self) -> _Answer:
        if self.provider == "anthropic":
            return await self.send("GET", "/v1/models", limit="1000")
        if self.provider == "google":
            return await self.send("GET", "/v1beta/models", pageSize="1000")
        if self.provider == "ollama":
            return await self.send("GET", "/api/tags")
        return await self.send("GET", "/openai/models" if self.deployment else "/models")

    async def knock(self) -> _Answer:
        """A request for a reply that names no model and no message, so that none is written."""
        return await self.send("POST", _CHAT_PATHS.get(self.provider, "/chat/completions"))

    async def send(self, method: str, path: str, **query: str) -> _Answer:
        try:
            response = await self.client.request(
                method,
                self.root + path,
                params=self.endpoint.query | query,
                headers={**self.extra_headers, **self._key_headers()},
                json={} if method == "POST" else None,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = redact(str(error) or type(error).__name__).rstrip(".")
            raise InputError(f"{self.root} cannot be reached: {cause}. Check the URL and that it is up.") from None
        try:
            return _Answer(response.status_code, response.json())
        except ValueError:
            return _Answer(response.status_code, None)

    def _key_headers(self) -> dict[str, str]:
        key = self.endpoint.key
        if self.provider == "anthropic":
            return {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if self.provider == "google":
            return {"x-goog-api-key": key}
        return {"api-key": key} if self.deployment else {"authorization": f"Bearer {key}"}


async def list_models(provider: str, endpoint: Endpoint, extra_headers: Mapping[str, str]) -> list[str]:
    return (await ask_provider(provider, endpoint, extra_headers)).models


async def ask_provider(provider: str, endpoint: Endpoint, extra_headers: Mapping[str, str]) -> Listing:
    """Raises an InputError if the URL or the key is wrong."""
    async with httpx.AsyncClient(timeout=_SECONDS) as client:
        try:
            return await _listing(_Server(provider, endpoint, extra_headers, client))
        except InputError as error:
            raise InputError(redact(str(error), tried=endpoint.key)) from None


async def _listing(server: _Server) -> Listing:
    # OpenRouter's list is public, so it proves nothing about the key.
    if server.provider == "openrouter" and not (about_key := await server.send("GET", "/key")).is_good:
        raise about_key.as_error()
    listed = await server.ask_for_list()
    if listed.status in _NO_SUCH_ROUTE and server.provider != "google" and not server.deployment:
        knocked = await server.knock()
        if knocked.finds_no_route or knocked.status not in (200, *_INCOMPLETE, *_REFUSED):
            raise listed.as_error()
        return Listing([], await _chat_proves_key(server, knocked))
    if not listed.is_good:
        raise listed.as_error()
    models = [server.deployment] if server.deployment else _names(listed.body, server.root)
    return Listing(models, server.endpoint.has_key and await _proves_key(server))


async def _proves_key(server: _Server) -> bool:
    """For a key that has got the list, which at some servers anyone does."""
    known = PROVIDERS[server.provider]
    if server.provider == "openrouter" or (known.needs_key and same_address(server.root, known.url)):
        return True
    if (await server.with_wrong_key().ask_for_list()).status in (400, *_REFUSED):
        return True
    return await _chat_proves_key(server, await server.knock())


async def _chat_proves_key(server: _Server, knocked: _Answer) -> bool:
    # A key that is good for only some models may get 403 for a request that names none.
    if knocked.status == 401:
        raise knocked.as_error()
    if not server.endpoint.has_key or knocked.status not in (200, *_INCOMPLETE):
        return False
    return (await server.with_wrong_key().knock()).status in _REFUSED


def _names(body: Any, url: str) -> list[str]:
    try:
        models = body if isinstance(body, list) else body.get("data") or body.get("models") or ()
        names = {
            str(model.get("id") or model["name"]).removeprefix("models/")
            for model in models
            if "generateContent" in model.get("supportedGenerationMethods", ["generateContent"])
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{url} answered, but not with a list of models. Check the URL.") from None
    return sorted(name for name in names if not any(word in name for word in _NOT_FOR_CHAT))
