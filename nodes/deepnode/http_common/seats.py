"""How many tabs of the public page may keep a connection open. The others ask again now and then."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MOST = 10_000


def raise_open_file_limit() -> int:
    """As far as the system allows and the seats need. Returns the limit."""
    if sys.platform == "win32":
        return 512  # Its event loop selects among no more sockets.
    import resource

    wanted = 2 * _MOST
    soft, hard = (
        wanted if each == resource.RLIM_INFINITY else each for each in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (raised := min(wanted, hard)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            return raised
    return soft


class Seats:
    def __init__(self, open_files: int) -> None:
        """Half of the open files stay free for other work, and no address gets more than a quarter of the seats."""
        self._count = min(_MOST, open_files // 2)
        self._taken: Counter[str] = Counter()
        self._total = 0

    @contextmanager
    def one_for(self, address: str) -> Iterator[bool]:
        """False if none is free."""
        if self._total >= self._count or self._taken[address] >= self._count // 4:
            yield False
            return
        self._total += 1
        self._taken[address] += 1
        try:
            yield True
        finally:
            self._total -= 1
            self._taken[address] -= 1
            if not self._taken[address]:
                del self._taken[address]
