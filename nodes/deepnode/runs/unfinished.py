"""A run's executions that were cut off or are waiting."""

from collections.abc import Mapping
from dataclasses import replace

from deepnode.agent.execution.journal import MODEL_CALLS, Journal
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.workflow.runner import Verdict


async def nodes_under_way(storage: Storage, run_id: str) -> set[str]:
    return {record.data["node_id"] for record in await storage.call(storage.executions.known_as, [run_id])}


async def cut_short(
    storage: Storage, run_id: str, verdict: Verdict, saved: Mapping[str, StepResult]
) -> dict[str, StepResult]:
    """For when they cannot be taken up again: a result with what each has used, by its node's id."""
    results = {}
    for record in await storage.call(storage.executions.known_as, [run_id]):
        earlier = saved.get(node_id := record.data["node_id"], StepResult(status="waiting"))
        if earlier.status == "waiting":
            journal = Journal(storage, record.id)
            await journal.load()
            results[node_id] = replace(verdict.imposed_on(earlier), usage=journal.usage())
    return results


async def abandon(storage: Storage, run_id: str) -> None:
    """Deletes them unread. The next message of their conversation would otherwise have to close them."""
    for record in await storage.call(storage.executions.known_as, [run_id]):
        if lock := await storage.try_lock(f"turn:{record.slot}"):
            with lock:
                await storage.call(storage.delete_execution, record.id)


def usage_so_far(storage: Storage, run_id: str) -> dict[str, Usage]:
    """Blocking. By node: the finished calls of the executions that are at work."""
    usage = {}
    for record in storage.executions.known_as([run_id]):
        journal = Journal(storage, record.id)
        journal.load_blocking()
        in_flight = frozenset(key for key, entry in journal[MODEL_CALLS].items() if "tally" not in entry)
        usage[record.data["node_id"]] = journal.usage(in_flight)
    return usage
