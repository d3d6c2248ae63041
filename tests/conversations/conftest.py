from contextlib import ExitStack

import pytest

from tests.support.example import install_example
from tests.support.server import Server
from tests.support.site import Answer, Site
from tests.support.ways_in import WAYS


def pytest_generate_tests(metafunc):
    """A test that takes `way` runs through every way in and audience, or those that its `ways` mark chooses."""
    if "way" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("ways")
        fits = mark.kwargs["where"] if mark else lambda _kind, _audience: True
        columns = [
            (kind, audience) for kind, audiences in WAYS.items() for audience in audiences if fits(kind, audience)
        ]
        names = [f"{kind.__name__.lower()}-{audience}" for kind, audience in columns]
        metafunc.parametrize("way", columns, ids=names, indirect=True)


@pytest.fixture(scope="session")
def one_server(tmp_path_factory):
    """Each scenario has a workflow of its own on it. The first one starts it, in its clean environment."""
    folder = tmp_path_factory.mktemp("scenarios")
    server = Server(folder)
    server.environment |= {"DEEPNODE_HOME": str(folder / "home"), "PYTHONPATH": install_example(folder)}
    with ExitStack() as stack:
        yield lambda: server if hasattr(server, "process") else stack.enter_context(server)


@pytest.fixture
def shop():
    with Site() as site:
        site.pages["/refunds"] = Answer("Refunded.")
        yield site


@pytest.fixture
def way(request, one_server, provider, shop, cli, tmp_path):
    kind, audience = request.param
    made = kind(audience, one_server() if kind.has_server else None, provider, shop, cli, tmp_path)
    with made.closing:
        yield made
