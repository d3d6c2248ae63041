"""The connections to providers, which all models share. A client that had its own would keep them open when unused."""

import asyncio
import os
import socket
import ssl
import threading
from functools import cache
from types import ModuleType
from typing import Any

import httpx
import httpx2

from deepnode.plumbing.proxies import proxy_for

_LIMITS = {"max_connections": None, "max_keepalive_connections": 100, "keepalive_expiry": 5}
# A model may think for minutes, and a router drops a connection that is silent for so long.
_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
_SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), value) for name, value in _PROBES.items() if hasattr(socket, name)),
]

# A connection belongs to the event loop that opened it.
_pools: dict[asyncio.AbstractEventLoop, dict[object, Any]] = {}
_changing_pools = threading.Lock()


@cache
def _trust(library: ModuleType, _certificates: tuple[str | None, ...]) -> ssl.SSLContext:
    context: ssl.SSLContext = library.create_ssl_context()
    return context


def _pools_of_this_loop() -> dict[object, Any]:
    loop = asyncio.get_running_loop()
    with _changing_pools:
        for closed in [each for each in _pools if each.is_closed()]:
            del _pools[closed]
        return _pools.setdefault(loop, {})


class _SharedTransport:
    """For an SDK's asynchronous client. It follows the environment's proxy and certificates."""

    _library: ModuleType

    def __init__(self, url: str) -> None:
        self._proxy = proxy_for(url)
        self._trust = _trust(self._library, (os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")))

    async def handle_async_request(self, request: Any) -> Any:
        pools, key = _pools_of_this_loop(), (self._library, self._proxy, self._trust)
        if key not in pools:
            limits = self._library.Limits(**_LIMITS)
            pools[key] = self._library.AsyncHTTPTransport(
                verify=self._trust, proxy=self._proxy, limits=limits, socket_options=_SOCKET_OPTIONS
            )
        return await pools[key].handle_async_request(request)

    async def aclose(self) -> None:
        """Other clients still use the connections."""


class HttpxTransport(_SharedTransport, httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Google's SDK gives it to its unused synchronous client too."""

    _library = httpx


class Httpx2Transport(_SharedTransport, httpx2.AsyncBaseTransport):
    _library = httpx2
