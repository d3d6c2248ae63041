"""Runs a workflow's kept cases in the server's background, with the draft beside the live version.

The process that was asked does the work, and holds a lock meanwhile. All that others need to know is stored.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import select, update

from deepnode.cases.criteria import check_judge, judge_for
from deepnode.cases.format import CaseFile
from deepnode.cases.library import CaseLibrary, CaseToRun, Compared, Side, StoredCases
from deepnode.cases.plans import plan_for
from deepnode.cases.results import CaseResult
from deepnode.cases.running import Bench, run_case
from deepnode.conversations.case_traces import topic_of_cases
from deepnode.plumbing.concurrency import cancel
from deepnode.plumbing.redaction import redact
from deepnode.runs.history.objects import Output
from deepnode.spec.control import StopSignal
from deepnode.spec.errors import ConflictError, DeepNodeError, InputError, NotFoundError, StorageError
from deepnode.spec.usage import Usage
from deepnode.storage.case_tables import suite_runs
from deepnode.storage.locks import HeldLock
from deepnode.storage.node_files import revision_of_node_files
from deepnode.storage.storage import Storage
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.meaning import version_digest
from deepnode.workflow.validation import digest_of, validate

logger = logging.getLogger("deepnode")

_WIND_DOWN_SECONDS = 3


class SuiteRun(Output):
    """The latest run of a workflow's cases."""

    status: Literal["running", "stopping", "finished", "stopped", "interrupted"] = Field(
        description="`interrupted` means that its server went away, or could not store a result."
    )
    total: int = Field(description="A case counts once for each version that it is run with.")
    done: int = 0
    at_work: dict[Side, str] = Field(default={}, description="The id of the case that each version is at.")
    usage: Usage = Field(default=Usage(), description="Of the cases that have ended, with their judging.")


class Results(Output):
    has_draft: bool = Field(description="Whether the draft differs from the live version.")
    cases: dict[str, Compared] = Field(description="By the case's id.")


@dataclass(frozen=True)
class _Version:
    document: dict[str, Any]
    digest: str
    """It covers the uploaded documents too."""


class Suites:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._database = storage.database
        self.library = CaseLibrary(storage.database)
        self._at_work: dict[asyncio.Task[None], _Job] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for job in self._at_work.values():
                job.stop.set()
            if self._at_work:
                await asyncio.wait(self._at_work, timeout=_WIND_DOWN_SECONDS)
            await cancel(*self._at_work)

    def save(self, workflow_id: str, written: CaseFile, *, over: str | None) -> StoredCases:
        """Blocking."""
        check_judge(Drafts(self._database).get(workflow_id).document, written.judge)
        return self.library.replace(workflow_id, written, over=over)

    def results(self, workflow_id: str) -> Results:
        """Blocking."""
        digests = _digests(self._versions(workflow_id))
        return Results(has_draft=digests["draft"] != digests["live"], cases=self.library.results(workflow_id, digests))

    def progress(self, workflow_id: str) -> SuiteRun | None:
        """Blocking."""
        row = self._row(workflow_id)
        if row is None:
            return None
        run = SuiteRun(**row.progress)
        if run.status != "running":
            return run
        if self._storage.locks.is_held(_lock_name(row.id)):
            return run.model_copy(update={"status": "stopping"}) if row.is_asked_to_stop else run
        if self._row(workflow_id) != row:  # It has ended just now.
            return self.progress(workflow_id)
        return run.model_copy(update={"status": "interrupted", "at_work": {}})

    async def start(self, workflow_id: str, case_ids: Sequence[str] | None, *, with_live: bool) -> SuiteRun:
        """Raises a ConfigError if the draft has a problem."""
        job = await self._storage.call_slow(self._new_job, workflow_id, case_ids, with_live=with_live)
        lock = await self._storage.try_lock(_lock_name(job.id), for_other_task=True)
        assert lock is not None
        try:
            await self._storage.call(self._begin, job)
        except BaseException:
            lock.release()
            raise
        task = asyncio.create_task(job.run(lock), context=Context())
        self._at_work[task] = job
        task.add_done_callback(self._at_work.pop)
        return job.progress

    def ask_to_stop(self, workflow_id: str) -> None:
        """Blocking."""
        with self._database.transaction():
            self._database.change(update(suite_runs).filter_by(workflow_id=workflow_id).values(is_asked_to_stop=True))
            self._database.announce(topic_of_cases(workflow_id))

    def _row(self, workflow_id: str) -> Any:
        return self._database.first(select(suite_runs).filter_by(workflow_id=workflow_id))

    def _versions(self, workflow_id: str) -> dict[Side, _Version]:
        draft, documents = Drafts(self._database).get(workflow_id), revision_of_node_files(self._storage, workflow_id)

        def version(document: dict[str, Any]) -> _Version:
            return _Version(document, digest_of([version_digest(document), documents]))

        return {"draft": version(draft.document), "live": version(draft.live.document)}

    def _new_job(self, workflow_id: str, case_ids: Sequence[str] | None, *, with_live: bool) -> "_Job":
        versions, kept = self._versions(workflow_id), self.library.ids(workflow_id)
        if set(case_ids or ()) - set(kept):
            raise NotFoundError("The workflow has no such case. It may have been deleted.")
        chosen = [each for each in kept if case_ids is None or each in case_ids]
        if not chosen:
            raise InputError("There is no case to run. Add one first.")
        validate(versions["draft"].document)
        runs_live = with_live and versions["live"].digest != versions["draft"].digest
        return _Job(self._storage, workflow_id, chosen, versions, ("draft", "live") if runs_live else ("draft",))

    def _begin(self, job: "_Job") -> None:
        workflow_id = job.workflow_id
        seen, earlier = self._row(workflow_id), self.progress(workflow_id)
        with self._database.transaction():
            WorkflowLibrary(self._database).require_undeleted(workflow_id)
            self._database.take_turns(topic_of_cases(workflow_id))
            is_replaced = getattr(self._row(workflow_id), "id", None) != getattr(seen, "id", None)
            if is_replaced or (earlier and earlier.status in ("running", "stopping")):
                raise ConflictError("The tests are already running. Wait for them, or stop them.")
            row = {"workflow_id": workflow_id, "id": job.id, "is_asked_to_stop": False}
            self._database.put(suite_runs, row | {"progress": job.progress.model_dump(mode="json")})


