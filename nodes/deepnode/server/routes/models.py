"""The model providers, and tests of a model's settings."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, SecretStr

from deepnode.credentials.endpoints import endpoint_for, environment_url, key_variable
from deepnode.credentials.new_keys import check_secret, describe_credential
from deepnode.credentials.services import PROVIDERS
from deepnode.credentials.store import Credentials
from deepnode.http_common.services import Served
from deepnode.providers.checkup import Checkup
from deepnode.providers.lineup import suggested_model
from deepnode.providers.listing import list_models
from deepnode.providers.settings import ModelSettings, ProviderName
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError, InputError
from deepnode.spec.services import Endpoint

router = APIRouter(tags=["models"])

Window = Annotated[int | None, Query(ge=100, description="That of the agent which the model is connected to.")]


class ProviderInfo(BaseModel):
    name: ProviderName
    title: str
    url: str = Field(description="The URL that the server's environment names, else its own, if it has one.")
    needs_key: bool
    environment_key: str | None = Field(description="The environment variable that holds a key for it, if one does.")
    suggested_model: str


class Connection(BaseModel):
    provider: ProviderName
    base_url: str = ""
    credential: str = ""
    headers: dict[str, str] = {}
    secret: SecretStr | None = Field(default=None, description="A key to try before it is stored.")


@router.get("/providers")
async def list_providers() -> list[ProviderInfo]:
    """The model providers, and whether the server's environment has a key for each."""
    built_in = [
        ProviderInfo.model_validate(
            {
                **vars(provider),
                "name": name,
                "url": environment_url(name) or provider.url,
                "environment_key": key_variable(name),
                "suggested_model": suggested_model(name),
            }
        )
        for name, provider in PROVIDERS.items()
    ]
    others = ProviderInfo(
        name="langchain",
        title="Other, through LangChain",
        url="",
        needs_key=False,
        environment_key=None,
        suggested_model="",
    )
    return [*built_in, others]


@contextmanager
def _as_one_sentence() -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        message = error.problems[0].message
        raise InputError(message[0].upper() + message[1:]) from None


@router.post("/connection-tests")
async def test_connection(body: Connection, services: Served) -> list[str]:
    """Tests a URL and a key by asking for the provider's models, and returns their names, if it lists any."""
    if body.provider == "langchain":
        raise InputError("LangChain has no list of models. Name one as provider:name, and test that.")
    with _as_one_sentence():
        settings = parse_config(ModelSettings, {**body.model_dump(exclude={"secret"}), "model": "any"})
        if body.secret is None:
            endpoint = await asyncio.to_thread(
                endpoint_for, settings.provider, settings.base_url, settings.credential, Credentials(services.storage)
            )
        else:
            url = describe_credential("test", body.provider, body.base_url).base_url or PROVIDERS[body.provider].url
            endpoint = Endpoint(url, check_secret(body.secret.get_secret_value(), body.provider))
    return await list_models(body.provider, endpoint, settings.headers)


@router.post("/model-checks")
async def check_model(body: dict[str, Any], services: Served, context_window: Window = None) -> Checkup:
    """Tries the model of these `ai_model` settings with a few tiny calls, as `deepnode doctor` does."""

    def opened() -> Any:
        from deepnode.providers.model import open_model

        import_module("deepnode.agent.doctor")  # The agent's libraries take seconds to load.
        return open_model(parse_config(ModelSettings, body), Credentials(services.storage)).with_window(context_window)

    with _as_one_sentence():
        model = await asyncio.to_thread(opened)
    from deepnode.agent.doctor import examine

    return await examine(model)
