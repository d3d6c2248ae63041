"""What the journals tell of a run's executions that are at work, wait or were cut off."""

from collections.abc import Mapping
from dataclasses import replace

from deepnode.agent.execution.journal import Journal
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.workflow.verdict import Verdict


async def nodes_under_way(storage: Storage, run_id: str) -> set[str]:
    return {record.data["node_id"] for record in await storage.call(storage.executions.known_as, [run_id])}


async def results_so_far(
    storage: Storage, run_id: str, verdict: Verdict, saved: Mapping[str, StepResult]
) -> dict[str, StepResult]:
    """For when they cannot be taken up again: a result with what each has used and done, by its node's id."""
    results = {}
    for record in await storage.call(storage.executions.known_as, [run_id]):
        earlier = saved.get(node_id := record.data["node_id"], StepResult(status="waiting"))
        if earlier.status == "waiting":
            journal = Journal(storage, record.id)
            await journal.load()
            results[node_id] = replace(verdict.imposed_on(earlier), usage=journal.usage(), actions=journal.actions())
    return results


async def abandon(storage: Storage, run_id: str) -> None:
    """Deletes them unread. The next message of their conversation would otherwise have to close them."""
    for record in await storage.call(storage.executions.known_as, [run_id]):
        if lock := await storage.try_lock(f"turn:{record.slot}"):
            with lock:
                await storage.call(storage.delete_execution, record.id)


def journals_of(storage: Storage, run_id: str) -> dict[str, Journal]:
    """Blocking. By node."""
    journals = {record.data["node_id"]: Journal(storage, record.id) for record in storage.executions.known_as([run_id])}
    for journal in journals.values():
        journal.load_blocking()
    return journals


def usage_so_far(journals: Mapping[str, Journal]) -> dict[str, Usage]:
    """By node: the calls that are over, of the executions that are at work."""
    return {node_id: journal.settled_usage() for node_id, journal in journals.items()}
