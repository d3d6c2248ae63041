"""The checkpoint savers that an execution's graph runs on.

They let any event loop use a blocking saver: the libraries' async ones are tied to the loop that made them.
"""

from collections.abc import Mapping, Sequence
from functools import partial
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

from deepnode.storage.batch import Batch, Write
from deepnode.storage.redis import explaining_redis_failures


class ExecutionSaver(BaseCheckpointSaver[Any]):
    """Its writes join the journal's batch, so all of them are stored before the next model or tool call starts."""

    def __init__(self, saver: BaseCheckpointSaver[Any], batch: Batch, *, is_new: bool) -> None:
        super().__init__(serde=saver.serde)
        self._saver = saver
        self._batch = batch
        self._is_new = is_new
        self._written: set[str] = set()

    async def _do(self, work: Write) -> Any:
        return await self._batch.then(work)

    async def _write(self, write: Write) -> None:
        self._batch.add(write)

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._saver.get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if self._is_new and config["configurable"].get("checkpoint_ns", "") not in self._written:
            return None
        found: CheckpointTuple | None = await self._do(partial(self._saver.get_tuple, config))
        return found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        place = {key: config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
        self._written.add(place["checkpoint_ns"])
        await self._write(partial(self._saver.put, config, checkpoint, metadata, new_versions))
        return {"configurable": {**place, "checkpoint_id": checkpoint["id"]}}

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._write(partial(self._saver.put_writes, config, list(writes), task_id, task_path))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        history: Mapping[str, DeltaChannelHistory] = await self._do(
            partial(self._saver.get_delta_channel_history, config=config, channels=channels)
        )
        return history

    async def adelete_thread(self, thread_id: str) -> None:
        await self._write(partial(self._saver.delete_thread, thread_id))


class RedisExecutionSaver(ExecutionSaver):
    """Redis cannot join a transaction, so each write follows the journal's entries at once."""

    async def _do(self, work: Write) -> Any:
        with explaining_redis_failures():
            return await super()._do(work)

    async def _write(self, write: Write) -> None:
        await self._do(write)
