"""Works out what a client that sends its own history has done to a remembered conversation."""

from collections.abc import Sequence
from typing import Literal

from deepnode.conversations.commands import command_in
from deepnode.documents.links import with_links_replaced
from deepnode.plumbing.redaction import redact
from deepnode.runs.record import RunRecord
from deepnode.spec.endings import has_answer
from deepnode.spec.triggers import Message

History = Sequence[tuple[str, str]]


def last_of(role: str, history: History) -> str:
    return next((text for said_by, text in reversed(history) if said_by == role), "")


def is_stop(text: str) -> bool:
    return command_in(Message(text)) == "stop"


def _without_stops(history: History) -> History:
    """The command and its reply are no turn of the conversation."""
    kept, follows_stop = [], False
    for role, text in history:
        follows_stop = is_stop(text) if role == "user" else follows_stop
        if not follows_stop:
            kept.append((role, text))
    return kept


def _has(text: str, part: str) -> bool:
    return "".join(part.split()) in "".join(text.split())


def _ends_with(history: History, record: RunRecord) -> bool:
    reply = last_of("assistant", history)
    if record.id in reply:  # A reply that waits names its run.
        return True
    # Clients wrap the latest message in their own prompt, and send it plain from then on.
    is_asked = record.decisions or not record.text.strip() or _has(record.text, last_of("user", history))
    answer = redact(record.output) if has_answer(record.status, record.ending) else ""
    between_links = with_links_replaced(answer, lambda _link: "\0").split("\0")  # The reply has other targets.
    return bool(is_asked) and all(_has(reply, text) for text in between_links)


def history_change(history: History, records: Sequence[RunRecord]) -> Literal["none", "last_message", "rewritten"]:
    """`records` are the conversation's runs, the newest first.

    `last_message` is an edit or a regeneration of that. `rewritten` is any other history than the remembered one.
    """
    history = _without_stops(history)
    replaced = {record.replaces for record in records}
    turns = [each for each in records if each.kind == "message" and not (each.joined_to or each.id in replaced)]
    is_first = not last_of("user", history)
    if not turns:
        return "none" if is_first else "rewritten"
    if not is_first and _ends_with(history, turns[0]):
        return "none"
    is_one_behind = not turns[1:] if is_first else bool(turns[1:]) and _ends_with(history, turns[1])
    if not is_one_behind:
        return "rewritten"
    return "last_message" if turns[0] is records[0] else "none"  # What has come by itself since cannot be taken back.
