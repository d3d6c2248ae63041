"""Erases all that a workflow's users have said, been told and stored."""

from sqlalchemy import select

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.runs.pruning import delete_runs
from deepnode.spec.identity import Speaker
from deepnode.storage.files import delete_owned, users_of
from deepnode.storage.storage import Storage
from deepnode.storage.tables import runs, threads


async def erase_conversations(storage: Storage, dispatcher: Dispatcher, workflow_id: str) -> None:
    database, own = storage.database, runs.c.workflow_id == workflow_id
    speakers = await storage.call(database.rows, select(runs.c.user_id, runs.c.chat_id).where(own).distinct())
    for user, chat in speakers:
        await dispatcher.clear(workflow_id, Speaker(user, chat))
    # A conversation outlasts its pruned runs. Its id ends with the workflow's.
    ending = Speaker("").conversation_id(workflow_id)
    remembered = select(threads).where(threads.c.conversation_id.endswith(ending, autoescape=True))
    for thread in await storage.call(database.rows, remembered):
        if thread.conversation_id.endswith(ending):  # SQLite's comparison ignores case.
            await storage.clear_thread(thread.id)
            await storage.call(storage.conversations.release, thread.conversation_id)
    found = await storage.call(database.rows, select(runs.c.id, runs.c.conversation_id).where(own))
    await storage.call_slow(delete_runs, storage, found)
    await storage.call_slow(delete_owned, database, users_of(workflow_id))
