"""What the routes work with."""

from typing import Annotated

from fastapi import Depends, Request

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.storage.storage import Storage
from deepnode.storage.uploads import Uploads
from deepnode.telegram.bots import Bots
from deepnode.workflow.library import WorkflowLibrary


class Services:
    def __init__(self, storage: Storage, dispatcher: Dispatcher) -> None:
        self.storage = storage
        self.call = storage.call
        self.workflows = WorkflowLibrary(storage.database)
        self.uploads = Uploads(storage.database)
        self.runs = dispatcher.runs
        self.dispatcher = dispatcher
        self.bots = Bots(storage, dispatcher)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
