"""Checkpoint savers for executions in flight: Redis where it can serve, else the local database."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)

logger = logging.getLogger("deepnode")

REDIS_TTL_DAYS = 30


class ThreadedSaver(BaseCheckpointSaver[Any]):
    """Lets any event loop use a blocking saver. The async savers are tied to the loop that made them."""

    def __init__(self, saver: BaseCheckpointSaver[Any], call: Callable[..., Awaitable[Any]]) -> None:
        super().__init__(serde=saver.serde)
        self._saver = saver
        self._call: Callable[..., Any] = call

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._saver.get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        found: CheckpointTuple | None = await self._call(self._saver.get_tuple, config)
        return found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved: RunnableConfig = await self._call(self._saver.put, config, checkpoint, metadata, new_versions)
        return saved

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._call(self._saver.put_writes, config, writes, task_id, task_path)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        history: Mapping[str, DeltaChannelHistory] = await self._call(
            self._saver.get_delta_channel_history, config=config, channels=channels
        )
        return history

    async def adelete_thread(self, thread_id: str) -> None:
        await self._call(self._saver.delete_thread, thread_id)


def open_redis(url: str) -> BaseCheckpointSaver[Any] | None:
    """A RedisSaver, or None and one warning when this Redis cannot hold checkpoints."""
    from langgraph.checkpoint.redis import RedisSaver
    from redis import Redis, RedisError

    try:
        client = Redis.from_url(url, socket_connect_timeout=3, socket_timeout=30)
        if _knows(client, "FT._LIST") and _knows(client, "JSON.TYPE", "deepnode"):
            ttl = {"default_ttl": REDIS_TTL_DAYS * 24 * 60, "refresh_on_read": True}
            saver: BaseCheckpointSaver[Any] = RedisSaver(redis_client=client, ttl=ttl)
            saver.setup()  # type: ignore[attr-defined]
            return saver
        trouble = "needs the Search (RediSearch) and JSON (RedisJSON) modules to hold checkpoints"
    except ValueError:
        trouble = "has no valid address (it should look like redis://localhost:6379)"
    except RedisError as error:
        trouble = f"cannot be used ({str(error).rstrip('.')})"
    logger.warning("The Redis at DEEPNODE_REDIS_URL %s. The local database serves instead.", trouble)
    return None


def _knows(client: Any, *command: str) -> bool:
    from redis import ResponseError

    try:
        client.execute_command(*command)
    except ResponseError as error:
        return "unknown command" not in str(error).lower()
    return True
