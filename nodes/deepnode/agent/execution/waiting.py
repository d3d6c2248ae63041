"""A tool call's wait for a person.

Decisions are kept in the journal, not passed as resume values: there they survive a crash, and a bad one cannot
spoil the pause.
"""

import asyncio
import hashlib
import math
import time
from collections.abc import Sequence

from langgraph.types import interrupt

from deepnode.agent.execution.context import Execution, Scope
from deepnode.agent.execution.journal import ASKED, DECISIONS
from deepnode.spec.events import Decided
from deepnode.spec.pauses import Decision, check_decisions, timed_out

_LOOK_SECONDS = 0.02
_ASK_RUN_SECONDS = 0.25


def waiting_id(scope: Scope) -> str:
    """Of the current tool call's approval or question. It is the same after a restart."""
    return hashlib.sha256(f"{scope.execution.id}/{scope.tool_use.key}".encode()).hexdigest()[:16]


def place_of(scope: Scope) -> list[int]:
    return [(scope.delegation or scope.tool_use).place, scope.tool_use.place]


async def record_decisions(execution: Execution, decisions: Sequence[Decision]) -> None:
    """Stores all of the decisions or, if one is wrong, none. Repeating a decision changes nothing."""
    journal, now = execution.journal, time.time()
    asked = journal.asked()
    fresh = (each for each in decisions if not each.says_the_same(journal.decision(each.approval_id)))
    new = [each.model_copy(update={"at": each.at or now}) for each in fresh]
    earlier = (Decision(**stored) for stored in journal[DECISIONS].values())
    check_decisions(new, asked, earlier, lambda key: journal[ASKED][key]["schema"])
    for decision in new:
        journal.note_outcome(DECISIONS, decision.approval_id, decision.as_stored())
        execution.emit(Decided.of(decision, asked))
    if new:
        await journal.batch.store()


async def _take_from_run(execution: Execution, key: str) -> None:
    made = [each for each in await execution.control.run.decisions() if each.approval_id == key]
    due = (each for each in execution.journal.pending().approvals if (each.expires_at or math.inf) < time.time())
    expired = [timed_out(each) for each in due if each.id == key]
    await record_decisions(execution, made or expired)


def _others_are_at_work(execution: Execution) -> bool:
    """A delegation is not at work while its subagent waits."""
    held_up = {execution.calls_under_way[key].id for key in execution.calls_waiting}
    return bool(execution.calls_under_way.keys() - execution.calls_waiting - held_up)


async def decision_on(scope: Scope, key: str) -> Decision:
    """While other calls are at work, it waits here and can be decided meanwhile. After that, the execution pauses."""
    execution, next_ask = scope.execution, 0.0
    execution.calls_waiting.add(scope.tool_use.key)
    try:
        while not (decision := execution.journal.decision(key)):
            if time.monotonic() >= next_ask:
                await _take_from_run(execution, key)
                next_ask = time.monotonic() + _ASK_RUN_SECONDS
            elif execution.control.run.takes_early_decisions and _others_are_at_work(execution):
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                interrupt(key)
                raise AssertionError("a pause is never given a resume value")
    finally:
        execution.calls_waiting.discard(scope.tool_use.key)
    return decision
