"""Who is speaking, and which conversation that makes it."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from deepnode.plumbing.text import well_formed

DEFAULT_USER = "local"
CLIENT = "client/"
"""How the ids start of the users of a chat program that has the server's token."""
MADE_UP = "made-up/"
"""How the ids start of the customers whom the owner makes up, to try a workflow as them."""
_DELIVERY = "delivery-"


def encode_id(part: str) -> str:
    """Escapes the separators, so that different ids never make the same thread id, and NUL, for PostgreSQL."""
    return part.replace("%", "%25").replace(":", "%3A").replace("#", "%23").replace("\x00", "%00")


def _first_given(*values: object) -> str | None:
    return next((well_formed(str(value)) for value in values if value is not None and value != ""), None)


@dataclass(frozen=True)
class Speaker:
    user: str = DEFAULT_USER
    chat: str | None = None

    @classmethod
    def named(cls, user: object, *chats: object) -> "Speaker":
        return cls(_first_given(user) or DEFAULT_USER, _first_given(*chats))

    @classmethod
    def of(cls, state: Mapping[str, Any]) -> "Speaker":
        context = state.get("user_context") or {}
        return cls.named(context.get("user_profile_id"), context.get("telegram_chat_id"), context.get("chat_id"))

    @classmethod
    def in_conversation(cls, conversation_id: str) -> "Speaker":
        return cls(*map(unquote, conversation_id.split(":")[:-1]))

    def for_one_delivery(self) -> "Speaker":
        """The same user in a new conversation, for a webhook that names no chat."""
        return Speaker(self.user, f"{_DELIVERY}{secrets.token_hex(6)}")

    @property
    def is_owners_own(self) -> bool:
        """Whether the user is the owner, as themselves or as a customer whom they have made up."""
        return self.user == DEFAULT_USER or self.user.startswith(MADE_UP)

    @property
    def addressee(self) -> "Speaker":
        """Whose channel gets the replies. A delivery's conversation has none of its own."""
        return Speaker(self.user) if (self.chat or "").startswith(_DELIVERY) else self

    def conversation_id(self, workflow_id: str) -> str:
        parts = [self.user, workflow_id] if self.chat is None else [self.user, self.chat, workflow_id]
        return ":".join(map(encode_id, parts))


def workflow_of(conversation_id: str) -> str:
    return unquote(conversation_id.rpartition(":")[2])


def moved_to(conversation_id: str, workflow_id: str) -> str:
    """The id of the same conversation, or of the same task's queue in it, under another workflow's id."""
    conversation_id, mark, task_id = conversation_id.partition("#")
    return Speaker.in_conversation(conversation_id).conversation_id(workflow_id) + mark + task_id


def node_thread_id(conversation_id: str, node_id: str) -> str:
    return f"{conversation_id}#{encode_id(node_id)}"
