"""What an execution has done so far. Each entry is stored as it happens, so pauses and crashes lose none."""

from collections import defaultdict
from functools import partial
from typing import Any, Literal

from deepnode.spec.approvals import Approval
from deepnode.spec.usage import Tally, Usage, group
from deepnode.storage.storage import Storage

Kind = (
    Literal["model_call", "tool_call", "approval", "decision", "file", "summary", "fallback", "clock", "warning"]
    | Literal["triage", "reflection", "lookup", "sent_back", "data"]
)

_BATCH_SECONDS = 0.01


class Journal:
    def __init__(self, storage: Storage, execution_id: str) -> None:
        self._storage = storage
        self._execution_id = execution_id
        self.batch = storage.batch(_BATCH_SECONDS)
        """Shared with the execution's checkpoints."""
        self._entries: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    async def load(self) -> None:
        for kind, key, value in await self._storage.call(self._storage.executions.entries, self._execution_id):
            self._entries[kind][key] = value

    def __getitem__(self, kind: Kind) -> dict[str, Any]:
        """A snapshot of one kind's entries, by key."""
        return {key: value for key, value in self._entries[kind].copy().items() if value is not None}

    def get(self, kind: Kind, key: str) -> Any:
        return self._entries[kind].get(key)

    async def note(self, kind: Kind, key: str, value: Any) -> None:
        """Visible at once, and stored on return, with all that came before. None withdraws an entry."""
        self._entries[kind][key] = value
        await self.batch.store(partial(self._storage.executions.note, self._execution_id, kind, key, value))

    def note_outcome(self, kind: Kind, key: str, value: Any) -> None:
        """For what has already happened. It is stored together with the checkpoint that it leads to."""
        self._entries[kind][key] = value
        self.batch.add(partial(self._storage.executions.note, self._execution_id, kind, key, value))

    def note_blocking(self, kind: Kind, key: str, value: Any) -> None:
        self._entries[kind][key] = value
        self._storage.executions.note(self._execution_id, kind, key, value)

    def pending_approvals(self) -> list[Approval]:
        waiting = [entry for key, entry in self["approval"].items() if not self.get("decision", key)]
        return [Approval(**entry["approval"]) for entry in sorted(waiting, key=lambda entry: entry["place"])]

    def reflections(self) -> list[dict[str, Any]]:
        return sorted(self["reflection"].values(), key=lambda entry: entry["at"])

    def side_effects(self, scope: str) -> str:
        """For the main agent, when a subagent did not report back: what it must not simply ask for again."""
        calls = [call["shown"] for call in self["tool_call"].values() if call["lane"] == scope and call["shown"]]
        return f" The subagent had already called: {'; '.join(calls)}." if calls else ""

    def usage(self, in_flight: frozenset[str] = frozenset()) -> Usage:
        """A model call that has no tally, and is not in flight, was cut off."""
        calls = [
            (entry, Tally(**entry.get("tally", {"interrupted_calls": 1})))
            for key, entry in self["model_call"].items()
            if key not in in_flight
        ]
        usage = Usage.of(tally for _, tally in calls)
        usage.tool_invocations = len(self["tool_call"])
        usage.by_agent = group((entry["agent"], tally) for entry, tally in calls)
        usage.by_model = group((entry["model"], tally) for entry, tally in calls)
        return usage

    def seconds_used(self) -> float:
        """Running time before this start. After a crash, up to the last model call."""
        marks = [entry["at"] for entry in self["model_call"].values()]
        return float(max([*marks, self.get("clock", "paused") or 0.0]))
