"""Runs the application on uvicorn."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from urllib.parse import quote

import uvicorn

from deepnode.runs.dispatcher import Dispatcher
from deepnode.runs.service import SERVER_LOCK, Runs
from deepnode.server.app import create_app
from deepnode.server.services import Services
from deepnode.spec.errors import InputError
from deepnode.spec.secrets import remember_secret
from deepnode.storage.credentials import generated_secret
from deepnode.storage.environment import Environment
from deepnode.storage.storage import Storage

_TOOL_THREADS = 128
# Another process may hold the lock for an instant, to see whether a server is up.
_LOCK_SECONDS = 1


@dataclass(frozen=True)
class Address:
    url: str
    sign_in_link: str
    is_token_generated: bool


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, services: Services, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._services = services
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_TOOL_THREADS))
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Open event streams would hold the shutdown up; their clients resume them later.
        self._services.runs.events.is_closing = True
        super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(host: str, port: int, on_ready: Callable[[Address], None]) -> None:
    storage, given = Storage(), Environment().token
    token = (given and given.get_secret_value().strip()) or generated_secret(storage.home / "token", storage.locks)
    remember_secret(token)
    lock = storage.locks.try_take(SERVER_LOCK, _LOCK_SECONDS)
    if lock is None:
        raise InputError(f"A server is already using {storage.home}. Stop it, or set another DEEPNODE_HOME.")
    with lock, _listen(host, port) as listener:
        app = create_app(token)
        app.state.services = Services(storage, Dispatcher(storage, Runs(storage)))
        name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{name}:{listener.getsockname()[1]}/"
        # A browser never sends the fragment, so the token reaches no log.
        address = Address(url, f"{url}#token={quote(token, safe='')}", not given)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5
        )
        with suppress(KeyboardInterrupt):
            _Server(config, app.state.services, lambda: on_ready(address)).run([listener])
