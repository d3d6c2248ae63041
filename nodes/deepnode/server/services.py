"""What the routes work with."""

from typing import Annotated

from fastapi import Depends, Request

from deepnode.channels.runner import new_runner
from deepnode.runs.dispatch.base import Dispatcher
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.triggers.supervisor import Supervisor
from deepnode.workflow.library import WorkflowLibrary


class Services:
    def __init__(self, storage: Storage, dispatcher: Dispatcher) -> None:
        self.storage = storage
        self.call = storage.call
        self.workflows = WorkflowLibrary(storage.database)
        self.uploads = Uploads(storage.database)
        self.runs = dispatcher.runs
        self.dispatcher = dispatcher
        self.triggers = Supervisor(storage, dispatcher, new_runner)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
