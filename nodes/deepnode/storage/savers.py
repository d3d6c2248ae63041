"""The checkpoint saver that an execution's graph runs on."""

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
