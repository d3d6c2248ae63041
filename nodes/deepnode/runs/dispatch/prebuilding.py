"""Builds the stored workflows ahead of their first message, which would otherwise wait seconds for imports."""

import asyncio
import gc
from contextlib import suppress
from itertools import islice

from deepnode.runs.dispatch.rehearsal import rehearse
from deepnode.runs.service import Runs
from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.workflow.library import WorkflowLibrary

_SECONDS = 2
_NEWEST = 8


async def keep_prebuilding(storage: Storage, runs: Runs) -> None:
    """Until it is cancelled."""
    library, built = WorkflowLibrary(storage.database), dict[str, str]()
    has_rehearsed = False
    while True:
        await asyncio.sleep(_SECONDS)
        with suppress(StorageError):
            newest = dict(islice((await storage.call(library.revisions)).items(), _NEWEST))
            for workflow_id, _ in newest.items() - built.items():
                with suppress(Exception):  # Its check or its first message tells of that.
                    stored = await storage.call(library.get, workflow_id)
                    workflow = await runs.builds.validate(stored.document)
                    await runs.build(workflow, storage.home)
                    if not has_rehearsed:
                        await storage.call(rehearse, runs, workflow)
                        has_rehearsed = True
                # Otherwise the first message waits while the collector looks through what was just imported.
                gc.collect(0)
            built = newest
