"""Deletes the expired copies in the root folders that stored workflows name, also where no agent works any more."""

import asyncio
import logging
from contextlib import suppress

from deepnode.spec.errors import StorageError
from deepnode.storage.storage import Storage
from deepnode.storage.trash import Trash
from deepnode.storage.user_folders import existing_folders
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.settings import set_on_agents

logger = logging.getLogger("deepnode")

_EVERY_SECONDS = 3600


class OldCopyExpiry:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    async def run(self) -> None:
        while True:
            with suppress(StorageError):  # The dispatcher logs an outage.
                await self._storage.call_slow(self._delete_expired)
            await asyncio.sleep(_EVERY_SECONDS)

    def _delete_expired(self) -> None:
        documents = Drafts(self._storage.database).all_documents()
        for given in {folder for each in documents for folder in set_on_agents(each, "filesystem_root_dir")}:
            try:
                for root in existing_folders(self._storage.home, given):
                    Trash(root).delete_expired()
            except (OSError, ValueError, RuntimeError) as error:
                logger.warning("The old copies in %s cannot be deleted: %s", given, error)
