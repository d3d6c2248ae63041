"""The settings that choose a model at one of the providers."""

from difflib import get_close_matches
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from deepnode.credentials.services import PROVIDERS
from deepnode.spec.config import Hint, Name, NodeConfig, Trimmed
from deepnode.spec.web_settings import Headers, exact_url

ProviderName = Literal["openai", "anthropic", "google", "ollama", "openrouter", "openai_compatible", "langchain"]

_WITH_KNOWN_NAMES = ("openai", "anthropic", "google", "openrouter")
_IS_LANGCHAIN = {"provider": "langchain"}


def split_model_name(name: str) -> tuple[str | None, str]:
    """`ollama:llama3` names a provider; `llama3:8b` does not."""
    prefix, _, rest = name.partition(":")
    provider = prefix.strip().casefold()
    return (provider, rest.strip()) if rest.strip() and provider in PROVIDERS else (None, name)


def misspelt_provider(config: "ModelSettings", name: str) -> str | None:
    """The provider that a name such as `opnai:x` means. On other servers, any word may stand before a colon."""
    prefix, colon, _ = name.partition(":")
    if (
        not colon
        or "/" in prefix
        or split_model_name(name)[0]
        or config.base_url
        or config.provider not in _WITH_KNOWN_NAMES
    ):
        return None
    # With another first letter, it is more likely a model, as `llama3:8b` is.
    word = prefix.strip().casefold()
    alike = [provider for provider in PROVIDERS if provider[0] == word[:1]]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=0.75)), None)


class Price(NodeConfig):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0, description="The input price when left out.")
    cache_write: float | None = Field(None, ge=0, description="The input price when left out.")


class ModelSettings(NodeConfig):
    """A model at one of the providers."""

    provider: Annotated[ProviderName, Hint("provider")] = Field(
        "openai",
        title="Provider",
        description="Who serves the model. LangChain reaches any other provider through its LangChain package, with "
        "that package's own credentials.",
    )
    base_url: Annotated[Trimmed, AfterValidator(exact_url), Hint(hide_when=_IS_LANGCHAIN)] = Field(
        "",
        title="URL",
        description="Where the model is served. Leave it empty to use the URL that the key was stored for, or the "
        "provider's own.",
    )
    credential: Annotated[Trimmed, Hint("credential")] = Field(
        "",
        title="Key",
        description="The name of a stored key. Leave it empty to use the provider's usual environment variable.",
    )
    model: Annotated[
        Name, Hint("model", grants="Uses this machine's own cloud credentials for", grants_when=_IS_LANGCHAIN)
    ] = Field(
        title="Model",
        description="The model's name at this provider. With LangChain as the provider, write it as `provider:name`.",
    )
    temperature: Annotated[float | None, Hint(advanced=True)] = Field(
        None,
        ge=0,
        le=2,
        title="Temperature",
        description="Lower values give more predictable replies. Leave it empty to use the model's default.",
    )
    max_tokens: Annotated[int | None, Hint(advanced=True)] = Field(
        None, gt=0, title="Longest reply", description="The most tokens in one reply, including its reasoning."
    )
    thinking: Annotated[
        Literal["default", "off", "low", "medium", "high"], Hint(advanced=True, hide_when=_IS_LANGCHAIN)
    ] = Field("default", title="Thinking", description="How hard a reasoning model thinks before it answers.")
    timeout_seconds: Annotated[float | None, Hint(advanced=True)] = Field(
        None,
        gt=0,
        title="Time-out (seconds)",
        description="How long the provider may be silent before the call is retried, and then given to the fallback "
        "model. By default, it is a share of the agent's time limit, and at least 20 seconds.",
    )
    headers: Annotated[Headers, Hint("pairs", advanced=True, hide_when=_IS_LANGCHAIN, example="X-Title: My app")] = (
        Field({}, title="Headers", description="Extra HTTP headers for every request. Do not put secrets here.")
    )
    prices: Annotated[dict[Name, Price], Hint("prices", advanced=True, example="my-model: {input: 3, output: 15}")] = (
        Field(
            {},
            title="Prices",
            description="The `input` and `output` price of each named model, in US dollars per million tokens. They "
            "override the built-in price list.",
        )
    )
