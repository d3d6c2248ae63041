"""Keeps one bot running for each active workflow, in whichever server process gets its lock."""

import asyncio
import hmac
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from deepnode.runs.dispatch.base import Dispatcher
from deepnode.spec.errors import ConfigError, DeepNodeError, InputError, NotFoundError, StorageError
from deepnode.spec.secrets import redact
from deepnode.storage.locks import HeldLock
from deepnode.storage.storage import Storage
from deepnode.telegram.bindings import NO_EXTRA, Binding, active_trigger, bind, has_extra
from deepnode.telegram.records import Records, State, Stranger, known_bots
from deepnode.telegram.tasks import cancel
from deepnode.workflow.library import WorkflowLibrary

logger = logging.getLogger("deepnode")

# How soon another process's change is noticed, or its bot taken over.
_SWEEP_SECONDS = 2


class BotStatus(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    state: State
    detail: str = Field(default="", description="The cause of a problem.")
    username: str | None = Field(default=None, description="Without the @. Null until the bot has connected.")
    strangers: list[Stranger] = Field(default=[], description="Who was turned away lately, the latest first.")


@dataclass
class Post:
    """A bot's place in this process. Its binding is replaced when the workflow is edited."""

    binding: Binding
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when an update has been saved."""


class Bots:
    def __init__(self, storage: Storage, dispatcher: Dispatcher) -> None:
        self._storage = storage
        self._dispatcher = dispatcher
        self._library = WorkflowLibrary(storage.database)
        self._revisions: dict[str, str] = {}
        self._active: dict[str, dict[str, Any]] = {}
        self._bound_from: object = None
        self._problems: dict[str, str] = {}
        self._posts: dict[int, Post] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._is_in_outage = False
        self._refreshing = asyncio.Lock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            await cancel(sweeping)
            await cancel(*self._tasks.values())

    async def notice_change(self) -> None:
        """Of a workflow or a credential. Once this returns, the change is in force in this process."""
        try:
            await self._refresh()
            self._is_in_outage = False
        except StorageError as error:
            if not self._is_in_outage:
                logger.warning("%s", error)
            self._is_in_outage = True

    async def status(self, workflow_id: str) -> BotStatus:
        await self._refresh()
        if workflow_id not in self._revisions:
            await self._storage.call(self._library.get, workflow_id)
        if problem := self._problems.get(workflow_id) or (not has_extra() and NO_EXTRA):
            return BotStatus(state="problem", detail=problem)
        known = await self._storage.call(known_bots, self._storage.database)
        bindings = (post.binding for post in self._posts.values() if post.binding.workflow_id == workflow_id)
        if (binding := next(bindings, None)) is None:
            names = (row.username for row in known.values() if row.workflow_id == workflow_id)
            return BotStatus(state="off", username=next(names, None))
        if (row := known.get(binding.connection.bot_id)) is None:
            return BotStatus(state="connecting")
        strangers = await self._storage.call(Records(self._storage.database, row.bot_id).strangers)
        state, detail = row.state, row.detail
        if state == "online" and not await self._can_run(binding):
            state, detail = "problem", "The workflow has problems, so the bot tells people to try again later."
        waiting = [each for each in strangers if not binding.config.admits(each.id, each.username)]
        return BotStatus(state=state, detail=detail, username=row.username, strangers=waiting)

    async def _can_run(self, binding: Binding) -> bool:
        """A missing key shows only when the workflow is built."""
        with suppress(ConfigError):
            return bool(binding.workflow and await self._dispatcher.runs.build(binding.workflow, self._storage.home))
        return False

    def webhook_for(self, bot_id: str, secret: str) -> Post | None:
        """The bot, if it takes a webhook with this secret."""
        post = next((post for known, post in self._posts.items() if str(known) == bot_id), None)
        if post is None or not post.binding.connection.webhook_url:
            return None
        return post if hmac.compare_digest(secret.encode(), post.binding.connection.webhook_secret.encode()) else None

    async def save_update(self, post: Post, body: bytes) -> None:
        try:
            update = json.loads(body)
        except (ValueError, RecursionError):
            raise InputError("The body is not JSON.") from None
        await self._storage.call(Records(self._storage.database, post.binding.connection.bot_id).save, [update])
        post.arrived.set()

    async def _sweep(self) -> None:
        while True:
            await self.notice_change()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _refresh(self) -> None:
        async with self._refreshing:
            sources = await self._storage.call(self._read_changes)
            if sources == self._bound_from:
                return
            bindings, problems, is_final = await asyncio.to_thread(self._bind)
            for workflow_id, problem in problems.items() - self._problems.items():
                logger.warning("The Telegram bot of the workflow '%s' cannot start. %s", workflow_id, problem)
            self._bound_from, self._problems = sources if is_final else object(), problems
            self._staff(bindings)

    def _read_changes(self) -> object:
        """Returns what the bindings depend on. Only a workflow that has changed is loaded."""
        revisions = self._library.revisions()
        active = {key: document for key, document in self._active.items() if key in revisions}
        for workflow_id, _ in revisions.items() - self._revisions.items():
            active.pop(workflow_id, None)
            with suppress(NotFoundError):
                if active_trigger(document := self._library.get(workflow_id).document):
                    active[workflow_id] = document
        self._revisions, self._active = revisions, active
        return ({key: revisions[key] for key in active}, self._storage.credentials.version()) if active else None

    def _bind(self) -> tuple[dict[int, Binding], dict[str, str], bool]:
        """The bindings by bot, the problems by workflow, and whether trying again would give the same."""
        is_final = True
        found: list[Binding] = []
        problems: dict[str, str] = {}
        for workflow_id, document in sorted(self._active.items()):
            try:
                found.append(bind(document, self._storage.credentials))
            except DeepNodeError as error:
                is_final = is_final and not isinstance(error, StorageError)
                cause = error.problems[0].message if isinstance(error, ConfigError) else str(error)
                problems[workflow_id] = redact(cause[0].upper() + cause[1:])
        # Of two workflows with one token, the one that had the bot keeps it.
        holders = {(row.bot_id, row.workflow_id) for row in known_bots(self._storage.database).values()}
        bindings: dict[int, Binding] = {}
        for binding in sorted(found, key=lambda each: (each.connection.bot_id, each.workflow_id) not in holders):
            if (first := bindings.setdefault(binding.connection.bot_id, binding)) is not binding:
                name = self._active[first.workflow_id].get("name") or first.workflow_id
                problems[binding.workflow_id] = f"The workflow '{name}' uses this bot. Switch one of the two off."
        return bindings, problems, is_final

    def _staff(self, bindings: dict[int, Binding]) -> None:
        for bot_id, post in list(self._posts.items()):
            old, new = post.binding, bindings.get(bot_id)
            if new and (new.connection, new.workflow_id) == (old.connection, old.workflow_id):
                post.binding = new
            else:
                del self._posts[bot_id]
                self._tasks[bot_id].cancel()
        for bot_id in bindings.keys() - self._posts.keys():
            self._posts[bot_id] = Post(bindings[bot_id])
            self._tasks[bot_id] = asyncio.create_task(self._hold(self._posts[bot_id], self._tasks.get(bot_id)))

    async def _hold(self, post: Post, predecessor: asyncio.Task[None] | None) -> None:
        if predecessor:
            await asyncio.wait([predecessor])
        while True:
            try:
                if lock := await self._storage.try_lock(f"telegram:{post.binding.connection.bot_id}"):
                    try:
                        await self._serve(post, lock)
                    finally:
                        lock.release()
            except StorageError:
                pass  # The sweep tells of an outage.
            except Exception as error:
                cause = redact(f"{type(error).__name__}: {error}")
                logger.warning("The Telegram bot of '%s' starts again. %s", post.binding.workflow_id, cause)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _serve(self, post: Post, lock: HeldLock) -> None:
        records = Records(self._storage.database, post.binding.connection.bot_id)
        await self._storage.call(records.report, post.binding.workflow_id, "connecting")
        # aiogram takes seconds to import, and much memory.
        module = await asyncio.to_thread(import_module, "deepnode.telegram.bot")
        await module.serve(post, lock, self._storage, self._dispatcher)
