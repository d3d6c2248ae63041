"""What stands in for the tools in a test, and the record of the calls that came to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Handling = Literal["ran", "stubbed", "not_sent"]
"""`not_sent` is for an action that has no stub."""


@dataclass(frozen=True)
class Stub:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class MadeCall:
    tool: str
    args: dict[str, Any]
    """With those that the settings fix."""
    is_action: bool
    handling: Handling


class StandIns:
    def __init__(self, stubs: Mapping[str, Sequence[Stub]], *, sends_actions: bool = False) -> None:
        self.sends_actions = sends_actions
        self.calls: list[MadeCall] = []
        self._stubs = stubs
        self._used: Counter[str] = Counter()
        self._first_of_reply: dict[tuple[str, str], int] = {}

    def stub_for(self, names: Sequence[str], reply_id: str, place: int, count: int) -> Stub | None:
        """For the call at `place` among the `count` calls of this tool in one reply.

        Those run side by side, so they get their results by their place, and not by which comes first.
        """
        name = next((each for each in names if self._stubs.get(each)), None)
        if name is None:
            return None
        if (name, reply_id) not in self._first_of_reply:
            self._first_of_reply[name, reply_id] = self._used[name]
            self._used[name] += count
        results = self._stubs[name]
        return results[min(self._first_of_reply[name, reply_id] + place, len(results) - 1)]
