"""A workflow's earlier versions. Blocking.

The canvas saves after every few keystrokes, so only some of the replaced versions are kept.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, func, select

from deepnode.spec.errors import NotFoundError
from deepnode.storage.database import Database
from deepnode.storage.tables import workflow_history as history
from deepnode.workflow.pasted_keys import without_pasted_keys

_KEPT = 100
_APART_SECONDS = 120


def _meaning(document: Mapping[str, Any]) -> dict[str, Any]:
    return {**document, "nodes": [{**node, "position": None} for node in document["nodes"]]}


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep_if_worth_it(self, replaced: Any, new: Mapping[str, Any]) -> None:
        """A version is saved if a node was removed, or if none is recent and more than the layout has changed."""
        if _meaning(replaced.document) == _meaning(new):
            return
        (last,) = self._database.first(select(func.max(history.c.kept_at)).filter_by(workflow_id=replaced.id))
        has_lost_nodes = {node["id"] for node in replaced.document["nodes"]} - {node["id"] for node in new["nodes"]}
        if has_lost_nodes or last is None or last < time.time() - _APART_SECONDS:
            self.keep(replaced)

    def keep(self, stored: Any) -> None:
        own = {"workflow_id": stored.id, "revision": stored.revision}
        row = {
            **own,
            # Removing a pasted key from a workflow has to remove it for good.
            "document": without_pasted_keys(stored.document),
            "saved_at": stored.updated_at,
            "kept_at": time.time(),
        }
        with self._database.transaction():
            self._database.put(history, row, replace=False)
            for old in self.of(stored.id)[_KEPT:]:
                self._database.change(delete(history).filter_by(workflow_id=stored.id, revision=old.revision))

    def of(self, workflow_id: str) -> Sequence[Any]:
        """The newest first, without their documents."""
        query = select(history.c.revision, history.c.saved_at).filter_by(workflow_id=workflow_id)
        return self._database.rows(query.order_by(history.c.saved_at.desc()))

    def document(self, workflow_id: str, revision: str) -> dict[str, Any]:
        row = self._database.first(select(history.c.document).filter_by(workflow_id=workflow_id, revision=revision))
        if row is None:
            raise NotFoundError(f"This version is no longer kept. A workflow keeps its latest {_KEPT}.")
        return dict(row.document)

    def delete(self, workflow_id: str) -> None:
        self._database.change(delete(history).filter_by(workflow_id=workflow_id))
