"""All parts that read and change stored runs, put together. They are blocking; async code uses `Storage.call`."""

import time

from deepnode.runs.decisions import Decisions
from deepnode.runs.handovers import Handovers
from deepnode.runs.history.reading import RunHistory
from deepnode.runs.history.waiting import WaitingRuns
from deepnode.runs.intake import Intake
from deepnode.runs.late_messages import LateMessages
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.owed_replies import OwedReplies
from deepnode.runs.records import RunRecords
from deepnode.runs.tasks import Tasks
from deepnode.storage.storage import Storage


class RunStore:
    def __init__(self, storage: Storage) -> None:
        database = storage.database
        self.storage = storage
        self.records = RunRecords(database, storage.home)
        self.lifecycle = Lifecycle(database)
        self.decisions = Decisions(storage, self.records, self.lifecycle)
        self.late_messages = LateMessages(database, self.records, self.lifecycle, self.decisions)
        self.tasks = Tasks(database, self.records, self.lifecycle)
        self.handovers = Handovers(database, self.records, self.lifecycle, self.decisions)
        self.intake = Intake(storage, self.records, self.lifecycle, self.late_messages, self.tasks, self.handovers)
        self.history = RunHistory(storage, self.records, self.decisions)
        self.waiting = WaitingRuns(database, self.records, self.decisions, self.history)
        self.owed_replies = OwedReplies(database)

    def enforce_time_limits(self) -> bool:
        """Rejects the calls, and ends the hand-overs, that have waited too long. Returns whether there was a call."""
        now, has_rejected = time.time(), False
        for record in self.records.expired(now):
            if record.kind == "handover":
                self.handovers.end_if_expired(record.conversation_id)
            else:
                has_rejected |= self.decisions.reject_expired(record.id, now)
        return has_rejected
