"""What runs wait for, and the saving of people's decisions and answers. Blocking."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update

from deepnode.runs.events.writer import append_events
from deepnode.runs.journals import journals_of
from deepnode.runs.records import RunRecords
from deepnode.spec.errors import ConflictError
from deepnode.spec.events import Decided, Event, RunStatus
from deepnode.spec.pauses import Decision, Pause, already_decided, check_decisions, timed_out
from deepnode.storage.storage import Storage
from deepnode.storage.tables import runs


def decisions_in(row: Any) -> list[dict[str, Any]]:
    """All that were made in a run. An older run has only those of its latest pause."""
    return list(row.all_decisions or row.decisions)


class Decisions:
    def __init__(self, storage: Storage, records: RunRecords) -> None:
        self._storage = storage
        self._database = storage.database
        self._records = records

    def open_in(self, row: Any) -> Pause:
        """A call can wait while its run's other work goes on."""
        if row.status == "waiting":
            asked = Pause.of(saved.result.pause for saved in self._records.results.of_run(row.id).values())
        elif row.status == "running" and not row.stop_reason:
            asked = Pause.of(journal.pending() for journal in journals_of(self._storage, row.id).values())
        else:
            return Pause()
        return asked.without(decisions_in(row))

    def _update(self, run_id: str, still_open: Pause, **columns: Any) -> None:
        expiry = min((each.expires_at for each in still_open.approvals if each.expires_at), default=None)
        waits = {"awaits_owner": still_open.awaits_owner, "expires_at": expiry}
        self._database.change(update(runs).where(runs.c.id == run_id).values(**waits, **columns))

    def decide(self, run_id: str, decisions: Sequence[Decision]) -> None:
        """With the last one, a waiting run is ready to go on."""
        now = time.time()
        self._save(run_id, [each.model_copy(update={"at": now}) for each in decisions])

    def _save(self, run_id: str, decisions: Sequence[Decision]) -> None:
        with self._database.transaction():
            row = self._records.row(run_id, locked=True)
            pause, new = self.open_in(row), [each.as_stored() for each in decisions]
            if not pause:
                raise ConflictError(_too_late(row, decisions))
            check_decisions(decisions, pause, decisions_in(row))
            left, columns = pause.without(new), dict[str, Any]()
            if row.status == "waiting":
                # Nobody else writes a waiting run's events. A running one's are written by whoever runs it.
                events: list[Event] = [Decided.of(each, pause) for each in decisions]
                append_events(self._database, run_id, [*events, RunStatus(status="waiting")] if left else events)
                columns = {"output": left.describe()} if left else _resumed()
            # `decisions` holds those that the nodes have yet to be given.
            self._update(
                run_id, left, decisions=[*row.decisions, *new], all_decisions=[*decisions_in(row), *new], **columns
            )

    def note_pause(self, run_id: str) -> None:
        """In the transaction that pauses it. All may have been decided while its last work was ending."""
        row = self._records.row(run_id, locked=True)
        asked = Pause.of(saved.result.pause for saved in self._records.results.of_run(run_id).values())
        left = asked.without(decisions_in(row))
        early = [each for each in decisions_in(row) if each["approval_id"] in asked.ids]
        self._update(run_id, left, decisions=early, **({} if left else _resumed()))

    def note_asked(self, run_id: str) -> None:
        """For a run that goes on while a call waits."""
        self._update(run_id, self.open_in(self._records.row(run_id, locked=True)))

    def reject_expired(self) -> list[str]:
        """Returns the conversations that this has changed."""
        now, changed = time.time(), []
        for (run_id,) in self._database.rows(
            select(runs.c.id).where(runs.c.status == "waiting", runs.c.expires_at < now)
        ):
            with self._database.transaction():
                row = self._records.row(run_id, locked=True)
                if due := [timed_out(each) for each in self.open_in(row).approvals if (each.expires_at or now) < now]:
                    self._save(run_id, due)
                    changed.append(row.conversation_id)
        return changed


def _resumed() -> dict[str, Any]:
    return {"status": "running", "output": "", "updated_at": time.time()}


def _too_late(row: Any, decisions: Sequence[Decision]) -> str:
    ids = {each.approval_id for each in decisions}
    if stored := next((each for each in decisions_in(row) if each["approval_id"] in ids), None):
        return already_decided(stored)
    if row.stop_reason:
        return f"Too late: the run was stopped because {row.stop_reason}."
    return f"The run is {row.status}, so no call waits for a decision."
