"""Works out where a message belongs in a remembered conversation, when its client can edit and branch.

Each reply leaves marks on the conversation: the client's id for it, and a digest of the turn. A message has the marks
of the reply that it follows. Nothing is taken back unless marks show that the client has left it behind.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from deepnode.conversations.commands import STARTING_AGAIN, command_in
from deepnode.runs.record import RunRecord
from deepnode.spec.triggers import Message

History = Sequence[tuple[str, str]]

START = "(start)"
"""In place of a reply's id or digest, for a chat's first message."""
NO_WORDS = "(an attachment)"
"""In a history, in place of a message without text."""


@dataclass(frozen=True)
class Parent:
    """The reply that a message follows."""

    id: str
    digest: str

    @property
    def marks(self) -> list[str]:
        return [mark for mark in (self.id, self.digest) if mark]


def last_of(role: str, history: History) -> str:
    return next((text for said_by, text in reversed(history) if said_by == role), "")


def since_new_start(history: History) -> History:
    """A client goes on sending what came before `/new` or `/forget`. One that got no reply was refused."""
    for place in reversed(range(len(history) - 1)):
        (role, text), (next_role, reply) = history[place : place + 2]
        is_answered = role == "user" and next_role == "assistant" and reply.strip()
        if is_answered and command_in(Message(text)) in STARTING_AGAIN:
            return [*(each for each in history[:place] if each[0] == "system"), *history[place + 2 :]]
    return history


def digest_of_turn(asked: str, reply: str) -> str:
    """Clients trim and wrap text as they please."""
    return hashlib.sha256(ascii(["".join(text.split()) for text in (asked or NO_WORDS, reply)]).encode()).hexdigest()[
        :24
    ]


def digest_of_last_turn(history: History) -> str:
    """Empty if no reply is in it."""
    for place in reversed(range(len(history))):
        role, text = history[place]
        if role == "assistant":
            return digest_of_turn(last_of("user", history[:place]), text)
    return ""


def change_before(parent: Parent, records: Sequence[RunRecord]) -> Literal["none", "last_message", "branch"]:
    """`records` are the conversation's runs, the newest first.

    `last_message` is an edit or a regeneration of that. On a `branch`, the client's history replaces the memory.
    """
    if not records:
        # If the chat began elsewhere, there is nothing to lose.
        return "none" if parent.digest in ("", START) else "branch"
    replaced = {record.replaces for record in records}
    own = (record for record in records if not (record.joined_to or record.id in replaced))
    turn = next((record for record in own if record.kind == "message"), None)
    if turn is None:
        return "none"
    since = [record for record in records if record.position > turn.position]
    latest = _marks_of([turn, *since])
    followed = turn.sent_to_client.get("follows", ())
    # A request for a better answer has the ids of a regeneration, but brings the last turn along.
    brings_last_turn = parent.digest in latest and not (parent.id and parent.digest in followed)
    if parent.id in latest or brings_last_turn or not latest:
        return "none"
    if (parent.id or parent.digest) in followed:
        # What has come by itself since cannot be taken back.
        return "last_message" if all(record.joined_to == turn.id for record in since) else "none"
    return "branch" if parent.id or parent.digest in _marks_of(records) else "none"


def _marks_of(records: Sequence[RunRecord]) -> set[str]:
    return {mark for record in records for mark in record.sent_to_client.get("marks", ())}
