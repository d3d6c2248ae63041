"""How a provider is reached: through the proxy that the environment names, or on the local network."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

import httpx

from deepnode.plumbing.proxies import proxy_for


def is_local(url: str) -> bool:
    """On this machine or its own network."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".lan"))


class _Transport(httpx.BaseTransport, httpx.AsyncHTTPTransport):
    """Google's SDK gives one transport to both of its clients. Only the asynchronous one is used."""

    def __init__(self, **options: Any) -> None:
        httpx.AsyncHTTPTransport.__init__(self, **options)


def transport_for(url: str) -> httpx.AsyncBaseTransport:
    return _Transport(proxy=proxy_for(url))
