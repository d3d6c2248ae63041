"""What runs wait for, and the saving of people's decisions and answers. Blocking."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.agent.execution.journal import ASKED, CARRIED_OUT
from deepnode.runs.events.writer import append_events
from deepnode.runs.journals import journals_of
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.record import RunRecord
from deepnode.runs.records import RunRecords
from deepnode.spec.actions import Action
from deepnode.spec.endings import Stop
from deepnode.spec.errors import TooLateError
from deepnode.spec.events import Decided, Event, RunStatus
from deepnode.spec.pauses import Decision, Pause, already_decided, check_decisions, timed_out
from deepnode.storage.storage import Storage


class Decisions:
    def __init__(self, storage: Storage, records: RunRecords, lifecycle: Lifecycle) -> None:
        self._storage = storage
        self._database = storage.database
        self._records = records
        self._lifecycle = lifecycle

    def open_in(self, record: RunRecord) -> Pause:
        """A call can wait while its run's other work goes on."""
        if record.status == "waiting":
            return self._open_in_results(record)
        if record.status == "running" and not record.stop_request:
            asked = Pause.of(journal.pending() for journal in journals_of(self._storage, record.id).values())
            return asked.without(record.decided_ids)
        return Pause()

    def _open_in_results(self, record: RunRecord) -> Pause:
        asked = Pause.of(saved.result.pause for saved in self._records.results.of_run(record.id).values())
        return asked.without(record.decided_ids)

    def has_approved_call_ahead(self, record: RunRecord) -> bool:
        """Whether a call has been approved, and has not returned yet."""
        approved = {decision.approval_id for decision in record.decisions if decision.lets_it_run}
        journals = journals_of(self._storage, record.id).values() if approved else ()
        return any(approved & (journal[ASKED].keys() - journal[CARRIED_OUT].keys()) for journal in journals)

    def decide(self, run_id: str, decisions: Sequence[Decision]) -> None:
        now = time.time()
        decisions = [each.model_copy(update={"at": now}) for each in decisions]
        if any(each.decision == "edit" for each in decisions):
            self._check_edits(run_id, decisions)
        self._save(run_id, decisions)

    def _check_edits(self, run_id: str, decisions: Sequence[Decision]) -> None:
        """Outside any transaction, since a schema's pattern may have to wait for a reader."""

        def schema_of(approval_id: str) -> Mapping[str, Any]:
            entries = (journal.get(ASKED, approval_id) for journal in journals_of(self._storage, run_id).values())
            return next((entry["schema"] for entry in entries if entry), {})

        record = self._records.get(run_id)
        check_decisions(decisions, self._still_open(record, decisions), record.decisions, schema_of)

    def _still_open(self, record: RunRecord, decisions: Sequence[Decision]) -> Pause:
        if not (pause := self.open_in(record)):
            raise too_late(record, decisions[0].approval_id)
        return pause

    def _save(self, run_id: str, decisions: Sequence[Decision]) -> None:
        with self._database.transaction():
            record = self._records.get(run_id, locked=True)
            pause = self._still_open(record, decisions)
            check_decisions(decisions, pause, record.decisions, lambda _approval_id: {})
            still_open = pause.without({each.approval_id for each in decisions})
            waits = bool(still_open)
            if waits and not still_open.approvals:
                # While a person has the conversation, no message answers a question, so no call waits for that.
                waits = self._records.standing_handover(record.users_conversation_id) is None
            if record.status == "waiting":
                # Nobody else writes a waiting run's events. A running one's are written by whoever runs it.
                events: list[Event] = [Decided.of(each, pause) for each in decisions]
                append_events(self._database, run_id, [*events, RunStatus(status="waiting")] if waits else events)
            self._lifecycle.decide(record, decisions, still_open, waits=waits)

    def note_pause(self, run_id: str, actions: Sequence[Action]) -> None:
        """Inside a transaction."""
        record = self._records.get(run_id, locked=True)
        still_open = self._open_in_results(record)
        is_with_person = not still_open.approvals and self._records.standing_handover(record.users_conversation_id)
        self._lifecycle.pause(record, still_open, actions, is_held=bool(is_with_person and not still_open))
        if is_with_person:
            self.drop_question(self._records.get(run_id))

    def drop_question(self, record: RunRecord) -> None:
        """`record` is locked, and with a person. Its question would take the next message for its answer."""
        if record.status == "waiting" and not (record.outlasts_handover or self.open_in(record).approvals):
            self._lifecycle.request_stop(record.id, "handed_over")

    def note_asked(self, run_id: str) -> None:
        """Inside a transaction, for a run that goes on while a call waits."""
        self._lifecycle.ask(run_id, self.open_in(self._records.get(run_id, locked=True)))

    def reject_expired(self, run_id: str, now: float) -> bool:
        """Whether there was a call to reject."""
        with self._database.transaction():
            calls = self.open_in(self._records.get(run_id, locked=True)).approvals
            if due := [timed_out(call) for call in calls if (call.expires_at or now) < now]:
                self._save(run_id, due)
            return bool(due)


def too_late(record: RunRecord, request_id: str) -> TooLateError:
    """For a decision or an answer that comes when its call or question is no longer open."""
    if earlier := next((each for each in record.decisions if each.approval_id == request_id), None):
        return TooLateError(already_decided(earlier))
    if record.stop_request:
        return TooLateError(f"Too late: the run was stopped because {Stop.because(record.stop_request).reason}.")
    return TooLateError(f"The run is {record.status}, so no call waits for a decision.")
