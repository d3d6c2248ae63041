import gc
import ipaddress
import os
import socket
import threading
from importlib import import_module
from subprocess import PIPE

import certifi
import pytest
from hypothesis import HealthCheck, settings

from deepnode import Storage, build_deep_agent
from tests.support.clock import Clock
from tests.support.environment import is_outside_setting
from tests.support.forking import run_module, share_with_workers, start_module
from tests.support.nodes import MODELS, model_config
from tests.support.provider import Provider
from tests.support.server import Server
from tests.support.servers import postgres_server, redis_server

CLIENTS = {
    "anthropic": "langchain_anthropic.ChatAnthropic",
    "google": "langchain_google_genai.ChatGoogleGenerativeAI",
    "ollama": "langchain_ollama.ChatOllama",
}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    """A test runs on SQLite unless its `databases` mark names others."""
    if mark := metafunc.definition.get_closest_marker("databases"):
        metafunc.parametrize("database_url", mark.args, indirect=True)


def pytest_configure(config):
    config.addinivalue_line("markers", "databases(*names): runs on each of sqlite and postgres that is named")
    config.addinivalue_line("markers", "ways(where): runs only through the ways in and audiences that fit")
    config.addinivalue_line("markers", "slow: only `make test-full` runs it")
    config.addinivalue_line("markers", "installs: it downloads packages, so it needs the trusted certificates")
    if config.getoption("numprocesses", None):
        share_with_workers()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What runs on PostgreSQL, under load or in the browser is left to `make test-full`, except for the tutorial."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = [*item.fixturenames, *(each for each in parameters if isinstance(each, str))]
        is_on_postgres = any(name == "postgres" or name.endswith("on_postgres") for name in names)
        is_in_browser = "browser" in item.fixturenames and item.path.name != "test_tutorial.py"
        if is_on_postgres or is_in_browser or item.path.parent.name == "load":
            item.add_marker("slow")


def pytest_collection_finish():
    # The collector would otherwise walk through every imported module, many times in each test.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def one_authority(tmp_path_factory):
    """Each new HTTP client reads every trusted certificate, which takes longer than most tests."""
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----")
    (file := tmp_path_factory.mktemp("trust") / "authority.pem").write_text(first + end)
    return file


@pytest.fixture
def gate():
    """Holds a reply back until it is set."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def database_url(request):
    kind = getattr(request, "param", "sqlite")
    return request.getfixturevalue("postgres").new_database() if kind == "postgres" else ""


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as started:
        yield started


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch, database_url, one_authority):
    """An empty data directory, no keys, and no way to any host but this one."""
    for name in filter(is_outside_setting, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("DEEPNODE_HOME", str(tmp_path / "home"))
    if not request.node.get_closest_marker("installs"):
        monkeypatch.setenv("SSL_CERT_FILE", str(one_authority))
    if database_url:
        monkeypatch.setenv("DEEPNODE_DATABASE_URL", database_url)
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        name = host.decode() if isinstance(host, bytes) else host
        assert name in (None, "localhost") or ipaddress.ip_address(name).is_loopback
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    return tmp_path / "home"


@pytest.fixture
def storage(home):
    opened = Storage(home)
    yield opened
    opened.close()


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()
    assert server.refusals == []


@pytest.fixture
def chat_model(provider):
    """A provider's real client, as a host would make it."""

    def make(kind="openai", name=None, **options):
        options = {"model": name or MODELS[kind], "base_url": model_config(provider, kind)["base_url"], **options}
        module, _, class_name = CLIENTS.get(kind, "langchain_openai.ChatOpenAI").partition(".")
        client = getattr(import_module(module), class_name)
        if kind == "ollama":
            return client(**options)
        return client(api_key="sk-test-host-key", max_retries=int(kind == "google"), **options)

    return make


@pytest.fixture
def build(chat_model, storage):
    def make(tools=(), model=None, *, node_id="agent", workflow_id="flow", options=None, **config):
        return build_deep_agent(
            config,
            model=model or chat_model(),
            tools=tools,
            node_id=node_id,
            workflow_id=workflow_id,
            storage=storage,
            **(options or {}),
        )

    return make


@pytest.fixture
def send(storage, tmp_path):
    """Runs a workflow document on one message, and returns the run object."""
    from deepnode.runs.service import Runs
    from deepnode.spec.control import Control
    from deepnode.spec.triggers import Message
    from deepnode.workflow.validation import validate

    async def run(document, text="hi", control=None, **message):
        control = control or Control(listener=run.events.append)
        return await run.runs.send(validate(document), tmp_path, Message(text, **message), control)

    run.runs, run.events = Runs(storage), []
    return run


@pytest.fixture
def cli(tmp_path):
    """The real command, in a process of its own."""

    def run(*arguments, stdin="", wait=True):
        if not wait:
            return start_module(["deepnode", *arguments], cwd=tmp_path, text=True, stdout=PIPE, stderr=PIPE)
        done = run_module(["deepnode", *arguments], cwd=tmp_path, stdin=stdin)
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def server(tmp_path):
    """`deepnode serve`, in a process of its own."""
    with Server(tmp_path) as started:
        yield started


@pytest.fixture
def clock(server):
    made = Clock(server.folder)
    server.restart(**made.environment)
    return made


@pytest.fixture(scope="session")
def redis_with_modules(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis"), modules=True) as url:
        yield url


@pytest.fixture(scope="session")
def plain_redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis"), modules=False) as url:
        yield url
