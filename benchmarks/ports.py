"""Ports for the servers that tests and benchmarks start.

A port that the system picks is free only until it picks again, and a server needs a while to bind its own. So these
come from below the range that the system picks from, and each process has a block of them to itself.
"""

import atexit
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import cycle

HOST = "127.0.0.1"
BLOCK_SIZE = 250
BLOCK_STARTS = range(16_000, 32_000, BLOCK_SIZE)


@cache
def _claim_block() -> Iterator[int]:
    """The block's first UDP port is its lock, because the system releases that however the process ends."""
    lock = socket.socket(type=socket.SOCK_DGRAM)
    atexit.register(lock.close)
    for first in BLOCK_STARTS:
        with suppress(OSError):
            lock.bind((HOST, first))
            return cycle(range(first, first + BLOCK_SIZE))
    raise RuntimeError("Every block of ports is taken. End some of the tests that are running.")


def _is_unused(port: int) -> bool:
    with socket.socket() as probe, suppress(OSError):
        probe.bind((HOST, port))
        return True
    return False


def free_port() -> int:
    """Nothing listens on it, and no other test is given it."""
    return next(filter(_is_unused, _claim_block()))
