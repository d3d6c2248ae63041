"""What a run's unfinished executions have used, for when they cannot be taken up again."""

from collections.abc import Mapping

from deepnode.agent.journal import Journal
from deepnode.storage.storage import Storage
from deepnode.workflow.runner import NodeResult, Verdict


async def cut_short(
    storage: Storage, run_id: str, verdict: Verdict, saved: Mapping[str, NodeResult]
) -> dict[str, NodeResult]:
    """A result for each node that was at work, by its id."""
    results = {}
    for record in await storage.call(storage.executions.known_as, [run_id]):
        earlier = saved.get(node_id := record.data["node_id"], {"_status": "waiting"})
        if earlier.get("_status") == "waiting":
            journal = Journal(storage, record.id)
            await journal.load()
            ending = {"output": verdict.output, "_status": verdict.status, "_approvals": []}
            results[node_id] = {**earlier, **ending, "_token_usage": journal.usage().model_dump()}
    return results
