"""One bot at work, in the process that holds its lock."""

import asyncio
from contextlib import AsyncExitStack, suppress

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.spec.errors import StorageError
from deepnode.storage.locks import HeldLock
from deepnode.storage.storage import Storage
from deepnode.telegram.bots import Post
from deepnode.telegram.client import Client, TelegramError
from deepnode.telegram.commands import COMMANDS
from deepnode.telegram.context import Context
from deepnode.telegram.inbox import Inbox
from deepnode.telegram.outbox import Outbox
from deepnode.telegram.receiving import Receiver
from deepnode.telegram.records import Records, drop_old_rows
from deepnode.telegram.tasks import cancel
from deepnode.telegram.turns import Turns

_LOCK_CHECK_SECONDS = 1
_SWEEP_SECONDS = 5
_TIDY_SECONDS = 3600


async def serve(post: Post, lock: HeldLock, storage: Storage, dispatcher: Dispatcher) -> None:
    """Until it is cancelled, or has lost the lock."""
    records = Records(storage.database, post.binding.connection.bot_id)
    working = asyncio.create_task(_work(post, storage, records, dispatcher))
    try:
        while not working.done() and await storage.call(lock.is_held):
            await asyncio.wait([working], timeout=_LOCK_CHECK_SECONDS)
        if working.done():
            working.result()
    finally:
        await cancel(working)
        with suppress(StorageError):
            if await storage.call(lock.is_held):
                await storage.call(records.report, post.binding.workflow_id, "connecting")


async def _work(post: Post, storage: Storage, records: Records, dispatcher: Dispatcher) -> None:
    async with AsyncExitStack() as stack:
        client = await asyncio.to_thread(Client, post.binding.connection.endpoint)
        stack.push_async_callback(client.close)
        receiver = Receiver(post, client, storage, records)
        me = await receiver.identify()
        outbox = Outbox(client, storage, records)
        context = Context(post, me, client, storage, records, dispatcher, outbox)
        turns = Turns(context)
        inbox = Inbox(context, turns)
        for close in (outbox.close, turns.lanes.close, inbox.lanes.close):
            stack.push_async_callback(close)
        jobs = (receiver.receive(), inbox.watch(), _take_up(context, turns), _keep_house(context))
        tasks = [asyncio.create_task(job) for job in jobs]
        stack.push_async_callback(cancel, *tasks)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()


async def _take_up(context: Context, turns: Turns) -> None:
    """Stored work that nothing is on: what an earlier process left, or a write that failed only in its reply."""
    while True:
        with suppress(StorageError):
            context.outbox.lanes.start(await context.storage.call(context.records.chats))
            turns.lanes.start(await context.storage.call(context.records.conversations))
        await asyncio.sleep(_SWEEP_SECONDS)


async def _keep_house(context: Context) -> None:
    with suppress(TelegramError):  # The commands work without their menu.
        await context.client.set_commands(COMMANDS)
    while True:
        with suppress(StorageError):
            await context.storage.call(context.records.mark_in_use)
            await context.storage.call(drop_old_rows, context.storage.database)
        await asyncio.sleep(_TIDY_SECONDS)
