"""Works out what a client that sends its own history has done to a remembered conversation."""

from collections.abc import Sequence
from typing import Any, Literal

from deepnode.plumbing.redaction import redact

History = Sequence[tuple[str, str]]


def last_of(role: str, history: History) -> str:
    return next((text for said_by, text in reversed(history) if said_by == role), "")


def _has(text: str, part: str) -> bool:
    return "".join(part.split()) in "".join(text.split())


def _ends_with(history: History, row: Any) -> bool:
    reply = last_of("assistant", history)
    if row.id in reply:  # A reply that waits names its run.
        return True
    # Clients wrap the latest message in their own prompt, and send it plain from then on.
    is_asked = row.all_decisions or not row.text.strip() or _has(row.text, last_of("user", history))
    return bool(is_asked and (row.status != "completed" or _has(reply, redact(row.output))))


def continuity(history: History, rows: Sequence[Any]) -> Literal["goes on", "again", "rewritten"]:
    """`rows` are the conversation's runs, the newest first.

    `again` is an edit or a regeneration of the last message. `rewritten` is any other history than the remembered one.
    """
    replaced = {row.replaces for row in rows}
    turns = [row for row in rows if not (row.origin or row.joined_to or row.id in replaced)]
    is_first = not last_of("user", history)
    if not turns:
        return "goes on" if is_first else "rewritten"
    if not is_first and _ends_with(history, turns[0]):
        return "goes on"
    is_one_behind = not turns[1:] if is_first else bool(turns[1:]) and _ends_with(history, turns[1])
    if not is_one_behind:
        return "rewritten"
    return "again" if turns[0] is rows[0] else "goes on"  # What has come by itself since cannot be taken back.
