"""What the canvas edits while other people use the live version. Blocking.

A draft is stored only while it differs from the live version. Its revision changes whenever either of them does, so
whoever names that revision has seen both.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select

from deepnode.spec.errors import ConfigError
from deepnode.storage.access_keys import AccessKeys
from deepnode.storage.database import Database
from deepnode.storage.tables import workflow_drafts, workflows
from deepnode.workflow import at_once
from deepnode.workflow.library import (
    StaleRevisionError,
    StoredWorkflow,
    WorkflowLibrary,
    migrated,
    new_revision,
    no_such_workflow,
)
from deepnode.workflow.meaning import are_one_version, mean_the_same
from deepnode.workflow.pasted_keys import with_keys_put_back
from deepnode.workflow.public import public_chat
from deepnode.workflow.validation import validate

_WITH_LIVE = select(workflows, workflow_drafts).outerjoin(
    workflow_drafts, workflow_drafts.c.workflow_id == workflows.c.id
)
_CHANGED = "The draft was changed elsewhere. Load it again."


@dataclass(frozen=True)
class Draft(StoredWorkflow):
    """Unless it differs, it has the live version's document and revision."""

    live: StoredWorkflow
    is_overtaken: bool = False
    """Whether another version was saved as the live one after this draft was begun."""

    @property
    def differs(self) -> bool:
        return self.revision != self.live.revision

    @property
    def documents(self) -> list[dict[str, Any]]:
        """Its own, and then the live one if that is another."""
        return [self.document, self.live.document] if self.differs else [self.document]

    def require_revision(self, revision: str | None) -> None:
        if revision not in (None, "*", self.revision):
            raise StaleRevisionError(_CHANGED)

    def replaced_with(self, document: Mapping[str, Any]) -> dict[str, Any]:
        """An earlier version or an imported file, as it may take this draft's place."""
        return at_once.in_place_of(self._with_keys(document), self.document)

    def live_replaced_with(self, document: Mapping[str, Any]) -> dict[str, Any]:
        return at_once.in_place_of(self._with_keys(document), self.live.document)

    def _with_keys(self, document: Mapping[str, Any]) -> dict[str, Any]:
        return with_keys_put_back(with_keys_put_back(document, self.live.document), self.document)


def _draft_in(row: Any) -> Draft:
    live = StoredWorkflow(*row[: len(workflows.c)])
    workflow_id, document, revision, updated_at, is_overtaken = row[len(workflows.c) :]
    if workflow_id is None:
        return Draft(**vars(live), live=live)
    return Draft(workflow_id, document, revision, updated_at, live, is_overtaken)


def _is_valid(document: Mapping[str, Any]) -> bool:
    try:
        validate(document)
    except ConfigError:
        return False
    return True


