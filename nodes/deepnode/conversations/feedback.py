"""Rating a run, on any way in."""

from deepnode.runs.service import Runs
from deepnode.spec.errors import ConflictError
from deepnode.spec.feedback import NewFeedback


async def give_feedback(runs: Runs, run_id: str, given: NewFeedback) -> None:
    """A run has one rating, which this replaces. The caller has made sure that it is theirs to rate."""

    def store() -> None:
        with runs.storage.database.transaction():
            record = runs.records.get(run_id, locked=True)
            if not record.has_ended:
                raise ConflictError("There is no answer to rate yet. Wait until there is one.")
            if (feedback := given.after(record.feedback)) != record.feedback:
                runs.lifecycle.rate(record, feedback)

    await runs.change(run_id, store)
