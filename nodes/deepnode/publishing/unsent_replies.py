"""What a conversation's runs have to say to a client, and what they have used, since its last reply. Blocking."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import select, update

from deepnode.runs.history.objects import UNFINISHED, Run
from deepnode.runs.service import Runs
from deepnode.runs.wording import cited_sources
from deepnode.spec.errors import NotFoundError
from deepnode.spec.pauses_in_words import ask_in_words
from deepnode.spec.usage import Tally
from deepnode.storage.database import Database
from deepnode.storage.tables import runs

REFERENCE = re.compile(r"([0-9a-f]{16})(?:-([0-9]{1,6}))?")
"""A run's id, and how many decisions it had. So a reply to one pause never settles the next."""

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "reasoning_tokens")
_RECENT = 30
_FOR_OWNER = "This needs an approval from the owner, who has been asked. Write again later to get the outcome."
_HELD = "I have your message, and will read it once that is settled."


def with_reference(words: str, run: Run) -> str:
    return f"{words}\n\nReference: {run.run_id}-{len(run.decisions)}"


class Collection:
    def __init__(self, service: Runs, database: Database, conversation_id: str, links: Callable[[Run], str]) -> None:
        self._runs, self._database, self._links = service, database, links
        self.conversation_id = conversation_id
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._notes: dict[str, dict[str, Any]] = {}

    @property
    def usage(self) -> Tally:
        total = self._counts["input_tokens"] + self._counts["output_tokens"]
        return Tally.model_validate({**self._counts, "total_tokens": total})

    def recent(self) -> Sequence[Any]:
        """The rows of its runs, the newest first."""
        own = select(runs).where(runs.c.conversation_id == self.conversation_id, ~runs.c.is_cleared | runs.c.is_passing)
        return self._database.rows(own.order_by(runs.c.position.desc()).limit(_RECENT))

    def waiting(self) -> list[Any]:
        """In the order in which they are asked about."""
        found = [*self._runs.tasks.under_way(self.conversation_id), *self.recent()]
        return [row for row in found if row.status == "waiting"]

    def take_ended(self, own_id: str) -> list[str]:
        """Also what went out with a reply that the client has since discarded."""
        rows, parts = self.recent(), []
        replaced = {row.replaces for row in rows if row.replaces}
        cancelled = [row for row in self._runs.tasks.latest(self.conversation_id) if row.stop_reason]
        for row in [*cancelled, *reversed(rows)]:
            noted = row.collected or {}
            is_owed = not noted.get("sent_with") or (noted["sent_with"] in replaced and row.id not in replaced)
            if row.id != own_id and row.status not in UNFINISHED and is_owed:
                words = self.take(run := self._runs.history.get(row.id))
                is_unwanted = row.joined_to or row.stop_reason or row.id in replaced or noted.get("was_error")
                parts += [] if is_unwanted or run.is_silent else [words]
        return parts

    def take_waiting(self, own_id: str) -> list[str]:
        return [self.take(self._runs.history.get(row.id)) for row in self.waiting() if row.id != own_id]

    def take(self, run: Run, last_event: int = 0) -> str:
        """Counts what is new of its usage, and returns what there is to say of it."""
        row = self._runs.records.row(run.run_id)
        before = row.collected or {}
        # A report brings its task's usage. A cancelled task has no report.
        used = [] if run.subagent and not row.stop_reason else [run.usage]
        if run.parent_id and not run.subagent:
            with suppress(NotFoundError):
                used.append(self._runs.history.get(run.parent_id).usage)
        counts = {name: sum(getattr(each, name) for each in used) for name in _COUNTS}
        for name, count in counts.items():
            self._counts[name] += count - before.get(name, 0)
        own = [each.model_dump() for each in run.approvals if each.approver == "user"]
        shown = {"asked": [each["id"] for each in own], "events": max(last_event, before.get("events", 0))}
        self._notes[run.run_id] = {**counts, **shown, "has_ended": run.status not in UNFINISHED}
        if run.status not in UNFINISHED:
            return run.output + cited_sources(run) + self._links(run)
        asks = ask_in_words(own, [each.model_dump() for each in run.questions]) if own or run.questions else _FOR_OWNER
        return with_reference(_HELD if run.status == "queued" else asks, run)

    def note_sent(self, own_id: str) -> None:
        """Only once the reply is complete, so that a client that hangs up loses nothing."""
        for run_id, noted in self._notes.items():
            self._note(run_id, {**noted, "sent_with": own_id if noted["has_ended"] else None})

    def note_error(self, own_id: str) -> None:
        """An error has no usage, so that comes with the next reply."""
        self._note(own_id, {**(self._runs.records.row(own_id).collected or {}), "was_error": True})

    def _note(self, run_id: str, noted: dict[str, Any]) -> None:
        self._database.change(update(runs).filter_by(id=run_id).values(collected=noted))
