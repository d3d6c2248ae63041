"""The live versions of the workflows that the server keeps."""

import time
import uuid
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, delete, select

from deepnode.plumbing.text import clip
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConfigError, ConflictError, NotFoundError, Problem, Suggester
from deepnode.spec.registry import node_types
from deepnode.storage.database import Database
from deepnode.storage.tables import workflow_drafts, workflows
from deepnode.workflow.deletions import DeletedWorkflow, Deletions, user_folders_of
from deepnode.workflow.foreign import why_not_ours
from deepnode.workflow.model import Workflow, size_problems
from deepnode.workflow.versions import Versions

_REVISIONS = select(workflows.c.id, workflows.c.revision).order_by(workflows.c.updated_at.desc())
_BY_ID = select(workflows).where(workflows.c.id == bindparam("id"))
_LOCKED_BY_ID = _BY_ID.with_for_update()
_LOCK = select(workflows.c.id).where(workflows.c.id == bindparam("id")).with_for_update()
_HOLD = select(workflows.c.id).where(workflows.c.id == bindparam("id")).with_for_update(read=True, key_share=True)


class StaleRevisionError(ConflictError):
    pass


@dataclass(frozen=True)
class StoredWorkflow:
    id: str
    document: dict[str, Any]
    revision: str
    updated_at: float


def drawable(given: Any) -> dict[str, Any]:
    """The workflow, tidied, if a canvas can draw it. It may be unfinished, and its settings may be wrong."""
    if not isinstance(given, Mapping):
        raise ConfigError([Problem("A workflow is an object with 'format', 'id', 'nodes' and 'edges'.")])
    if "format" not in given:
        raise ConfigError([Problem(why_not_ours(given))])
    if problems := size_problems(given):
        raise ConfigError(problems)
    workflow = parse_config(Workflow, {key: value for key, value in given.items() if key != "$schema"})
    ids, suggest = Counter(node.id for node in workflow.nodes), Suggester()
    repeated = [node for node, count in ids.items() if count > 1]
    problems = [Problem("two nodes have this id. Rename one.", node=node, code="duplicate_id") for node in repeated]
    problems += [
        Problem(f"there is no node '{end}'. {suggest(end, ids)}", f"edges[{index}]", code="invalid_edge")
        for index, edge in enumerate(workflow.edges)
        for end in (edge.source, edge.target)
        if end not in ids
    ]
    if "/" in workflow.id:
        problems.append(Problem("the id is part of a URL, so it cannot hold a '/'. Change it.", "id"))
    if problems:
        raise ConfigError(problems)
    return workflow.model_dump(mode="json", exclude_unset=True)


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """With the settings that today's forms show. A node that cannot be migrated stays, and validation names it."""
    for node in document["nodes"]:
        spec, version = node_types().get(node["type"]), node.get("version", 1)
        if spec and spec.migrate and version < spec.version:
            with suppress(ConfigError):
                node.update(config=spec.migrated(node.get("config"), version), version=spec.version)
    return document


def with_tidy_settings(document: dict[str, Any]) -> dict[str, Any]:
    """Settings as a form shows them, such as true for "True". Wrong ones stay, to be corrected there."""
    for node in document["nodes"]:
        if spec := node_types().get(node["type"]):
            with suppress(ConfigError):
                node["config"] = parse_config(spec.config, node.get("config")).model_dump(
                    mode="json", exclude_unset=True
                )
    return document


def topic_of_workflow(workflow_id: str) -> str:
    """It is announced when the workflow is saved or deleted."""
    return f"workflow:{workflow_id}"


def new_revision() -> str:
    return uuid.uuid4().hex[:16]


def no_such_workflow(workflow_id: str) -> NotFoundError:
    return NotFoundError(f"There is no workflow '{clip(workflow_id, 60)}'.")


class WorkflowLibrary:
    """Blocking; async code uses `Storage.call`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.versions = Versions(database)
        self.deletions = Deletions(database)

    def all(self) -> list[StoredWorkflow]:
        query = select(workflows).order_by(workflows.c.updated_at.desc())
        return [StoredWorkflow(*row) for row in self._database.rows(query)]

    def revisions(self) -> dict[str, str]:
        """By id, the newest first. A cheap way to see what has changed."""
        return {row.id: row.revision for row in self._database.rows(_REVISIONS)}

    def get(self, workflow_id: str) -> StoredWorkflow:
        """The live version. Every way in gets what it runs from here, and so never meets a draft."""
        row = self._database.first(_BY_ID, id=workflow_id)
        if row is None:
            raise no_such_workflow(workflow_id)
        return StoredWorkflow(*row)

    def lock(self, workflow_id: str) -> None:
        """Until this transaction ends, no other changes the workflow or its draft."""
        self._database.first(_LOCK, id=workflow_id)

    def require_undeleted(self, workflow_id: str) -> None:
        """Inside a transaction, which a deletion then has to wait for."""
        if not self._database.first(_HOLD, id=workflow_id) and self.deletions.find(workflow_id):
            raise no_such_workflow(workflow_id)

    def user_folders(self, workflow_id: str) -> list[str]:
        """Those of a stored workflow and its draft, or of a deleted one."""
        with suppress(NotFoundError):
            drafted = self._database.rows(select(workflow_drafts.c.document).filter_by(workflow_id=workflow_id))
            named = (user_folders_of(each.document) for each in (self.get(workflow_id), *drafted))
            return list(dict.fromkeys(folder for folders in named for folder in folders))
        deleted = self.deletions.find(workflow_id)
        return deleted.user_folders if deleted else []

    def save(self, document: dict[str, Any], *, over: str | None = None, only_new: bool = False) -> StoredWorkflow:
        """With `over`, it is saved only if that is still the stored revision. A deleted id must be freed first."""
        stored = StoredWorkflow(document["id"], document, new_revision(), time.time())
        with self._database.transaction():
            earlier = self._database.first(_LOCKED_BY_ID, id=stored.id)
            is_stale = over is not None and (earlier is None or over not in (earlier.revision, "*"))
            if is_stale or (earlier is None and self.deletions.find(stored.id)):
                raise StaleRevisionError(
                    f"The workflow was {'changed' if earlier else 'deleted'} elsewhere. Load it again."
                )
            if not self._database.put(workflows, vars(stored), replace=over is not None or not only_new):
                raise StaleRevisionError(f"A workflow with the id '{stored.id}' exists. Choose another id.")
            if earlier:
                self.versions.keep_if_worth_it(earlier, document)
            self._database.announce(topic_of_workflow(stored.id))
        return stored

    def delete(self, workflow_id: str) -> None:
        with self._database.transaction():
            document, folders = self.get(workflow_id).document, self.user_folders(workflow_id)
            self._database.change(delete(workflows).where(workflows.c.id == workflow_id))
            self._database.change(delete(workflow_drafts).filter_by(workflow_id=workflow_id))
            name = document.get("name") or workflow_id
            self.deletions.note(DeletedWorkflow(workflow_id, name, folders, time.time()))
            self.versions.delete(workflow_id)
            self._database.announce(topic_of_workflow(workflow_id))
