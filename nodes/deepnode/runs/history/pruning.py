"""Removes old runs and idle conversations. Blocking, and safe beside servers and workers."""

import math
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, delete, exists, func, select

from deepnode.runs import topics
from deepnode.runs.history.search_index import SearchIndex
from deepnode.runs.history.user_list import UserList
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.record import UNFINISHED
from deepnode.runs.records import RunRecords, with_tasks
from deepnode.spec.identity import Speaker, workflow_of
from deepnode.storage.contents import free_leftovers
from deepnode.storage.database import Database
from deepnode.storage.files import delete_owned
from deepnode.storage.run_table import runs
from deepnode.storage.seeking import distinct_values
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
from deepnode.storage.user_zones import UserZones

# Few enough that no transaction holds up a running server for long.
_AT_ONCE = 200
_IS_OPEN = runs.c.status.in_(UNFINISHED) | runs.c.needs_review


def _idle_since(workflow_ids: Sequence[str], before: float) -> ColumnElement[bool]:
    """It names each column that comes before the time in the index."""
    return runs.c.workflow_id.in_(workflow_ids) & runs.c.is_cleared.in_([False, True]) & (runs.c.updated_at < before)


def prune_runs(storage: Storage, before: float, *, dry_run: bool) -> int:
    """Those that ended before then, with their events and files. What agents remember is kept elsewhere."""
    # A task and its report read the run that started them.
    child, task = runs.alias("child"), runs.alias("task")
    parents = select(child.c.parent_id).where(child.c.status.in_(UNFINISHED), child.c.parent_id.is_not(None))
    their_parents = select(task.c.parent_id).where(task.c.id.in_(parents), task.c.parent_id.is_not(None))
    standing = select(child.c.id).where(child.c.status == "waiting", child.c.kind == "handover")
    is_read_by_staff = runs.c.parent_id.is_not(None) & runs.c.parent_id.in_(standing)
    is_needed = runs.c.id.in_(parents) | runs.c.id.in_(their_parents) | is_read_by_staff
    is_old = _idle_since(distinct_values(storage.database, runs.c.workflow_id), before)
    with storage.database.unhurried_reading():
        old = storage.database.rows(select(runs.c.id, runs.c.conversation_id).where(is_old, ~_IS_OPEN, ~is_needed))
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
    _forget_zones_of_absent(storage, conversations_by_run.values())
    with storage.database.transaction():
        storage.database.announce(topics.ANY_STATE, *map(topics.of_conversation, conversations_by_run.values()))
    is_used = exists().where(runs.c.workflow_version == workflow_versions.c.digest)
    while unused := storage.database.rows(select(workflow_versions.c.digest).where(~is_used).limit(_AT_ONCE)):
        with storage.database.transaction():
            storage.database.exclude_writers(workflow_versions)
            is_chosen = workflow_versions.c.digest.in_([row.digest for row in unused])
            storage.database.change(delete(workflow_versions).where(is_chosen, ~is_used))


def _forget_zones_of_absent(storage: Storage, conversation_ids: Iterable[str]) -> None:
    """A user's time zone goes with the last of their runs and conversations."""
    own_ids = (each.partition("#")[0] for each in conversation_ids)
    for workflow_id, user in {(workflow_of(each), Speaker.in_conversation(each).user) for each in own_ids}:
        zones = UserZones(storage.database, workflow_id)
        if zones.has(user) and not UserList(storage, workflow_id).speakers(user, 1):
            zones.forget(user)


def _delete_some(storage: Storage, run_ids: Sequence[str]) -> None:
    # A crash just as a run ended can have left one.
    for execution in storage.executions.known_as(run_ids):
        if lock := storage.locks.try_take(f"turn:{execution.slot}"):
            with lock:
                storage.delete_execution(execution.id)
    places = storage.database.rows(select(runs.c.position).where(runs.c.id.in_(run_ids)))
    with storage.database.transaction():
        storage.database.change(
            *(
                delete(table).where(table.c.run_id.in_(run_ids))
                for table in (run_events, run_requests, node_results, node_usage)
            ),
            delete(runs).where(runs.c.id.in_(run_ids)),
        )
        SearchIndex(storage.database).drop(row.position for row in places)
        for run_id in run_ids:
            delete_owned(storage.database, f"run:{run_id}:")


def _delete_unused_parts(storage: Storage, conversation_id: str) -> None:
    """A conversation's model requests share their parts. Those of its ended runs are read while others can write."""
    database, own = storage.database, request_parts.c.conversation_id == conversation_id
    unused = {row.digest for row in database.rows(select(request_parts.c.digest).where(own))}
    if not unused:
        return
    in_conversation = runs.c.conversation_id == conversation_id
    (last,) = database.first(select(func.max(runs.c.position)).where(in_conversation))
    (first_open,) = database.first(select(func.min(runs.c.position)).where(in_conversation, _IS_OPEN))
    may_change = runs.c.position >= min(first_open or math.inf, (last or 0) + 1)

    def used_by(which: ColumnElement[bool]) -> set[str]:
        requests = select(run_requests.c.parts).join(runs, runs.c.id == run_requests.c.run_id)
        return {digest for row in database.rows(requests.where(in_conversation, which)) for digest in row.parts}

    doomed = list(unused - used_by(~may_change))
    for start in range(0, len(doomed), _AT_ONCE):
        with database.transaction():
            database.exclude_writers(request_parts)
            some = set(doomed[start : start + _AT_ONCE]) - used_by(may_change)
            database.change(delete(request_parts).where(own, request_parts.c.digest.in_(some)))


def _remembered_since(database: Database, workflow_ids: Sequence[str], before: float) -> set[str]:
    """The conversations that had a thread by then, and have had no run since."""
    query = select(threads.c.conversation_id).where(
        threads.c.workflow_id.in_(workflow_ids), threads.c.claimed_at < before
    )
    has_later_run = exists().where(runs.c.conversation_id == threads.c.conversation_id, runs.c.updated_at >= before)
    with database.unhurried_reading():
        return {row.conversation_id for row in database.rows(query.where(~has_later_run))}


def prune_conversations(storage: Storage, before: float, *, dry_run: bool) -> int:
    """Forgets those with no turn since then, each as a whole. One with a turn that runs or waits is live."""
    found = _remembered_since(storage.database, distinct_values(storage.database, threads.c.workflow_id), before)
    return sum(_prune_conversation(storage, conversation_id, before, dry_run) for conversation_id in found)


def erase_idle_conversations(storage: Storage, workflow_id: str, before: float) -> int:
    """A workflow's conversations in which nothing has happened since then, each with all its runs."""
    database, is_live = storage.database, _IS_OPEN | (runs.c.updated_at >= before)
    with database.unhurried_reading():
        queues = database.rows(select(runs.c.conversation_id).where(_idle_since([workflow_id], before)).distinct())
    with_old_runs = {row.conversation_id.partition("#")[0] for row in queues}
    idle = [
        each
        for each in with_old_runs | _remembered_since(database, [workflow_id], before)
        if not database.first(select(runs.c.id).where(with_tasks(each), is_live).limit(1))
    ]

    erased, doomed = list[str](), dict[str, str]()
    for conversation_id in idle:
        if _forget_for_good(storage, conversation_id, before):
            old = select(runs.c.id, runs.c.conversation_id).where(with_tasks(conversation_id), ~is_live)
            doomed |= {row.id: row.conversation_id for row in database.rows(old)}
            erased.append(conversation_id)
    if doomed:
        delete_runs(storage, doomed)
    _forget_zones_of_absent(storage, set(erased) - set(doomed.values()))
    return len(erased)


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
