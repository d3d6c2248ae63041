"""Sends the message of a dropped run once more, to its workflow as it is now."""

from contextlib import suppress

from deepnode.conversations.service import Conversations
from deepnode.runs.intake import NewRun
from deepnode.spec.errors import ConflictError
from deepnode.workflow.library import WorkflowLibrary


async def run_again(conversations: Conversations, run_id: str) -> str:
    """Returns the new run's id. It takes over the old one's idempotency key, so its sender's own retry finds it."""
    runs, storage = conversations.runs, conversations.runs.storage
    record = await runs.record(run_id)
    stored = await storage.call(WorkflowLibrary(storage.database).get, record.workflow_id)
    workflow = await runs.builds.validate(stored.document)
    message = await storage.call(runs.records.message_of, record)
    new = NewRun(workflow, storage.home, message, record.idempotency_key, runs_again=run_id)
    return await conversations.send(new)


async def run_all_again(conversations: Conversations, workflow_id: str) -> list[str]:
    """All that are in the Inbox, the oldest first. A refusal ends it, and leaves the rest there."""
    runs, started = conversations.runs, []
    for run_id in await runs.storage.call_slow(runs.records.to_run_again, workflow_id):
        with suppress(ConflictError):  # Its sender or another tab was quicker.
            started.append(await run_again(conversations, run_id))
    return started
