"""How often a public page's visitors may ask. Each server process counts for itself."""

from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network

from cachetools import TTLCache
from starlette.types import Scope

from deepnode.languages.notices import Notice
from deepnode.spec.errors import LimitError

_SECONDS = 60


def address_of(scope: Scope) -> str:
    """With IPv6, one subscriber has a whole network of addresses, so that counts as one."""
    host = str((scope.get("client") or ["local"])[0])
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host


class Rate:
    """So many in a minute for a visitor, and for an address, as anyone can make up more visitors."""

    def __init__(self, for_visitor: int, for_address: int) -> None:
        self._most = (for_visitor, for_address)
        self._counts: TTLCache[str, list[int]] = TTLCache(100_000, _SECONDS)

    def count(self, visitor: str, address: str) -> None:
        """What is refused is not counted, so a flood does not use up its neighbours' share."""
        counters = [
            (self._counts.setdefault(key, [0]), most)
            for key, most in zip((visitor, address), self._most, strict=True)
            if key
        ]
        if any(counter[0] >= most for counter, most in counters):
            raise LimitError(Notice("too_fast"))
        for counter, _ in counters:
            counter[0] += 1
