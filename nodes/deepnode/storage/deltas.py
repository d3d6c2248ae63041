"""Reads the messages of a thread that another LangGraph agent wrote."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


def replayed_messages(saver: BaseCheckpointSaver[Any], saved: CheckpointTuple) -> list[AnyMessage]:
    """A deep agent's checkpoint seldom holds its messages: they are the sum of the writes that led to it."""
    from langgraph.channels.delta import DeltaChannel
    from langgraph.graph.message import add_messages

    def merge(messages: Any, writes: Sequence[Any]) -> Any:
        return reduce(add_messages, writes, messages or [])

    empty: DeltaChannel[list[AnyMessage]] = DeltaChannel(merge)
    if "messages" in (values := saved.checkpoint["channel_values"]):
        return list(empty.from_checkpoint(values["messages"]).get())
    history = saver.get_delta_channel_history(config=saved.config, channels=["messages"])["messages"]
    channel = empty.from_checkpoint(history.get("seed", []))
    channel.replay_writes(history["writes"])
    return list(channel.get())
