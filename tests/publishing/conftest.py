import secrets
from contextlib import ExitStack

import httpx
import pytest

from tests.support.nodes import made_public, model_config, workflow


@pytest.fixture
def put(server, provider):
    def save(tools=("calculator",), *, public=False, **agent):
        document = workflow(model_config(provider), {"conversation_memory": True, **agent}, tools)
        server.put(document := made_public(document) if public else document)
        return document

    save()
    return save


@pytest.fixture
def key(server, put):
    return server.new_key()


@pytest.fixture
def client_for(server):
    with ExitStack() as stack:
        yield lambda path, headers: stack.enter_context(
            httpx.Client(base_url=server.url + path, headers=headers, timeout=60)
        )


@pytest.fixture
def holder(client_for, server, put):
    """Makes a key, and a client of the API that has it."""
    return lambda: client_for("/api/v1", {"authorization": f"Bearer {server.new_key()['key']}"})


@pytest.fixture
def visitor(client_for):
    return lambda: client_for("/c/helper", {"x-visitor": secrets.token_hex(20)})
