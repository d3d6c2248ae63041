"""Redis as a home for the checkpoints of executions, while it can be one."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from deepnode.spec.errors import StorageError

logger = logging.getLogger("deepnode")

REDIS_TTL_DAYS = 30
_RETRY_SECONDS = 30


class RedisCheckpoints:
    def __init__(self, url: str) -> None:
        self._url = url
        self._client: Any = None
        self._saver: BaseCheckpointSaver[Any] | None = None
        self._retry_at = 0.0

    def saver(self) -> BaseCheckpointSaver[Any] | None:
        """Blocking. None, with one warning, for as long as this Redis cannot hold checkpoints."""
        from redis import RedisError
        from redisvl.exceptions import RedisVLError

        if time.monotonic() < self._retry_at:
            return None
        try:
            trouble = None if self._saver and self._client.ping() else self._connect()
            if trouble is None:
                self._retry_at = 0.0
                return self._saver
        except ValueError:
            trouble = "has no valid URL (it should look like redis://localhost:6379)"
        except (RedisError, RedisVLError) as error:
            trouble = f"cannot be used ({str(error).rstrip('.')})"
        if not self._retry_at:
            logger.warning("The Redis at DEEPNODE_REDIS_URL %s. The local database serves instead.", trouble)
        self._saver, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
        return None

    def _connect(self) -> str | None:
        """Returns why it cannot hold checkpoints."""
        from langgraph.checkpoint.redis import RedisSaver
        from redis import Redis

        self._client = Redis.from_url(self._url, socket_connect_timeout=3, socket_timeout=30)
        if self._client.get_connection_kwargs().get("db"):
            return "has to use database 0, the only one that Redis can search (end the URL with /0)"
        if not (self._knows("FT._LIST") and self._knows("JSON.TYPE", "deepnode")):
            return "needs the Search (RediSearch) and JSON (RedisJSON) modules to hold checkpoints"
        ttl = {"default_ttl": REDIS_TTL_DAYS * 24 * 60, "refresh_on_read": True}
        saver = RedisSaver(redis_client=self._client, ttl=ttl)
        saver.setup()
        self._saver = saver
        return None

    def _knows(self, *command: str) -> bool:
        from redis import ResponseError

        try:
            self._client.execute_command(*command)
        except ResponseError as error:
            return "unknown command" not in str(error).lower()
        return True


@contextmanager
def explaining_redis_failures() -> Iterator[None]:
    from redis import RedisError
    from redisvl.exceptions import RedisVLError

    try:
        yield
    except (RedisError, RedisVLError) as error:
        raise StorageError(
            f"The Redis at DEEPNODE_REDIS_URL failed: {error} Resume the run once it is back."
        ) from error
