"""Erases all that a workflow's users, or one of them, have said, been told and stored."""

import shutil
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass

from sqlalchemy import delete

from deepnode.conversations.case_traces import erase_cases_of
from deepnode.conversations.channel_traces import ChannelTraces
from deepnode.conversations.handovers import lock_of_user
from deepnode.conversations.service import Conversations
from deepnode.documents import results
from deepnode.runs.history.pruning import delete_runs
from deepnode.runs.history.user_list import UserList
from deepnode.runs.service import Runs
from deepnode.runs.usage.spending import forget_spender
from deepnode.spec.identity import Speaker
from deepnode.storage.files import delete_owned, files_of_user, users_of
from deepnode.storage.trial import remove_abandoned_trials
from deepnode.storage.trigger_tables import schedules
from deepnode.storage.uploads import Uploads
from deepnode.storage.user_zones import UserZones


@dataclass(frozen=True)
class Erased:
    conversations: int
    runs: int
    files: int
    """Those that agents kept. A run's own go with it."""
    cases: int


def speakers_of(runs: Runs, workflow_id: str, user: str | None = None) -> list[Speaker]:
    """Blocking. Without a `user`, it is all of them."""
    known = UserList(runs.storage, workflow_id)
    return [speaker for each in (known.users() if user is None else [user]) for speaker in known.speakers(each)]


async def erase(service: Conversations, workflow_id: str, user: str | None = None) -> Erased:
    """Without a `user`, it is all of them. It can be called again if it fails halfway."""
    with await service.runs.storage.lock(lock_of_user(workflow_id, user)) if user else nullcontext():
        return await _erase(service, workflow_id, user)


async def _erase(service: Conversations, workflow_id: str, user: str | None) -> Erased:
    storage = service.runs.storage
    database, conversations = storage.database, storage.conversations
    speakers = await storage.call_slow(speakers_of, service.runs, workflow_id, user)
    shelves = [files_of_user(database, workflow_id, user, shelf) for shelf in ("files", "memory")] if user else []
    kept = sum([await storage.call(shelf.count) for shelf in shelves])
    reminders = delete(schedules).where(schedules.c.workflow_id == workflow_id, schedules.c.reminder.is_not(None))
    await storage.call(database.change, reminders.filter_by(user_id=user) if user else reminders)
    traces = ChannelTraces(database, workflow_id, user)
    await storage.call(service.runs.owed_replies.cancel, workflow_id, user)
    found = await storage.call(service.runs.records.conversations_by_run, workflow_id, user)
    await storage.call_slow(traces.silence, found)
    for speaker in speakers:
        conversation_id = speaker.conversation_id(workflow_id)
        for thread_id in await storage.call(conversations.thread_ids, conversation_id):
            kept += await storage.call(conversations.files(thread_id).count)
        await service.clear(conversation_id, "owner")
        await storage.call(conversations.release, conversation_id)
    # Again, since their runs may have started tasks meanwhile.
    found = await storage.call(service.runs.records.conversations_by_run, workflow_id, user)
    await storage.call_slow(_erase_copies, service.runs, found)
    await storage.call_slow(delete_runs, storage, found)
    await storage.call_slow(traces.erase, found)
    # After the runs, so that none can be saved as a case meanwhile. A deleted workflow has no cases.
    cases = await storage.call(erase_cases_of, database, workflow_id, user) if user else 0
    await storage.call_slow(remove_abandoned_trials, storage)
    for owner in [shelf.name for shelf in shelves] or [users_of(workflow_id)]:
        await storage.call_slow(delete_owned, database, owner)
    await storage.call_slow(forget_spender, database, workflow_id, user)
    await storage.call(UserZones(database, workflow_id).forget, user)
    results.forget_all()
    await storage.call_slow(storage.backend.scrub)
    return Erased(len(speakers), len(found), kept, cases)


def _erase_copies(runs: Runs, run_ids: Iterable[str]) -> None:
    """What lies outside the runs: their uploads, and what the terminal saved."""
    database = runs.storage.database
    for run_id in run_ids:
        Uploads(database).delete_like(runs.records.attachments(run_id))
        shutil.rmtree(runs.storage.home / "outputs" / run_id, ignore_errors=True)