def _digests(versions: Mapping[Side, _Version]) -> dict[Side, str]:
    return {side: version.digest for side, version in versions.items()}


def _lock_name(job_id: str) -> str:
    return f"suite:{job_id}"


class _Job:
    """The versions go side by side, and each takes one case at a time."""

    def __init__(
        self,
        storage: Storage,
        workflow_id: str,
        case_ids: Sequence[str],
        versions: Mapping[Side, _Version],
        sides: Sequence[Side],
    ) -> None:
        self.id = secrets.token_hex(8)
        self.workflow_id = workflow_id
        self.progress = SuiteRun(status="running", total=len(case_ids) * len(sides))
        self.stop = StopSignal()
        self._storage = storage
        self._database = storage.database
        self._library = CaseLibrary(storage.database)
        self._case_ids = case_ids
        self._versions = versions
        self._sides = sides
        self._own_row = {"workflow_id": workflow_id, "id": self.id}

    async def run(self, lock: HeldLock) -> None:
        watching = asyncio.create_task(self._watch_for_stop())
        try:
            async with asyncio.TaskGroup() as sides:
                for side in self._sides:
                    sides.create_task(self._run_side(side))
            self.progress.status = "finished" if self.progress.done == self.progress.total else "stopped"
            await self._store_progress()
        except* StorageError as failures:
            logger.warning("The tests of '%s' were interrupted. %s", self.workflow_id, failures.exceptions[0])
        finally:
            watching.cancel()
            lock.release()

    async def _watch_for_stop(self) -> None:
        goes_on = select(suite_runs.c.id).filter_by(**self._own_row, is_asked_to_stop=False)
        with self._database.changes.watch(topic_of_cases(self.workflow_id)) as watch:
            while not self.stop.given:
                try:
                    if not await self._storage.call(self._database.first, goes_on):
                        self.stop.set()
                except StorageError:
                    watch.retry_soon()
                await watch.changed()

    async def _run_side(self, side: Side) -> None:
        call, progress = self._storage.call, self.progress
        for case_id in self._case_ids:
            # Read only now, since it may have been edited, or its user forgotten.
            if to_run := await call(self._library.to_run, self.workflow_id, case_id):
                progress.at_work = progress.at_work | {side: case_id}
                await self._store_progress()
                result = await self._result_of(to_run, side)
                progress.usage = Usage.sum([progress.usage, result.whole_usage])
                if self.stop.given:
                    break
                await call(self._library.keep_result, self.workflow_id, to_run, result, side, _digests(self._versions))
            progress.done += 1
        progress.at_work = {other: case_id for other, case_id in progress.at_work.items() if other != side}
        await self._store_progress()

    async def _result_of(self, to_run: CaseToRun, side: Side) -> CaseResult:
        storage, case = self._storage, to_run.case
        # One judge for both versions, so that they can be compared.
        judge = partial(judge_for, self._versions["draft"].document, to_run.judge, storage)
        try:
            plan = await asyncio.to_thread(plan_for, self._versions[side].document, case, judge=judge)
            return await run_case(plan, Bench(storage, storage.home, stop=self.stop))
        except StorageError:
            raise
        except DeepNodeError as error:
            return CaseResult(name=case.name, faults=[redact(f"it could not be run: {error}")])

    async def _store_progress(self) -> None:
        stored = update(suite_runs).filter_by(**self._own_row).values(progress=self.progress.model_dump(mode="json"))
        await self._storage.call_in(_lock_name(self.id), partial(self._database.change, stored))
