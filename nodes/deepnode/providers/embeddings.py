"""Texts to vectors, through an OpenAI-style `/embeddings`, which every provider but Anthropic has."""

from collections.abc import Sequence

from deepnode.credentials.endpoints import endpoint_for, own_credential
from deepnode.credentials.store import Credentials
from deepnode.plumbing.tokens import text_tokens
from deepnode.providers.failures import ProviderError, read_failure
from deepnode.providers.headers import openai_headers
from deepnode.providers.prices import Pricing
from deepnode.providers.settings import ModelSettings, split_model_name
from deepnode.spec.errors import setting_error
from deepnode.spec.node import BuildContext
from deepnode.spec.side_calls import current_caller
from deepnode.spec.usage import Tally
from deepnode.storage.storage import storage_behind

_ROUTES = {"ollama": "/v1", "google": "/v1beta/openai"}
_SECONDS = 300


class Embedder:
    """An embedding model, such as `ollama:nomic-embed-text`. Its calls count towards the usage of the run."""

    def __init__(self, context: BuildContext, model: str, credential: str = "", base_url: str = "") -> None:
        credentials = Credentials(storage_behind(context.storage))
        provider, self.name = split_model_name(model)
        provider = provider or ("openai_compatible" if base_url else "openai")
        if provider == "anthropic":
            fix = "Name another provider's, such as openai:text-embedding-3-small."
            raise setting_error("embedding_model", f"Anthropic has no embedding models. {fix}")
        credential = credential or ("" if base_url else own_credential(provider, credentials))
        given = {"provider": provider, "model": self.name, "credential": credential, "base_url": base_url}
        settings = ModelSettings.model_validate(given)
        self._endpoint = endpoint_for(provider, settings.base_url, settings.credential, credentials)
        self._headers = openai_headers(settings, self._endpoint)
        route = _ROUTES.get(provider, "")
        self._url = self._endpoint.root.removesuffix("/embeddings").removesuffix(route) + route
        self._pricing = Pricing(provider)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Raises a ProviderError."""
        from openai import AsyncOpenAI

        async def call() -> tuple[list[list[float]], Tally]:
            try:
                async with AsyncOpenAI(
                    api_key=self._endpoint.key,
                    base_url=self._url,
                    default_headers=self._headers,
                    default_query=self._endpoint.query,
                    timeout=_SECONDS,
                ) as client:
                    reply = await client.embeddings.create(model=self.name, input=list(texts))
                vectors = [each.embedding for each in sorted(reply.data, key=lambda each: each.index or 0)]
            except Exception as error:
                raise read_failure(self.name, error) from None
            if len(vectors) != len(texts):
                raise ProviderError(self.name, "refused", f"it gave {len(vectors)} vectors for {len(texts)} texts.")
            tokens = {"input_tokens": getattr(reply.usage, "prompt_tokens", 0) or 0, "output_tokens": 0}
            return vectors, self._pricing.tally(tokens, self.name)

        if_cut_off = self._pricing.estimate(self.name, sum(map(text_tokens, texts)))
        return await current_caller.get().count(self.name, "embedding", call, if_cut_off)
