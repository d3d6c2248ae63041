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


def with_work_so_far(result: StepResult, journal: Journal | None) -> StepResult:
    """For an execution that cannot be taken up again. What it has used and done still counts."""
    return replace(result, usage=journal.usage(), actions=journal.actions()) if journal else result


async def results_so_far(
    storage: Storage, run_id: str, verdict: Verdict, saved: Mapping[str, StepResult]
) -> dict[str, StepResult]:
    """By node: a last result for each execution that has none."""
    results = {}
    for node_id, journal in (await storage.call(journals_of, storage, run_id)).items():
        earlier = saved.get(node_id, StepResult(status="waiting"))
        if earlier.status == "waiting":
            results[node_id] = with_work_so_far(verdict.imposed_on(earlier), journal)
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
