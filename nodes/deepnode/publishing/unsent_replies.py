"""What a conversation's runs have to say to a client, and what they have used, since its last reply. Blocking."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from deepnode.conversations.pauses import ask_in_words
from deepnode.conversations.views import View, view_of
from deepnode.languages.catalogues import Language
from deepnode.languages.notices import Notice, joined
from deepnode.plumbing.text import well_formed
from deepnode.runs.history.objects import Run
from deepnode.runs.record import RunRecord
from deepnode.runs.service import Runs
from deepnode.spec.actions import any_effect
from deepnode.spec.audience import Audience
from deepnode.spec.errors import ConflictError, NotFoundError
from deepnode.spec.usage import Tally

REFERENCE = re.compile(r"([0-9a-f]{16})(?:-([0-9]{1,6}))?")
"""A run's id, and how many decisions it had. So a reply to one pause never settles the next."""
REFERENCE_LABEL = "Reference: "

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")
_RECENT = 30
_MARKS = 100
NO_RUN = "no-run"
"""In place of a run's id, for a reply that deepnode gives by itself."""


def with_reference(text: str, run: Run) -> str:
    return f"{text}\n\n{REFERENCE_LABEL}{run.run_id}-{len(run.decisions)}"


def ends_with_reference(text: str) -> bool:
    _, has_one, written = text.rpartition(REFERENCE_LABEL)
    return bool(has_one and REFERENCE.fullmatch(written.strip()))


class UnsentReplies:
    def __init__(
        self, runs: Runs, conversation_id: str, audience: Audience, language: Language, draw: Callable[[View], str]
    ) -> None:
        """`draw` turns the view of a run that has ended into text."""
        self._runs = runs
        self._audience = audience
        self._language = language
        self._draw = draw
        self.conversation_id = conversation_id
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._notes: dict[str, dict[str, Any]] = {}

    @property
    def usage(self) -> Tally:
        total = self._counts["input_tokens"] + self._counts["output_tokens"]
        return Tally.model_validate({**self._counts, "total_tokens": total})

    def recent(self) -> list[RunRecord]:
        """The newest first."""
        return self._runs.records.latest(self.conversation_id, _RECENT)

    def waiting(self) -> list[RunRecord]:
        """In the order in which they are asked about."""
        found = [*self._runs.tasks.under_way(self.conversation_id), *self.recent()]
        return [
            record for record in found if record.status == "waiting" and record.waits_for and record.kind != "handover"
        ]

    def take_ended(self, own_id: str) -> list[str]:
        """Also what went out with a reply that the client has since discarded."""
        records, texts = self.recent(), []
        replaced = {record.replaces for record in records if record.replaces}
        cancelled = [task for task in self._runs.tasks.latest(self.conversation_id) if task.stop_request]
        for record in [*cancelled, *reversed(records)]:
            sent_with = record.sent_to_client.get("sent_with")
            is_owed = not sent_with or (sent_with in replaced and sent_with != record.id)
            if record.id != own_id and record.has_ended and is_owed and record.id not in self._notes:
                texts += self._take_news(record, is_discarded=record.id in replaced)
        return texts

    def take_discarded(self, run_ids: Sequence[str]) -> list[str]:
        """Of runs that have just left the conversation, and that `take_ended` no longer finds."""
        records = map(self._runs.records.get, run_ids)
        owed = (each for each in records if each.is_cleared and not each.sent_to_client.get("sent_with"))
        return [text for record in owed for text in self._take_news(record, is_discarded=True)]

    def _take_news(self, record: RunRecord, *, is_discarded: bool) -> list[str]:
        text = self.take(self._runs.history.of(record))
        # The client knows what it has stopped or discarded. It does not know what had been done or decided by then.
        is_unwanted = is_discarded or record.stop_request
        is_known = record.sent_to_client.get("was_error") or (is_unwanted and not _has_outcome(record))
        return [text] if text and not is_known else []

    def take_waiting(self, own_id: str) -> list[str]:
        return [self.take(self._runs.history.of(record)) for record in self.waiting() if record.id != own_id]

    def take(self, run: Run, last_event: int = 0) -> str:
        """Counts what is new of its usage, and returns what there is to say of it."""
        record, view = self._runs.records.get(run.run_id), view_of(run, self._audience, self._language)
        before = record.sent_to_client
        # A report brings its task's usage. A cancelled task has no report.
        used = [] if run.kind == "task" and not record.stop_request else [run.usage]
        if run.kind == "report":
            with suppress(NotFoundError):
                used.append(self._runs.history.get(str(run.parent_id)).usage)
        counts = {name: sum(getattr(each, name) for each in used) for name in _COUNTS}
        for name, count in counts.items():
            self._counts[name] += count - before.get(name, 0)
        shown = {"asked": [call.id for call in view.approvals], "events": max(last_event, before.get("events", 0))}
        self._notes[run.run_id] = {**counts, **shown, "has_ended": bool(run.ending)}
        return self._draw(view) if run.ending else with_reference(_pause_in_words(view, self._language), run)

    def note_sent(self, own_id: str) -> None:
        """Only once the reply is complete, so that a client that hangs up loses nothing."""
        for run_id, noted in self._notes.items():
            self._note(run_id, {**noted, "sent_with": own_id if noted["has_ended"] else None})

    def mark(self, run_id: str, mark: str, follows: Sequence[str] = ()) -> None:
        """See `branches.py`."""

        def marked(sent: dict[str, Any]) -> dict[str, Any]:
            marks = [each for each in (*sent.get("marks", ()), mark) if each]
            return {"marks": marks[-_MARKS:], "follows": sent.get("follows") or list(follows)}

        self._runs.owed_replies.note_sent_to_client(run_id, marked)

    def note_decision(self, run_id: str, key: str, text: str) -> None:
        """Before it is made, so that a repeat of the request can never decide the next call."""
        new = {well_formed(key): well_formed(text)}
        self._runs.owed_replies.note_sent_to_client(run_id, lambda sent: {"decided": sent.get("decided", {}) | new})

    def decided_with(self, key: str, text: str) -> str | None:
        """The id of the run that a request with this idempotency key has decided."""
        for record in [*self._runs.tasks.latest(self.conversation_id), *self.recent()]:
            earlier_text = record.sent_to_client.get("decided", {}).get(well_formed(key))
            if earlier_text == well_formed(text):
                return record.id
            if earlier_text is not None:
                raise ConflictError(Notice("key_used"))
        return None

    def note_error(self, own_id: str) -> None:
        """An error has no usage, so that comes with the next reply."""
        self._note(own_id, {"was_error": True})

    def _note(self, run_id: str, entries: dict[str, Any]) -> None:
        self._runs.owed_replies.note_sent_to_client(run_id, lambda _sent: entries)


def _has_outcome(record: RunRecord) -> bool:
    if any_effect(record.actions) or record.cause in ("withdrawn", "by_owner"):
        return True
    return bool(record.decisions) and not record.stop_request


def _pause_in_words(view: View, language: Language) -> str:
    if view.is_held:
        return Notice("passed_to_person").say(language)
    if view.approvals or view.questions:
        return ask_in_words(
            [dict(call) for call in view.approvals], [dict(question) for question in view.questions], language
        )
    if view.waits_for_owner:
        return joined(Notice("owner_is_asked"), Notice("write_for_outcome"), Notice("write_stop")).say(language)
    return Notice("held").say(language)
