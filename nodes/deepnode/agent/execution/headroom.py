"""How much room the limits still leave, so that each agent's last call can be kept for its answer.

Tokens and cost are turned into calls, by what the agent's calls have taken so far. That is a forecast, and it never
lets a call start that `check_limits` refuses.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from deepnode.agent.execution.context import Execution, Scope
from deepnode.agent.execution.journal import MODEL_CALLS, Kind, ModelCallEntry
from deepnode.agent.execution.outages import excused_seconds
from deepnode.plumbing.text import counted
from deepnode.spec.usage import format_usd

REACHED = Kind[str]("limit_reached")
"""By scope id, and under the empty key for the execution: which limit has cut the work short."""

# A call reads all that the one before it has read and written.
_GROWTH = 1.25
_FIRST_CALL_TOKENS = 4000
_SHARE_OF_TIME_FOR_ANSWERS = 0.1


class Size(NamedTuple):
    tokens: int = 0
    dollars: float = 0


class Room(NamedTuple):
    calls: int
    """How many more can start."""
    reason: str
    """Names the nearest limit, and completes "Stopped because …"."""


def call_limit(execution: Execution) -> str:
    return f"it reached the limit of {counted(execution.config.max_model_calls, 'model call')} (max_model_calls)"


def token_limit(tokens: int) -> str:
    return f"it reached the limit of {counted(tokens, 'token')} (max_total_tokens)"


def cost_limit(dollars: float) -> str:
    return f"it reached the cost limit of {format_usd(dollars)} (max_cost_usd)"


def time_limit(execution: Execution) -> str:
    return f"it reached the time limit of {execution.config.max_seconds:g} s (max_seconds)"


def tokens_of(call: ModelCallEntry) -> int:
    tally = call.get("tally", {})
    return call.get("estimate") or int(tally.get("total_tokens", 0) + tally.get("estimated_tokens", 0))


def dollars_of(call: ModelCallEntry) -> float:
    tally = call.get("tally", {})
    return float((tally.get("cost_usd") or 0) + (tally.get("estimated_cost_usd") or 0))


def calls_made(execution: Execution) -> int:
    return len(execution.journal[MODEL_CALLS]) + len(execution.calls_admitting)


def seconds_left(execution: Execution) -> float:
    return execution.config.max_seconds + excused_seconds(execution) - execution.seconds_used


def is_nearly_out_of_time(execution: Execution) -> bool:
    return seconds_left(execution) <= execution.config.max_seconds * _SHARE_OF_TIME_FOR_ANSWERS


def _calls_within(
    limit: float, measure: Callable[[ModelCallEntry], float], added: float, execution: Execution, agent: str
) -> int:
    calls: Sequence[ModelCallEntry] = list(execution.journal[MODEL_CALLS].values())
    own = [call for call in calls if call["agent"] == agent and "tally" in call]
    # An agent that has made no call yet starts with a short context, however long the others' are.
    scaled = (measure(call) * min(_FIRST_CALL_TOKENS / max(tokens_of(call), 1), 1) for call in calls)
    expected = max(map(measure, own) if own else scaled, default=0) * _GROWTH + added
    if not expected:
        return execution.config.max_model_calls
    under_way = sum("tally" not in call for call in calls) + len(execution.calls_admitting)
    return math.ceil((limit - sum(map(measure, execution.journal.paid_calls().values()))) / expected) - under_way


def room_for(scope: Scope, added: Size = Size()) -> Room:  # noqa: B008
    """`added` is what the agent's next call reads and its last one did not."""
    execution, config = scope.execution, scope.execution.config
    rooms = [Room(config.max_model_calls - calls_made(execution), call_limit(execution))]
    if (tokens := config.max_total_tokens) is not None:
        rooms.append(Room(_calls_within(tokens, tokens_of, added.tokens, execution, scope.agent), token_limit(tokens)))
    if (dollars := config.max_cost_usd) is not None:
        calls = _calls_within(dollars, dollars_of, added.dollars, execution, scope.agent)
        rooms.append(Room(calls, cost_limit(dollars)))
    if execution.caller:
        rooms.append(spare_room(Scope(execution.caller), added))
    calls, reason = min(rooms, key=lambda room: room.calls)
    return Room(calls - len(execution.calls_promised), reason)


def spare_room(scope: Scope, added: Size = Size()) -> Room:  # noqa: B008
    """What is left beside one call for the main agent's answer, and one for each report that is still due."""
    execution, (calls, reason) = scope.execution, room_for(scope, added)
    due = [task for task in execution.tasks.begun if not execution.journal.get(REACHED, task)]
    return Room(calls - 1 - len(due), reason)


def note_reached(scope: Scope, reason: str) -> None:
    for key in {"", scope.id or ""}:
        if not scope.execution.journal.get(REACHED, key):
            scope.execution.journal.note_outcome(REACHED, key, reason)
