"""A workflow's earlier versions. Blocking.

The canvas saves after every few keystrokes, so only some of the replaced versions are kept.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, select, update

from deepnode.spec.errors import NotFoundError
from deepnode.storage.database import Database
from deepnode.storage.tables import workflow_history as history
from deepnode.storage.tables import workflow_versions
from deepnode.workflow.meaning import are_one_version
from deepnode.workflow.pasted_keys import without_pasted_keys
from deepnode.workflow.validation import digest_of

_KEPT = 100
_APART_SECONDS = 120
_LISTED = select(history.c.revision, history.c.saved_at, history.c.live_until)


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep_if_worth_it(self, replaced: Any, new: Mapping[str, Any]) -> None:
        """A version is saved if it has run. So is one that differs, if a node was removed or none is recent."""
        has_run = self._database.first(
            select(workflow_versions.c.digest).filter_by(digest=digest_of(replaced.document))
        )
        if not has_run and are_one_version(replaced.document, new):
            return
        latest = select(history).filter_by(workflow_id=replaced.id).order_by(history.c.kept_at.desc()).limit(1)
        last = self._database.first(latest)
        if last and are_one_version(last.document, without_pasted_keys(replaced.document)):
            return
        has_lost_nodes = {node["id"] for node in replaced.document["nodes"]} - {node["id"] for node in new["nodes"]}
        if has_run or has_lost_nodes or last is None or last.kept_at < time.time() - _APART_SECONDS:
            self.keep(replaced)

    def keep(self, stored: Any, *, was_live: bool = False) -> None:
        """Those that were live are counted apart, so that a day of editing does not push them out."""
        row = {
            "workflow_id": stored.id,
            "revision": stored.revision,
            # Removing a pasted key from a workflow has to remove it for good.
            "document": without_pasted_keys(stored.document),
            "saved_at": stored.updated_at,
            "kept_at": time.time(),
            "live_until": time.time() if was_live else None,
        }
        with self._database.transaction():
            self._database.put(history, row, replace=was_live)
            alike = [each for each in self.of(stored.id) if (each.live_until is not None) == was_live]
            for old in alike[_KEPT:]:
                self._database.change(delete(history).filter_by(workflow_id=stored.id, revision=old.revision))

    def of(self, workflow_id: str) -> Sequence[Any]:
        """The newest first, without their documents."""
        return self._database.rows(_LISTED.filter_by(workflow_id=workflow_id).order_by(history.c.saved_at.desc()))

    def previous(self, workflow_id: str) -> Any:
        """The one that was live before the present one, if any was."""
        were_live = _LISTED.filter_by(workflow_id=workflow_id).where(history.c.live_until.is_not(None))
        return self._database.first(were_live.order_by(history.c.live_until.desc()).limit(1))

    def note_return_to(self, workflow_id: str, revision: str) -> None:
        """It is live again, so going back once more leads to the one before it."""
        own = update(history).filter_by(workflow_id=workflow_id, revision=revision)
        self._database.change(own.values(live_until=None))

    def document(self, workflow_id: str, revision: str) -> dict[str, Any]:
        row = self._database.first(select(history.c.document).filter_by(workflow_id=workflow_id, revision=revision))
        if row is None:
            raise NotFoundError(f"This version is no longer kept. A workflow keeps its latest {_KEPT}.")
        return dict(row.document)

    def delete(self, workflow_id: str) -> None:
        self._database.change(delete(history).filter_by(workflow_id=workflow_id))
