"""What the parts of one running bot share."""

from dataclasses import dataclass

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.storage.storage import Storage
from deepnode.telegram.bots import Post
from deepnode.telegram.client import Client
from deepnode.telegram.outbox import Outbox
from deepnode.telegram.records import Records
from deepnode.telegram.updates import User


@dataclass(frozen=True)
class Context:
    post: Post
    me: User
    client: Client
    storage: Storage
    records: Records
    dispatcher: Dispatcher
    outbox: Outbox
