"""Which hosts and addresses a URL that the model chose may reach."""

import ipaddress
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from deepnode.kit import Name

SAFE_METHODS = {"GET", "HEAD"}

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        # These carry an IPv4 address inside, which is where the traffic ends up.
        inner = ip.ipv4_mapped or ip.sixtofour or (ipaddress.ip_address(ip.packed[12:]) if ip in _NAT64 else None)
        if inner:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def host_entry(given: str) -> str:
    """`host` or `host:port`, also when a whole URL was pasted."""
    try:
        bare = f"[{given}]" if given.count(":") > 1 and not {"[", "/"} & set(given) else given
        parts = urlsplit(bare if "://" in bare else f"//{bare}")
        host, port = (parts.hostname or "").rstrip("."), parts.port
        if not host or port == 0 or set(" ,;*") & set(host.removeprefix("*.")):
            raise ValueError
        host = host.encode("idna").decode()
    except ValueError:
        raise ValueError(
            f"'{given}' is not a host. Write it like example.com, *.example.com or localhost:8080."
        ) from None
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{port}" if port else host


HostEntry = Annotated[Name, AfterValidator(host_entry)]


def is_listed(host: str, port: int, entries: Sequence[str]) -> bool:
    host = host.lower().rstrip(".")
    host = f"[{host}]" if ":" in host else host
    return any(
        name == entry or (entry.startswith("*.") and name.endswith(entry[1:]))
        for entry in entries
        for name in (host, f"{host}:{port}")
    )
