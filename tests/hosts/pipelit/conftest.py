import os

import httpx
import pytest

from tests.hosts.pipelit.running import Pipelit


@pytest.fixture
def pipelit(provider):
    """A Pipelit that is already running on this machine, with the hook installed. See docs/pipelit.md."""
    url, token = (os.environ.get(f"DEEPNODE_TEST_PIPELIT_{name}") for name in ("URL", "TOKEN"))
    if not (url and token):
        pytest.skip("Set DEEPNODE_TEST_PIPELIT_URL and DEEPNODE_TEST_PIPELIT_TOKEN to test against a running Pipelit.")
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{url.rstrip('/')}/api/v1", headers=headers, timeout=60, trust_env=False) as client:
        running = Pipelit(client, token, provider)
        yield running
        running.clean_up()
