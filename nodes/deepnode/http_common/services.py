"""What the routes work with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Request

from deepnode.cases.suites import Suites
from deepnode.channels.forwarding import Forwarding
from deepnode.channels.runner import ChannelRunner
from deepnode.conversations.deleting import Deleting
from deepnode.conversations.retention import Retention
from deepnode.conversations.service import Conversations
from deepnode.http_common.seats import Seats, raise_open_file_limit
from deepnode.plumbing.concurrency import cancel
from deepnode.runs.dispatch.base import Dispatcher
from deepnode.runs.history.upkeep import Upkeep
from deepnode.schedules.nodes.schedule import Schedule
from deepnode.schedules.runner import ScheduleRunner
from deepnode.schedules.scheduler import Scheduler
from deepnode.schedules.timetable import Timetable
from deepnode.spec.channels import Channel
from deepnode.storage.access_keys import AccessKeys
from deepnode.storage.allowances import Allowance, Allowances
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.triggers.bindings import Binding
from deepnode.triggers.runner import TriggerRunner
from deepnode.triggers.supervisor import Supervisor
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.old_copies import OldCopyExpiry


class Services:
    def __init__(self, storage: Storage, dispatcher: Dispatcher) -> None:
        self.storage = storage
        self.call = storage.call
        self.workflows = WorkflowLibrary(storage.database)
        self.drafts = Drafts(storage.database)
        self.uploads = Uploads(storage.database)
        self.allowances = Allowances(storage.database)
        self.keys = AccessKeys(storage.database)
        self.seats = Seats(raise_open_file_limit())
        self.runs = dispatcher.runs
        self.dispatcher = dispatcher
        self.timetable = Timetable(storage.database)
        self.triggers = Supervisor(self.runs, self._new_runner, self.timetable.match_nodes)
        self.conversations = Conversations(self.runs, self.triggers.reader_in)
        self.deleting = Deleting(self.conversations)
        self.suites = Suites(storage)

    async def count_files(self, size: int, allowance: Allowance | None) -> None:
        if size and allowance:
            await self.call(self.allowances.count, size, allowance)

    def _new_runner(self, binding: Binding) -> TriggerRunner:
        if isinstance(binding.trigger, Schedule):
            return ScheduleRunner(binding, self.conversations)
        return (ChannelRunner if isinstance(binding.trigger, Channel) else TriggerRunner)(binding, self.conversations)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.dispatcher.running(), self.triggers.running(), self.suites.running():
            duties = (
                Scheduler(self.conversations, self.triggers),
                Forwarding(self.storage, self.triggers),
                OldCopyExpiry(self.storage),
                Retention(self.storage),
                Upkeep(self.storage),
            )
            tasks = [asyncio.create_task(duty.run()) for duty in duties]
            try:
                yield
            finally:
                await cancel(*tasks)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
