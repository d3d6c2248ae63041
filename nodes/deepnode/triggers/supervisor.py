"""Watches the stored workflows, and has a runner for each trigger of an active one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from deepnode.plumbing.concurrency import cancel
from deepnode.runs.service import Runs
from deepnode.spec.audience import Reader
from deepnode.spec.channels import Recipient
from deepnode.spec.errors import ConfigError, NotFoundError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import TriggerState
from deepnode.storage.access_keys import AccessKeys
from deepnode.triggers import records
from deepnode.triggers.bindings import Binding, bind, cause_of, is_listening, listening_nodes
from deepnode.triggers.runner import TriggerRunner
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.public import VISITOR, public_chat

logger = logging.getLogger("deepnode")

# How soon another process's change is noticed.
_SWEEP_SECONDS = 2
_FACTS = TypeAdapter(dict[str, JsonValue])
_CANNOT_RUN = "The workflow has problems, so no message can be answered."

Place = tuple[str, str]
"""The ids of a workflow and of a node."""


class TriggerStatus(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    node: str
    type: str
    state: TriggerState = "off"
    detail: str = Field(default="", description="The cause of a problem.")
    name: str | None = Field(default=None, description="What people know its source by, such as a bot's user name.")
    facts: dict[str, Any] = Field(default={}, description="Whatever else its type tells.")


class Supervisor:
    def __init__(
        self,
        runs: Runs,
        new_runner: Callable[[Binding], TriggerRunner],
        on_bound: Callable[[Iterable[Binding]], None],
    ) -> None:
        """`on_bound` may block. It is given all triggers whenever any has changed."""
        self._on_bound = on_bound
        self._storage = runs.storage
        self._runs = runs
        self._new_runner = new_runner
        self._library = WorkflowLibrary(runs.storage.database)
        self._revisions: dict[str, str] = {}
        self._active: dict[str, dict[str, Any]] = {}
        self._bound_from: object = None
        self._problems: dict[Place, str] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._is_in_outage = False
        self._has_started = False
        self._refreshing = asyncio.Lock()
        self.runners: dict[str, TriggerRunner] = {}
        """By source."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            await cancel(sweeping)
            await cancel(*self._tasks.values())

    async def notice_change(self) -> None:
        """Call it after changing a workflow or a credential. Once it returns, this process uses the change."""
        try:
            await self._refresh()
            self._is_in_outage, self._has_started = False, True
        except StorageError as error:
            if not self._is_in_outage:
                logger.warning("%s", error)
            self._is_in_outage = True

    async def require_started(self) -> None:
        """A sender that comes just after the start must not be told that its trigger does not exist."""
        if not self._has_started:
            await self._refresh()

    def runner_at(self, place: Place) -> TriggerRunner | None:
        return next((runner for runner in self.runners.values() if runner.binding.place == place), None)

    def runners_of(self, workflow_id: str) -> list[TriggerRunner]:
        return [runner for runner in self.runners.values() if runner.binding.place[0] == workflow_id]

    async def reach(self, workflow_id: str, speaker: Speaker) -> tuple[TriggerRunner, Recipient] | None:
        """A conversation's channel is the one that it was last written to from."""
        found = [
            (*known, runner) for runner in self.runners_of(workflow_id) if (known := await runner.recipient(speaker))
        ]
        if not found:
            return None
        _, recipient, runner = max(found, key=lambda each: each[0])
        return runner, recipient

    async def reader_in(self, workflow_id: str, speaker: Speaker) -> Reader | None:
        """Who reads this conversation on a channel, if anyone does."""
        if (reached := await self.reach(workflow_id, speaker)) is None:
            return None
        runner, recipient = reached
        audience = runner.audience_of(recipient)
        return Reader(audience, is_one_person=not runner.is_group(recipient)) if audience else None

    async def has_lost_access(self, document: Mapping[str, Any], speaker: Speaker) -> bool:
        if speaker.user.startswith(VISITOR):
            return public_chat(document) is None
        if await self._storage.call(AccessKeys(self._storage.database).is_revoked, speaker.user):
            return True
        await self._refresh()
        reached = await self.reach(document["id"], speaker)
        return reached is not None and reached[0].audience_of(reached[1]) is None

    async def statuses(self, workflow_id: str) -> list[TriggerStatus]:
        await self._refresh()
        stored = await self._storage.call(self._library.get, workflow_id)
        rows = await self._storage.call(records.reported, self._storage.database)
        return [await self._status((workflow_id, node["id"]), node, rows) for node in listening_nodes(stored.document)]

    async def _status(self, place: Place, node: Mapping[str, Any], rows: Any) -> TriggerStatus:
        status, runner = TriggerStatus(node=node["id"], type=node["type"]), self.runner_at(place)
        if place in self._problems:
            status.state, status.detail = "problem", self._problems[place]
        elif runner is None:
            status.name = next((row.name for row in rows if (row.workflow_id, row.node_id) == place), None)
        elif reported := await runner.reported(rows):
            status.state, status.detail, status.name = reported
            try:
                status.facts = _FACTS.validate_python(dict(await runner.facts()))
                if status.state == "online":  # A missing key shows only when the workflow is built.
                    await self._runs.build(await runner.workflow(), self._storage.home)
            except Exception as error:
                status.state = "problem"
                status.detail = _CANNOT_RUN if isinstance(error, ConfigError) else cause_of(error)
        else:
            status.state = "connecting"
        return status

    async def _sweep(self) -> None:
        while True:
            await self.notice_change()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _refresh(self) -> None:
        async with self._refreshing:
            inputs = await self._storage.call(self._read_changes)
            if inputs == self._bound_from:
                return
            bindings, problems, is_final = await asyncio.to_thread(self._bind)
            for (workflow_id, node_id), problem in problems.items() - self._problems.items():
                logger.warning("The trigger '%s' of the workflow '%s' cannot start. %s", node_id, workflow_id, problem)
            await self._storage.call_slow(self._on_bound, bindings.values())
            self._bound_from, self._problems = inputs if is_final else object(), problems
            self._replace_runners(bindings)

    def _read_changes(self) -> object:
        """Returns what the bindings depend on. Only a workflow that has changed is loaded."""
        revisions = self._library.revisions()
        active = {key: document for key, document in self._active.items() if key in revisions}
        for workflow_id, _ in revisions.items() - self._revisions.items():
            active.pop(workflow_id, None)
            with suppress(NotFoundError):
                document = self._library.get(workflow_id).document
                if is_listening(document) and listening_nodes(document):
                    active[workflow_id] = document
        self._revisions, self._active = revisions, active
        return ({key: revisions[key] for key in active}, self._storage.credentials.version()) if active else None

    def _bind(self) -> tuple[dict[str, Binding], dict[Place, str], bool]:
        """The bindings by source, the problems, and whether trying again would give the same."""
        is_final, version = True, self._storage.credentials.version()
        found: list[Binding] = []
        problems: dict[Place, str] = {}
        for workflow_id, document in sorted(self._active.items()):
            for node in listening_nodes(document):
                try:
                    found.append(bind(document, node, self._storage, version))
                except Exception as error:
                    is_final = is_final and not isinstance(error, StorageError)
                    problems[workflow_id, node["id"]] = cause_of(error)
        # Of two nodes with one source, the one that had it keeps it.
        holders = {(row.source, row.workflow_id, row.node_id) for row in records.reported(self._storage.database)}
        bindings: dict[str, Binding] = {}
        for binding in sorted(found, key=lambda each: (each.source, *each.place) not in holders):
            if (first := bindings.setdefault(binding.source, binding)) is not binding:
                holder = f"The node '{first.node_id}' of '{first.document.get('name') or first.document['id']}'"
                problems[binding.place] = f"{holder} already takes these messages. Switch one of the two off."
        return bindings, problems, is_final

    def _replace_runners(self, bindings: dict[str, Binding]) -> None:
        for source, runner in list(self.runners.items()):
            if source in bindings and runner.binding.can_go_on_as(bindings[source]):
                runner.binding = replace(bindings[source], trigger=runner.binding.trigger)
            else:
                del self.runners[source]
                self._tasks[source].cancel()
        for source in bindings.keys() - self.runners.keys():
            runner = self.runners[source] = self._new_runner(bindings[source])
            self._tasks[source] = asyncio.create_task(_run_after(self._tasks.get(source), runner))


async def _run_after(predecessor: asyncio.Task[None] | None, runner: TriggerRunner) -> None:
    if predecessor:
        await asyncio.wait([predecessor])
    await runner.run()
