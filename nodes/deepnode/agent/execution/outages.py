"""Lets an execution that nobody watches wait out its provider's outage, instead of failing."""

from collections.abc import Sequence

from langgraph.types import interrupt

from deepnode.agent.execution.context import Execution
from deepnode.agent.execution.journal import CLOCK
from deepnode.providers.failures import ProviderError
from deepnode.spec.errors import Postponed

# A reply that is cut off is paid for, so a request that always ends so is not sent for hours.
_MOST_CUT_OFF_CALLS = 12
_WORTH_NOTING_SECONDS = 0.1


def can_wait_out(execution: Execution, failure: ProviderError) -> bool:
    if not execution.control.run.waits_out_outages:
        return False
    if failure.kind in ("cut", "silent"):
        return execution.journal.settled_usage().interrupted_calls < _MOST_CUT_OFF_CALLS
    return failure.kind in ("busy", "unreachable")


def postpone(execution: Execution, failures: Sequence[ProviderError]) -> None:
    """It pauses the graph as an approval does, so that the other agents' calls under way are not cut off."""
    execution.postponed = Postponed(str(failures[0]), min(failure.retry_after or 0 for failure in failures))
    interrupt("outage")


def excused_seconds(execution: Execution) -> float:
    """Lost to its provider. They do not count towards `max_seconds`."""
    return execution.journal.get(CLOCK, "excused") or 0


def excuse(execution: Execution, since: float) -> None:
    """`since` is in the execution's own time. What parallel agents lose together counts once."""
    if not execution.control.run.waits_out_outages:
        return
    journal, now = execution.journal, execution.seconds_used
    if (lost := now - max(since, journal.get(CLOCK, "excused_until") or 0)) > _WORTH_NOTING_SECONDS:
        journal.note_outcome(CLOCK, "excused", excused_seconds(execution) + lost)
        journal.note_outcome(CLOCK, "excused_until", now)
