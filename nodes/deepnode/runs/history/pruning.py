"""Removes old runs and idle conversations. Blocking, and safe beside servers and workers."""

from collections.abc import Mapping, Sequence

from sqlalchemy import case, delete, exists, func, select

from deepnode.runs import topics
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.record import UNFINISHED
from deepnode.runs.records import RunRecords, with_tasks
from deepnode.spec.identity import Speaker
from deepnode.storage.contents import free_leftovers
from deepnode.storage.files import delete_owned
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage
from deepnode.storage.tables import (
    node_results,
    node_usage,
    request_parts,
    run_events,
    run_requests,
    threads,
    workflow_versions,
)
from deepnode.storage.uploads import Uploads

# Few enough that no transaction holds up a running server for long.
_AT_ONCE = 200


def prune_runs(storage: Storage, before: float, *, dry_run: bool) -> int:
    """Those that ended before then, with their events and files. What agents remember is kept elsewhere."""
    # A task and its report read the run that started them.
    child, task = runs.alias("child"), runs.alias("task")
    parents = select(child.c.parent_id).where(child.c.status.in_(UNFINISHED), child.c.parent_id.is_not(None))
    their_parents = select(task.c.parent_id).where(task.c.id.in_(parents), task.c.parent_id.is_not(None))
    is_needed = runs.c.id.in_(parents) | runs.c.id.in_(their_parents)
    ended = (runs.c.status.not_in(UNFINISHED), runs.c.updated_at < before, ~is_needed, ~runs.c.needs_review)
    with storage.database.unhurried():
        old = storage.database.rows(select(runs.c.id, runs.c.conversation_id).where(*ended))
    if dry_run:
        return len(old)
    delete_runs(storage, {row.id: row.conversation_id for row in old})
    Uploads(storage.database).delete_expired()
    free_leftovers(storage.database)
    return len(old)


def delete_runs(storage: Storage, conversations_by_run: Mapping[str, str]) -> None:
    run_ids = list(conversations_by_run)
    for start in range(0, len(run_ids), _AT_ONCE):
        _delete_some(storage, run_ids[start : start + _AT_ONCE])
    for conversation_id in set(conversations_by_run.values()):
        _delete_unused_parts(storage, conversation_id)
    with storage.database.transaction():
        storage.database.announce(topics.ANY_STATE, *map(topics.of_conversation, conversations_by_run.values()))
        storage.database.exclude_writers(workflow_versions)
        is_used = exists().where(runs.c.workflow_version == workflow_versions.c.digest)
        storage.database.change(delete(workflow_versions).where(~is_used))


def _delete_some(storage: Storage, run_ids: Sequence[str]) -> None:
    # A crash just as a run ended can have left one.
    for execution in storage.executions.known_as(run_ids):
        if lock := storage.locks.try_take(f"turn:{execution.slot}"):
            with lock:
                storage.delete_execution(execution.id)
    with storage.database.transaction():
        storage.database.change(
            *(
                delete(table).where(table.c.run_id.in_(run_ids))
                for table in (run_events, run_requests, node_results, node_usage)
            ),
            delete(runs).where(runs.c.id.in_(run_ids)),
        )
        for run_id in run_ids:
            delete_owned(storage.database, f"run:{run_id}:")


def _delete_unused_parts(storage: Storage, conversation_id: str) -> None:
    """A conversation's model requests share their parts."""
    database, own = storage.database, request_parts.c.conversation_id == conversation_id
    requests = select(run_requests.c.parts).join(runs, runs.c.id == run_requests.c.run_id)
    with database.transaction():
        database.exclude_writers(request_parts)
        kept = database.rows(requests.where(runs.c.conversation_id == conversation_id))
        used = {digest for row in kept for digest in row.parts}
        unused = [
            row.digest for row in database.rows(select(request_parts.c.digest).where(own)) if row.digest not in used
        ]
        for start in range(0, len(unused), _AT_ONCE):
            database.change(
                delete(request_parts).where(own, request_parts.c.digest.in_(unused[start : start + _AT_ONCE]))
            )


def prune_conversations(storage: Storage, before: float, *, dry_run: bool) -> int:
    """Forgets those with no turn since then, each as a whole. One with a turn that runs or waits is live."""
    found = storage.database.rows(select(threads.c.conversation_id).distinct())
    return sum(_prune_conversation(storage, row.conversation_id, before, dry_run) for row in found)


def erase_idle_conversations(storage: Storage, workflow_id: str, before: float) -> int:
    """A workflow's conversations in which nothing has happened since then, each with all its runs."""
    database = storage.database
    is_live = runs.c.status.in_(UNFINISHED) | runs.c.needs_review | (runs.c.updated_at >= before)
    query = select(runs.c.user_id, runs.c.chat_id, func.max(case((is_live, 1), else_=0)))
    with database.unhurried():
        rows = database.rows(query.where(runs.c.workflow_id == workflow_id).group_by(runs.c.user_id, runs.c.chat_id))
    has_live_run = {Speaker(user, chat).conversation_id(workflow_id): live for user, chat, live in rows}
    remembered = {thread.conversation_id for thread in storage.conversations.threads_of(workflow_id)}
    idle = [each for each in remembered.union(has_live_run) if not has_live_run.get(each)]

    erased, doomed = 0, dict[str, str]()
    for conversation_id in idle:
        if _forget_for_good(storage, conversation_id, before):
            old = select(runs.c.id, runs.c.conversation_id).where(with_tasks(conversation_id), ~is_live)
            doomed |= {row.id: row.conversation_id for row in database.rows(old)}
            erased += 1
    if doomed:
        delete_runs(storage, doomed)
    return erased


def _forget_for_good(storage: Storage, conversation_id: str, before: float) -> bool:
    """False if it is in use after all, as when a host's agent writes to it, or a message has just come."""
    conversations = storage.conversations
    _prune_conversation(storage, conversation_id, before, dry_run=False)
    if any(conversations.last_used(thread_id) for thread_id in conversations.thread_ids(conversation_id)):
        return False
    with storage.database.transaction():
        is_idle = not RunRecords(storage.database, storage.home).unfinished_in(conversation_id)
        if is_idle:
            conversations.release(conversation_id)
        return is_idle


def _prune_conversation(storage: Storage, conversation_id: str, before: float, dry_run: bool) -> bool:
    records, thread_ids = RunRecords(storage.database, storage.home), storage.conversations.thread_ids(conversation_id)
    locks = [storage.locks.try_take(f"turn:{thread_id}") for thread_id in thread_ids]
    try:
        if not all(locks) or records.unfinished_in(conversation_id):
            return False
        used = [at for thread_id in thread_ids if (at := storage.conversations.last_used(thread_id))]
        if not used and any(storage.conversations.files(thread_id).all() for thread_id in thread_ids):
            # Its files last though memory is off, so only its runs tell when it was used.
            last_run = select(func.max(runs.c.updated_at)).where(runs.c.conversation_id == conversation_id)
            used = [storage.database.first(last_run)[0] or 0]
        if not used or max(used) >= before or any(storage.executions.in_slot(each, "") for each in thread_ids):
            return False
        if not dry_run:
            for thread_id in thread_ids:
                storage.delete_thread(thread_id)
            Lifecycle(storage.database).clear(conversation_id, before)
        return True
    finally:
        for lock in filter(None, locks):
            lock.release()
