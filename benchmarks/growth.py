"""What a late turn of one long conversation costs, beside an early one."""

from collections.abc import Iterator

from benchmarks import rig

_TURNS = 1000
# A turn costs more as the window fills and less after a summary, so each figure is a mean over whole such cycles.
_SPAN = 100
_PADDING = "with some more words, as a person would write them, " * 6


class _Conversation:
    def __init__(self, server: rig.Server, url: str, *, with_file: bool) -> None:
        self._server = server
        self._verb = "Read" if with_file else "Calculate"
        self._turn = 0
        self.stored: dict[int, float] = {}
        server.put(rig.workflow(url, context_window=8000, enable_filesystem=with_file))
        if with_file:
            content = b"".join(b"line %026d\n" % number for number in range(rig.MEGABYTE // 32))
            upload = server.api.post("/uploads?name=big.txt", content=content).json()
            server.run("Keep this.", "one", files=[upload["id"]])

    def go_on(self, turns: int) -> float:
        """Returns the server's CPU seconds."""
        before = self._server.cpu_seconds()
        for _ in range(turns):
            self._turn += 1
            run = self._server.run(f"{self._verb} number {self._turn}, {_PADDING}", "one")
            assert [message["is_error"] for message in run["nodes"]["agent"]["messages"]] == [False] * 3
            if self._turn in (100, 400, 700, _TURNS):
                self.stored[self._turn] = rig.stored_megabytes(self._server.home)
        return self._server.cpu_seconds() - before


def _converse(url: str, *, with_file: bool) -> str:
    """A young and an old conversation, on a server each, take turns, so that noise hits both."""
    with rig.server() as one, rig.server() as other:
        young, old = (_Conversation(server, url, with_file=with_file) for server in (one, other))
        old.go_on(_TURNS - _SPAN // 2)
        young.go_on(100 - _SPAN // 2)
        rounds = [(young.go_on(10), old.go_on(10)) for _ in range(_SPAN // 10)]
    early, late = (sum(seconds) / _SPAN * 1000 for seconds in zip(*rounds, strict=True))
    sizes = ", ".join(f"{size:.1f} MB at turn {turn:,}" for turn, size in old.stored.items())
    return f"{late / early:.2f}x the CPU ({late:.1f} ms against {early:.1f} ms); {sizes}"


def long_conversation(url: str) -> Iterator[tuple[str, str]]:
    yield "Turn 1,000 over turn 100", _converse(url, with_file=False)
    yield "The same, reading a 1 MB attachment", _converse(url, with_file=True)
