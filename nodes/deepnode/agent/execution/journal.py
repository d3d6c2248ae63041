"""What an execution has done so far. Each entry is stored as it happens, so pauses and crashes lose none."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

from deepnode.spec.actions import Action
from deepnode.spec.pauses import Approval, Decision, Pause, Question
from deepnode.spec.usage import Tally, Usage
from deepnode.storage.storage import Storage

T = TypeVar("T")

_BATCH_SECONDS = 0.01


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A kind of entry, declared by the module that writes it. Its name and its values are a stored format.

    Those that are read without the agent's libraries, for usage and approvals, are declared here.
    """

    name: str


class ModelCallEntry(TypedDict):
    agent: str
    model: str
    at: float
    lane: NotRequired[str]
    """The scope's id, for a subagent's call."""
    tally: NotRequired[dict[str, Any]]
    """Once the call has finished, or is known to be cut off."""
    estimate: NotRequired[int]
    """The tokens of a finished call whose usage was not reported."""
    if_cut_off: NotRequired[dict[str, Any]]
    """The tally that stands if no other follows, as after a crash."""


class ToolCallEntry(TypedDict):
    lane: str | None
    shown: str
    """Empty for a call that changes nothing."""


class Asked(TypedDict):
    approval: dict[str, Any]
    place: list[int]
    schema: dict[str, Any]


class AskedQuestion(TypedDict):
    question: dict[str, Any]
    place: list[int]
    call: str
    """The main agent's tool call that led to it: the question itself, or a delegation."""


MODEL_CALLS = Kind[ModelCallEntry]("model_call")
SIDE_CALLS = Kind[ModelCallEntry]("side_call")
"""Embeddings and transcriptions. They cost tokens, but are not among the calls that `max_model_calls` limits."""
TOOL_CALLS = Kind[ToolCallEntry]("tool_call")
ASKED = Kind[Asked]("approval")
QUESTIONS = Kind[AskedQuestion]("question")
ANSWERS = Kind[str]("answer")
DECISIONS = Kind[dict[str, Any]]("decision")
CARRIED_OUT = Kind[bool]("carried_out")
"""By approval id: the approved calls that have returned."""
ACTIONS = Kind[dict[str, Any]]("action")
CLOCK = Kind[float]("clock")


def _counts_of(entry: ModelCallEntry) -> dict[str, Any]:
    return entry.get("tally", entry.get("if_cut_off", {"interrupted_calls": 1}))


def _usage_of(entry: ModelCallEntry) -> Usage:
    counts = _counts_of(entry)
    return Usage(**counts, by_agent={entry["agent"]: Tally(**counts)}, by_model={entry["model"]: Tally(**counts)})


class Journal:
    def __init__(self, storage: Storage, execution_id: str) -> None:
        self._storage = storage
        self._execution_id = execution_id
        self._write = partial(storage.executions.note, execution_id)
        self.batch = storage.batch(_BATCH_SECONDS)
        """Shared with the execution's checkpoints."""
        self._entries: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._summed: tuple[frozenset[str], Usage] = frozenset(), Usage()
        """The finished model calls that have been added up, so that a long run does not add them at every step."""

    async def load(self) -> None:
        await self._storage.call(self.load_blocking)

    def load_blocking(self) -> None:
        for kind, key, value in self._storage.executions.entries(self._execution_id):
            self._entries[kind][key] = value

    def __getitem__(self, kind: Kind[T]) -> dict[str, T]:
        """A snapshot of one kind's entries, by key."""
        return {key: value for key, value in self._entries[kind.name].copy().items() if value is not None}

    def get(self, kind: Kind[T], key: str = "") -> T | None:
        return self._entries[kind.name].get(key)

    async def note(self, kind: Kind[T], key: str, value: T | None) -> None:
        """Visible at once, and stored on return, with all that came before. None withdraws an entry."""
        self._entries[kind.name][key] = value
        await self.batch.store(partial(self._write, kind.name, key, value))

    def note_outcome(self, kind: Kind[T], key: str, value: T) -> None:
        """For what has already happened. It is stored together with the checkpoint that it leads to."""
        self._entries[kind.name][key] = value
        self.batch.add(partial(self._write, kind.name, key, value))

    def note_from_any_thread(self, kind: Kind[T], key: str, value: T) -> None:
        """It is stored with the next commit, whenever that is."""
        self._entries[kind.name][key] = value
        self.batch.attach(partial(self._write, kind.name, key, value))

    def note_blocking(self, kind: Kind[T], key: str, value: T | None) -> None:
        self._entries[kind.name][key] = value
        self._write(kind.name, key, value)

    def asked(self) -> Pause:
        """All that people have been asked, decided or not."""
        calls = sorted(self[ASKED].values(), key=lambda entry: entry["place"])
        questions = sorted(self[QUESTIONS].values(), key=lambda entry: entry["place"])
        return Pause(
            [
                *(Approval(**entry["approval"]) for entry in calls),
                *(Question(**entry["question"]) for entry in questions),
            ]
        )

    def pending(self) -> Pause:
        return self.asked().without(self[DECISIONS])

    def decision(self, request_id: str) -> Decision | None:
        return Decision(**stored) if (stored := self.get(DECISIONS, request_id)) else None

    def actions(self) -> list[Action]:
        return sorted(map(Action.model_validate, self[ACTIONS].values()), key=lambda action: action.at)

    def side_effects(self, scope: str) -> str:
        """For the main agent, when a subagent did not report back: what it must not simply ask for again."""
        calls = [call["shown"] for call in self[TOOL_CALLS].values() if call["lane"] == scope and call["shown"]]
        called = f" The subagent had already called: {'; '.join(calls)}." if calls else ""
        answered = (f' Asked "{question}", the user answered: {answer}' for question, answer in self.answered(scope))
        return called + "".join(answered)

    def answered(self, call: str) -> list[tuple[str, str]]:
        """The questions that one of the main agent's calls led to, with their answers."""
        answers, questions = self[ANSWERS], self[QUESTIONS]
        own = (key for key, entry in questions.items() if entry["call"] == call and key in answers)
        return [(questions[key]["question"]["question"], answers[key]) for key in own]

    def paid_calls(self) -> dict[str, ModelCallEntry]:
        return self[MODEL_CALLS] | self[SIDE_CALLS]

    def settle_open_calls(self) -> None:
        """For when no call is in flight: those without a tally were cut off."""
        for kind in (MODEL_CALLS, SIDE_CALLS):
            for key, entry in self[kind].items():
                if "tally" not in entry:
                    settled: ModelCallEntry = {**entry, "tally": _counts_of(entry)}
                    self.note_outcome(kind, key, settled)

    def settled_usage(self) -> Usage:
        """Without the calls that may still be in flight."""
        known, settled = self._summed
        new = {key: entry for key, entry in self.paid_calls().items() if key not in known and "tally" in entry}
        if new:
            settled = Usage.sum([settled, *map(_usage_of, new.values())])
            self._summed = known.union(new), settled
        return settled.model_copy(update={"tool_invocations": len(self[TOOL_CALLS])})

    def usage(self) -> Usage:
        """For when no call is in flight: those without a tally were cut off."""
        cut_off = [_usage_of(entry) for entry in self.paid_calls().values() if "tally" not in entry]
        return Usage.sum([self.settled_usage(), *cut_off]) if cut_off else self.settled_usage()

    def seconds_used(self) -> float:
        """Running time before this start. After a crash, up to the last model call."""
        marks = [entry["at"] for entry in self[MODEL_CALLS].values()]
        return float(max([*marks, self.get(CLOCK, "paused") or 0.0]))
