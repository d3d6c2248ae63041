"""What each model call was sent. Blocking.

A request repeats the one before, so it is stored as what it adds to that one, and a conversation stores each part once.
"""

import base64
import hashlib
import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json
from sqlalchemy import select

from deepnode.documents.images import image_type
from deepnode.plumbing.content import Content
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import well_formed
from deepnode.runs.history.objects import ModelRequest, RunMessage
from deepnode.spec.errors import NotFoundError
from deepnode.storage.contents import StoredContent
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.tables import files, request_parts, run_requests

# Subagents that work side by side each go on from a request of their own.
_REMEMBERED = 16


@dataclass(frozen=True)
class SentRequest:
    call_id: str
    parts: Sequence[Any]
    """The tools, and then each message."""

    def shared_with(self, other: "SentRequest") -> int:
        pairs = zip(self.parts, other.parts, strict=False)
        return len(list(takewhile(lambda pair: pair[0] is pair[1] or pair[0] == pair[1], pairs)))


class RequestWriter:
    def __init__(self, database: Database, run_id: str, conversation_id: str) -> None:
        self._database = database
        self._run_id = run_id
        self._conversation_id = conversation_id
        self._stored: deque[SentRequest] = deque(maxlen=_REMEMBERED)

    def store(self, request: SentRequest) -> None:
        """Inside a transaction."""
        overlaps = [(request.shared_with(earlier), earlier) for earlier in self._stored]
        shared, base = max(overlaps, key=lambda overlap: overlap[0], default=(0, None))
        added = enumerate(request.parts[shared:], shared)
        texts = [as_json(_message(part) if place else part) for place, part in added]
        digests = [hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts]
        parts = [
            {"conversation_id": self._conversation_id, "digest": digest, "part": text}
            for digest, text in zip(digests, texts, strict=True)
        ]
        extends = {"call_id": base.call_id, "parts": shared} if base and shared else None
        row = {"run_id": self._run_id, "call_id": request.call_id, "parts": digests, "extends": extends}
        with self._database.transaction():
            self._database.change_each(self._database.insert_if_absent(request_parts), parts)
            self._database.put(run_requests, row, replace=False)
        self._database.after_commit(
            lambda: self._remember(request, base if base and shared == len(base.parts) else None)
        )

    def _remember(self, request: SentRequest, outdated: SentRequest | None) -> None:
        self._stored = deque((each for each in self._stored if each is not outdated), _REMEMBERED)
        self._stored.append(request)


def stored_request(database: Database, run_id: str, call_id: str) -> ModelRequest:
    rows = {row.call_id: row for row in database.rows(select(run_requests).filter_by(run_id=run_id))}
    if call_id not in rows:
        raise NotFoundError("This run has no such model call.")
    chain = [rows[call_id]]
    while chain[-1].extends:
        chain.append(rows[chain[-1].extends["call_id"]])
    digests: list[str] = []
    for row in reversed(chain):
        digests[row.extends["parts"] if row.extends else 0 :] = row.parts
    conversation = select(runs.c.conversation_id).filter_by(id=run_id).scalar_subquery()
    query = select(request_parts.c.digest, request_parts.c.part).where(
        request_parts.c.conversation_id == conversation, request_parts.c.digest.in_(digests)
    )
    stored = dict(tuple(part) for part in database.rows(query))
    tools, *messages = (json.loads(stored[digest]) for digest in digests)
    for message in messages:
        message["images"] = [_data_url(database, digest) for digest in message.get("images", ())]
    return ModelRequest(messages=messages, tools=tools)


def _message(message: BaseMessage) -> dict[str, Any]:
    """An image is in the conversation's files already, so only its hash is stored."""
    blocks = [] if isinstance(message.content, str) else message.content_blocks
    images = [base64.b64decode(str(block.get("base64", ""))) for block in blocks if block["type"] == "image"]
    return RunMessage.of(message).model_dump() | (
        {"images": [Content.of(each).digest for each in images]} if images else {}
    )


def _data_url(database: Database, digest: str) -> str:
    row = database.first(select(files.c.size).filter_by(digest=digest).limit(1))
    image = StoredContent(database, digest, row.size).read() if row else b""
    return f"data:{kind};base64,{base64.b64encode(image).decode()}" if (kind := image_type(image)) else ""


def as_json(value: Any) -> str:
    try:
        return redact(to_json(value, fallback=str, inf_nan_mode="strings").decode())
    except PydanticSerializationError:  # Half of a surrogate pair, as a plugin may emit.
        plain = well_formed(value.model_dump() if isinstance(value, BaseModel) else value)
        return redact(to_json(plain, fallback=str, inf_nan_mode="strings").decode())
