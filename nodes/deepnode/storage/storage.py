"""One data directory, and the door to all that is kept in it."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore

from deepnode.spec.secrets import remember_secret
from deepnode.storage.conversations import Conversations
from deepnode.storage.credentials import Credentials
from deepnode.storage.database import Database, connect, explaining_failures
from deepnode.storage.environment import Environment
from deepnode.storage.executions import Executions
from deepnode.storage.locks import Locks
from deepnode.storage.redis import RedisCheckpoints, explaining_redis_failures
from deepnode.storage.savers import ThreadedSaver

P = ParamSpec("P")
T = TypeVar("T")


class Storage:
    """Where conversations, files and credentials are kept. Safe to share between threads and event loops.

    An argument that is left out comes from its DEEPNODE_* environment variable. Only the
    constructor, `home` and `close` are public. `checkpoints` is a host's own LangGraph SQLite file:
    conversations are then kept there, whatever the environment says, and those already in it carry on.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        redis_url: str | None = None,
        secret_key: str | None = None,
        checkpoints: str | Path | None = None,
    ) -> None:
        environment = Environment()
        if redis_url is None and environment.redis_url:
            redis_url = environment.redis_url.get_secret_value()
        if secret_key is None and environment.secret_key:
            secret_key = environment.secret_key.get_secret_value()
        remember_secret(secret_key or "")
        self.home = Path(home or environment.home).expanduser().resolve()
        self._redis = RedisCheckpoints(redis_url) if redis_url else None
        # SQLite has one writer anyway, and one thread keeps a cancelled run's last writes in order.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="deepnode-storage")

        with explaining_failures(self.home):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.locks = Locks(self.home / "locks")
            with self.locks.take("setup"):
                self.database = Database(self.home / "deepnode.db")
                self.database.migrate()
                self.conversations = Conversations(Path(checkpoints or self.home / "checkpoints.db"), self.database)
                self._sqlite_saver = SqliteSaver(connect(self.database.path))
                self._sqlite_saver.setup()
                self.store = SqliteStore(connect(self.database.path, autocommit=True))
                self.store.setup()
        self.executions = Executions(self.database)
        self.credentials = Credentials(self.database, self.locks, self.home / "secret.key", secret_key)
        self.local_saver = ThreadedSaver(self._sqlite_saver, self.call)

    async def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs blocking storage work off the event loop."""
        with explaining_failures(self.home):
            return await asyncio.wrap_future(self._thread.submit(partial(function, *args, **kwargs)))

    async def redis_saver(self) -> ThreadedSaver | None:
        saver = await self.call(self._redis.saver) if self._redis else None
        return ThreadedSaver(saver, self._call_redis) if saver else None

    async def _call_redis(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with explaining_redis_failures():
            return await self.call(function, *args, **kwargs)

    async def clear_thread(self, thread_id: str) -> None:
        """Forgets a conversation, and any turn of it that waits. A turn that is running goes first."""
        with await asyncio.to_thread(self.locks.take, f"turn:{thread_id}"):
            for execution_id in await self.call(self.executions.ids_in, thread_id):
                await self.local_saver.adelete_thread(execution_id)
                await self.call(self.executions.delete, execution_id)
            await self.call(self.conversations.clear, thread_id)

    def close(self) -> None:
        self._thread.shutdown()
        self.conversations.close()
        self._sqlite_saver.conn.close()
        self.store.conn.close()
        self.database.close()


_shared: dict[tuple[object, ...], Storage] = {}
_opening = threading.Lock()


def shared_storage() -> Storage:
    """This process's storage for the current environment. A forked child opens its own."""
    environment = Environment()
    key = (os.getpid(), environment.home.absolute(), environment.redis_url, environment.secret_key)
    with _opening:
        if key not in _shared:
            _shared[key] = Storage()
        return _shared[key]
