"""Runs the application on uvicorn."""

import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import uvicorn

from deepnode.http_common.services import Services
from deepnode.plumbing.redaction import remember_secret
from deepnode.runs.dispatch.process_tuning import tune_process
from deepnode.runs.dispatch.setup import server_dispatcher
from deepnode.runs.traces.switch import flush_traces
from deepnode.server.app import app
from deepnode.spec.errors import InputError
from deepnode.storage.credential_table import generated_secret
from deepnode.storage.environment import Environment
from deepnode.storage.storage import Storage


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
        tune_process()
        await super().startup(sockets)
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._services.runs.events.close()  # Their clients resume the streams later.
        await super().shutdown(sockets)
        flush_traces()  # uvicorn then ends the process with the signal that it caught.


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(host: str, port: int, on_ready: Callable[[Address], None], *, works: bool) -> None:
    storage, given = Storage(), Environment().token
    token = (given and given.get_secret_value().strip()) or generated_secret(storage.home / "token")
    remember_secret(token)
    with server_dispatcher(storage, works=works) as dispatcher, _listen(host, port) as listener:
        app.state.token = token
        app.state.services = Services(storage, dispatcher)
        name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{name}:{listener.getsockname()[1]}/"
        # A browser never sends the fragment, so the token reaches no log.
        address = Address(url, f"{url}#token={quote(token, safe='')}", not given)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=5
        )
        with suppress(KeyboardInterrupt):
            _Server(config, app.state.services, lambda: on_ready(address)).run([listener])
