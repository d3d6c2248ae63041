"""Books the model calls that were in flight when their process died. Blocking."""

from sqlalchemy import delete

from deepnode.runs.journals import journals_of
from deepnode.runs.records import SavedRun
from deepnode.runs.usage.spending import Bookings
from deepnode.storage.storage import Storage
from deepnode.storage.tables import reservations


def book_lost_calls(storage: Storage, saved: SavedRun) -> None:
    """The caller holds the run's lock. It needs no valid workflow, since the run may be unable to go on."""
    record, database = saved.record, storage.database
    usages = {node_id: journal.usage() for node_id, journal in journals_of(storage, record.id).items()}
    if not any(usage.interrupted_calls for usage in usages.values()):
        return
    timezone = saved.document.get("timezone", "UTC")
    bookings = Bookings(database, record.workflow_id, timezone, record.user_id, record.id, is_guest=record.is_guest)
    with database.transaction():
        bookings.take_turn()
        bookings.load()
        for node_id, usage in usages.items():
            bookings.book(node_id, usage)
        database.change(delete(reservations).where(reservations.c.run_id == record.id))
