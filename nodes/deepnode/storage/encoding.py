"""Stored values that hold messages and bytes, in LangGraph's own encoding."""

from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

_serializer = JsonPlusSerializer()


def pack(value: Any) -> bytes:
    kind, body = _serializer.dumps_typed(value)
    return kind.encode() + b":" + body


def unpack(stored: bytes) -> Any:
    kind, _, body = stored.partition(b":")
    return _serializer.loads_typed((kind.decode(), body))