def _live_after(earlier: Draft, document: Mapping[str, Any]) -> dict[str, Any]:
    """With the draft's settings that act at once. One that would break the live version waits until it is mended."""
    live = migrated(deepcopy(earlier.live.document))
    changes = at_once.changes_for(live, document, earlier.document)
    changed = at_once.with_settings(live, changes)
    if not changes or _is_valid(changed) or not _is_valid(live):
        return changed
    for place, value in changes.items():
        if _is_valid(changed := at_once.with_settings(live, {place: value})):
            live = changed
    return live


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._library = WorkflowLibrary(database)
        self._versions = self._library.versions

    def get(self, workflow_id: str) -> Draft:
        if (draft := self.find(workflow_id)) is None:
            raise no_such_workflow(workflow_id)
        return draft

    def find(self, workflow_id: str) -> Draft | None:
        row = self._database.first(_WITH_LIVE.where(workflows.c.id == workflow_id))
        return _draft_in(row) if row else None

    def all(self) -> list[Draft]:
        """The most recently changed first."""
        return sorted(map(_draft_in, self._database.rows(_WITH_LIVE)), key=lambda draft: -draft.updated_at)

    def all_documents(self) -> list[dict[str, Any]]:
        """Of all live versions and all drafts."""
        return [document for draft in self.all() for document in draft.documents]

    def is_in_use(self, live: StoredWorkflow) -> bool:
        """Whether anyone but the owner can reach it."""
        is_open = live.document.get("active") or public_chat(live.document)
        return bool(is_open or AccessKeys(self._database).listed(workflow_id=live.id))

    def save(self, document: dict[str, Any], *, over: str | None = None) -> Draft:
        """With `over`, it is saved only if that is still the draft's revision."""
        while True:
            seen = self.get(document["id"])
            seen.require_revision(over)
            live = _live_after(seen, document)  # Validating may take too long for a transaction.
            with self._locked(seen.id) as draft:
                if draft.revision != seen.revision:
                    continue
                # What has been held back stays so, or switching the page off and on would publish it.
                if not draft.differs and not self.is_in_use(draft.live):
                    live = document
                return self._store(draft, document, live)

    def discard(self, workflow_id: str, *, over: str | None = None) -> None:
        """It is kept among the versions."""
        with self._locked(workflow_id) as draft:
            draft.require_revision(over)
            if draft.differs:
                self._versions.keep(draft)
                self._delete(workflow_id)

    def release(self, checked: Draft) -> Draft:
        """Makes it live, if it is still the draft."""
        with self._locked(checked.id) as draft:
            draft.require_revision(checked.revision)
            self._note_end_of(draft.live, draft.document)
            return self._store(draft, draft.document, draft.document)

    def release_earlier(self, seen: Draft, revision: str, checked: dict[str, Any]) -> Draft:
        """Makes an earlier version live. The draft stays as it is, so that it can be mended."""
        with self._locked(seen.id) as draft:
            draft.require_revision(seen.revision)
            previous = self._versions.previous(draft.id)
            if previous and previous.revision == revision:
                self._versions.keep(draft.live)
                self._versions.note_return_to(draft.id, revision)
            else:
                self._note_end_of(draft.live, checked)
            has_draft = draft.differs or self.is_in_use(draft.live)
            return self._store(draft, draft.document if has_draft else checked, checked)

    def replace_live(self, document: dict[str, Any], *, over: str | None = None, only_new: bool = False) -> str:
        """Saves past the draft, as a script does. `over` is the live version's revision. Returns the new one."""
        with self._database.transaction():
            self._library.lock(document["id"])
            draft = self.find(document["id"])
            if draft and self.is_in_use(draft.live):
                self._note_end_of(draft.live, document)
            live = self._library.save(document, over=over, only_new=only_new)
            if draft and draft.differs:
                is_overtaken = draft.is_overtaken or not are_one_version(draft.live.document, document)
                changes = at_once.changes_for(draft.document, document, draft.live.document)
                self._put(at_once.with_settings(draft.document, changes), live.document, is_overtaken=is_overtaken)
            return live.revision

    def amend(self, workflow_id: str, change: Callable[[dict[str, Any]], None], *, also_live: bool) -> None:
        """Makes the same change in place to the draft and, if asked, to the live version."""
        with self._locked(workflow_id) as draft:
            document, live = deepcopy(draft.document), deepcopy(draft.live.document)
            change(document)
            if also_live:
                change(live)
            self._store(draft, document, live)

    @contextmanager
    def _locked(self, workflow_id: str) -> Iterator[Draft]:
        with self._database.transaction():
            self._library.lock(workflow_id)
            yield self.get(workflow_id)

    def _note_end_of(self, live: StoredWorkflow, successor: Mapping[str, Any]) -> None:
        if not are_one_version(live.document, successor):
            self._versions.keep(live, was_live=True)

    def _store(self, earlier: Draft, document: dict[str, Any], live: dict[str, Any]) -> Draft:
        if mean_the_same(document, live):
            live = document  # With its layout.
        if earlier.differs and document != earlier.document:
            self._versions.keep_if_worth_it(earlier, document)
        if live != earlier.live.document or live is document:
            self._library.save(live, over=earlier.live.revision)
        self._put(document, live, is_overtaken=earlier.is_overtaken)
        return self.get(earlier.id)

    def _put(self, document: dict[str, Any], live: Mapping[str, Any], *, is_overtaken: bool) -> None:
        if mean_the_same(document, live):
            self._delete(document["id"])
            return
        row = {"workflow_id": document["id"], "document": document, "is_overtaken": is_overtaken}
        self._database.put(workflow_drafts, row | {"revision": new_revision(), "updated_at": time.time()})

    def _delete(self, workflow_id: str) -> None:
        self._database.change(delete(workflow_drafts).filter_by(workflow_id=workflow_id))
