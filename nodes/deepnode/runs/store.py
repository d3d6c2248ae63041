"""All parts that read and change stored runs, put together. They are blocking; async code uses `Storage.call`."""

from deepnode.runs.decisions import Decisions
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
        self.intake = Intake(storage, self.records, self.lifecycle, self.late_messages, self.tasks)
        self.history = RunHistory(storage, self.records, self.decisions)
        self.waiting = WaitingRuns(database, self.records, self.decisions, self.history)
        self.owed_replies = OwedReplies(database)
