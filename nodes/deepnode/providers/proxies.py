"""Whether a provider is on the local network."""

import ipaddress
from urllib.parse import urlsplit


def is_local(url: str) -> bool:
    """On this machine or its own network."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".lan"))
