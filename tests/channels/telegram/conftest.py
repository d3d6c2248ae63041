from contextlib import ExitStack

import pytest

from tests.support.server import Server, install_plugin
from tests.support.telegram import Bot, echo
from tests.support.telegram_api import BotApi

SLOW_TOOL = '''
import time
from langchain_core.tools import tool
from deepnode import NodeSpec

@tool
def slow(what: str) -> str:
    """Takes its time."""
    time.sleep(120)
    return "done"

SLOW = NodeSpec(type="slow", kind="tool", title="Slow", description="Slow.", build=lambda config, context: slow)
'''


@pytest.fixture
def api():
    started = BotApi()
    yield started
    started.close()
    assert started.violations == []


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """Tests that never stop the server share one. The first of them starts it, in its clean environment."""
    folder = tmp_path_factory.mktemp("telegram")
    install_plugin(folder, SLOW_TOOL, {"slow": "my_nodes:SLOW"})
    server = Server(folder)
    server.environment |= {"DEEPNODE_HOME": str(folder / "home"), "PYTHONPATH": str(folder)}
    with ExitStack() as stack:
        yield lambda: server if hasattr(server, "process") else stack.enter_context(server)


@pytest.fixture
def bot(shared_server, api, provider):
    provider.respond = echo
    made = Bot(shared_server(), api, provider)
    yield made
    made.server.api.delete(f"/workflows/{made.id}")
    assert api.token.partition(":")[2] not in made.server.log.read_text()


@pytest.fixture
def own_bot(server, api, provider):
    """On a server of its own, which the test may kill."""
    provider.respond = echo
    return Bot(server, api, provider)


@pytest.fixture(params=["polling", "webhook"])
def mode(request):
    return request.param
