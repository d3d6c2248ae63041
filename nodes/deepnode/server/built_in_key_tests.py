"""Tries the keys of the model providers and of Tavily, with the clients that will use them."""

from functools import partial

from deepnode.catalog.web.engines import tavily
from deepnode.catalog.web.requests import WebError
from deepnode.credentials.services import PROVIDERS
from deepnode.plumbing.text import counted
from deepnode.providers.listing import list_models
from deepnode.spec.errors import InputError
from deepnode.spec.services import Endpoint, KeyTest


async def _list_models(provider: str, endpoint: Endpoint) -> str:
    models = await list_models(provider, endpoint, {})
    return f"It works, and offers {counted(len(models), 'model')}."


async def _search(endpoint: Endpoint) -> str:
    try:
        await tavily(endpoint, "test", 1)
    except WebError as error:
        raise InputError(str(error)) from None
    return "It works. The test made one search."


TESTS: dict[str, KeyTest] = {provider: partial(_list_models, provider) for provider in PROVIDERS} | {"tavily": _search}
