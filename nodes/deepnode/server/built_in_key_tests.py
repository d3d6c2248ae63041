"""Tries the keys of the model providers and of Tavily, with the clients that will use them."""

from functools import partial

from deepnode.catalog.web.engines import tavily
from deepnode.catalog.web.requests import WebError
from deepnode.credentials.key_tests import BuiltInTest, Sending
from deepnode.credentials.services import PROVIDERS
from deepnode.plumbing.text import counted
from deepnode.providers.listing import ask_provider
from deepnode.spec.errors import InputError
from deepnode.spec.services import Endpoint


async def _list_models(provider: str, endpoint: Endpoint, sending: Sending) -> tuple[bool, str]:
    listing = await ask_provider(provider, endpoint, sending.headers)
    offer = f"offers {counted(len(listing.models), 'model')}" if listing.models else "lists no models"
    if listing.proves_key:
        return True, f"It works, and {offer}."
    return False, f"The server {offer}, but has not shown that the key is right. Use Test connection on a model."


async def _search(endpoint: Endpoint, _sending: Sending) -> tuple[bool, str]:
    try:
        await tavily(endpoint, "test", 1)
    except WebError as error:
        raise InputError(str(error)) from None
    return True, "It works. The test made one search."


TESTS: dict[str, BuiltInTest] = {provider: partial(_list_models, provider) for provider in PROVIDERS} | {
    "tavily": _search
}
