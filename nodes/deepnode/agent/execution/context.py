"""One execution of the node, as its middleware sees it. The compiled graph holds nothing of it."""

import asyncio
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import AnyMessage

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.exposure import ExposureLog
from deepnode.agent.execution.journal import Journal, Kind
from deepnode.agent.files.workspace import Workspace
from deepnode.documents.previews import without_made_up_links
from deepnode.providers.model import Model
from deepnode.spec.control import Control
from deepnode.spec.errors import Postponed
from deepnode.spec.events import AgentEvent, Notice
from deepnode.spec.user import User
from deepnode.storage.storage import Storage

WARNINGS = Kind[bool]("warning")

Turn = Literal["begins", "pauses", "is_dropped"]


@dataclass
class Tasks:
    """The main agent's `task` calls since the execution last started or resumed, by key."""

    waiting: dict["ToolUse", tuple[str | None, asyncio.Future[Turn]]] = field(default_factory=dict)
    """For their turn, each with its subagent's name."""
    begun: set[str] = field(default_factory=set)
    """Those that hold a place, at work or paused."""
    paused: set[str] = field(default_factory=set)


@dataclass
class Execution:
    id: str
    node_id: str
    config: AgentConfig
    control: Control
    journal: Journal
    workspace: Workspace
    history: list[AnyMessage]
    """Earlier turns. The graph's state holds this turn alone."""
    prompts: dict[str, str]
    """Rendered system prompts by subagent name; the main agent's is under the empty name."""
    memories: dict[str, str]
    """The memory files' text when the turn began, by path."""
    seconds_before: float
    window: int
    """The main model's context window, as far as it was known at the start."""
    transcriber: Model | None
    exposure: ExposureLog
    storage: Storage
    workflow_id: str
    user: User
    """As they were when it began, whoever resumes or steers it."""
    calls_admitting: set[object] = field(default_factory=set)
    """The model calls that wait for the daily limits, and are not in the journal yet."""
    calls_promised: set[str | None] = field(default_factory=set)
    """The ids of the subagents' scopes whose next model call has been given room, and has not reached the gate."""
    tasks: Tasks = field(default_factory=Tasks)
    calls_under_way: dict[str, "Scope"] = field(default_factory=dict)
    """By key: the tool calls that have begun and not ended."""
    calls_waiting: set[str] = field(default_factory=set)
    """Those of them that wait for a person, or for their turn."""
    caller: "Execution | None" = field(
        default_factory=lambda: scope.execution if (scope := current_scope.get(None)) else None
    )
    """The execution whose tool called this node. It counts these model calls too."""
    answer_so_far: Callable[[], str] = str
    """What the main agent's model call in flight has streamed."""
    postponed: Postponed | None = None
    """Set when one of its agents has met an outage."""
    has_ended: bool = False
    """Set at a stop, for work that outlives its cancellation."""
    started: float = field(default_factory=time.monotonic)
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    @property
    def seconds_used(self) -> float:
        return self.seconds_before + time.monotonic() - self.started

    @property
    def guards_links(self) -> bool:
        """An answer with a schema is data for a program, which loads nothing."""
        return not self.config.output_schema and bool(self.exposure.outside())

    def safe_to_show(self, markdown: str) -> str:
        return without_made_up_links(markdown, self.exposure.is_seen) if self.guards_links else markdown

    def emit(self, event: Any) -> None:
        """Listeners are called on the execution's loop, whichever thread the event comes from."""
        if self.has_ended:
            return
        try:
            on_own_loop = asyncio.get_running_loop() is self.loop
        except RuntimeError:
            on_own_loop = False
        if on_own_loop:
            self.control.emit(event)
        elif not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self.control.emit, event)


@dataclass(frozen=True)
class Scope:
    """One agent at work: the main agent, or a subagent on one task. All per-run values are reached through it."""

    execution: Execution
    subagent: str | None = None
    delegation: "ToolUse | None" = None
    """The main agent's call that started this subagent."""
    calling: "ToolUse | None" = None
    is_acting: bool = False
    """Whether that call is an action."""

    @property
    def tool_use(self) -> "ToolUse":
        """The tool call that this code runs for."""
        assert self.calling is not None
        return self.calling

    @property
    def id(self) -> str | None:
        return self.delegation.key if self.delegation else None

    @property
    def agent(self) -> str:
        return self.subagent or self.execution.node_id

    @property
    def prompt(self) -> str:
        return self.execution.prompts.get(self.subagent or "", "")

    def emit(self, kind: type[AgentEvent], /, **fields: Any) -> None:
        if self.execution.control.listener:
            self.execution.emit(kind(node=self.execution.node_id, agent=self.agent, lane=self.id, **fields))

    async def warn(self, text: str) -> None:
        """Shown once, and kept in the result."""
        if not self.execution.journal.get(WARNINGS, text):
            await self.execution.journal.note(WARNINGS, text, True)
            self.emit(Notice, kind="warning", text=text)


@dataclass(frozen=True)
class ToolUse:
    """One tool call of one model reply."""

    reply_id: str
    place: int

    @property
    def key(self) -> str:
        """Unique and the same after a restart. Some providers' own call ids are neither."""
        return f"{self.reply_id}.{self.place}"


current_scope: ContextVar[Scope] = ContextVar("current_scope")
