"""What the routes work with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Request

from deepnode.channels.forwarding import Forwarding
from deepnode.channels.runner import new_runner
from deepnode.runs.dispatch.base import Dispatcher
from deepnode.spec.tasks import cancel
from deepnode.storage.access_keys import AccessKeys
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.triggers.scheduler import Scheduler
from deepnode.triggers.supervisor import Supervisor
from deepnode.triggers.timetable import Timetable
from deepnode.workflow.library import WorkflowLibrary


class Services:
    def __init__(self, storage: Storage, dispatcher: Dispatcher) -> None:
        self.storage = storage
        self.call = storage.call
        self.workflows = WorkflowLibrary(storage.database)
        self.uploads = Uploads(storage.database)
        self.keys = AccessKeys(storage.database)
        self.runs = dispatcher.runs
        self.dispatcher = dispatcher
        self.triggers = Supervisor(storage, dispatcher, new_runner)
        self.timetable = Timetable(storage.database)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self.dispatcher.running(), self.triggers.running():
            duties = (Scheduler(self.storage, self.dispatcher, self.triggers), Forwarding(self.storage, self.triggers))
            tasks = [asyncio.create_task(duty.run()) for duty in duties]
            try:
                yield
            finally:
                await cancel(*tasks)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
