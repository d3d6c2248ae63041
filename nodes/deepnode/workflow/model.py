"""Workflow file, format 1."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from deepnode.expressions.zones import zone_named
from deepnode.spec.config import Name, NodeConfig, Trimmed
from deepnode.spec.errors import Problem
from deepnode.spec.limits import WORKFLOW_EDGES, WORKFLOW_NODES

FORMAT = 1
DEFAULT_PORT = "output"


def _node_id(value: str) -> str:
    if not re.fullmatch(r"[\w-]{1,100}", value):
        raise ValueError("an id has up to 100 letters, digits, '_' and '-'. Put free text in 'label'.")
    return value


def _known_format(value: int) -> int:
    if value != FORMAT:
        fix = "Upgrade deepnode." if value > FORMAT else f"Set it to {FORMAT}."
        raise ValueError(f"the file has format {value}, and this deepnode reads format {FORMAT}. {fix}")
    return value


class Position(NodeConfig):
    """Where a node is on the canvas."""

    x: float
    y: float


class Node(NodeConfig):
    """A node of a workflow."""

    id: Annotated[Name, AfterValidator(_node_id)] = Field(description="A unique name, which edges and expressions use.")
    type: Annotated[Name, AfterValidator(str.lower)] = Field(description="The node type.")
    config: dict[str, Any] = Field({}, description="Its settings.")
    label: Trimmed = Field("", description="Its name on the canvas.")
    position: Position | None = Field(None, description="Its `x` and `y` on the canvas.")
    version: int = Field(1, ge=1, description="The version of the node type that it was saved with.")


class Edge(NodeConfig):
    """A connection between two nodes."""

    source: Name = Field(description="The id of the node that it leaves.")
    target: Name = Field(description="The id of the node that it enters.")
    label: Annotated[Trimmed, AfterValidator(str.lower)] = Field(
        "", description="`llm` connects a model and `tool` a tool. Without a label, messages flow along it."
    )
    port: Name = Field(
        DEFAULT_PORT,
        description="The source's port that it carries. `files` arrive as attachments, and others as text.",
    )


class DailyLimits(NodeConfig):
    """What a workflow may use in a day of its time zone."""

    user_daily_messages: int | None = Field(None, ge=0, description="The most messages from one user.")
    user_daily_cost_usd: float | None = Field(None, ge=0, description="The most that one user's runs may cost.")
    daily_messages: int | None = Field(None, ge=0, description="The most messages from all users together.")
    daily_cost_usd: float | None = Field(None, ge=0, description="The most that all runs together may cost.")

    @property
    def in_dollars(self) -> list[str]:
        return [name for name in ("user_daily_cost_usd", "daily_cost_usd") if getattr(self, name) is not None]


class Workflow(NodeConfig):
    """A deepnode workflow."""

    format: Annotated[int, AfterValidator(_known_format)] = Field(description="Always 1.")
    id: Name = Field(max_length=200, description="Keeps its conversations and files apart from other workflows'.")
    name: Trimmed = Field("", description="The name that the canvas shows.")
    description: Trimmed = Field("", description="What it does. A chat bot introduces itself with this.")
    active: bool = Field(False, description="Whether a server should start its triggers. `deepnode run` ignores it.")
    paused: bool = Field(
        False, description="Whether a server stops its triggers, and refuses every message but those for the draft."
    )
    timezone: Annotated[Name, AfterValidator(lambda name: name if name == "UTC" else zone_named(name).key)] = Field(
        "UTC",
        description="The time zone of the daily limits, and of users who have none, such as `Europe/Berlin`.",
    )
    limits: DailyLimits = Field(
        DailyLimits(),
        description="Daily limits on messages and cost. With no total set, guests together get 1,000 messages and $10.",
    )
    retention_days: int | None = Field(
        None,
        ge=1,
        le=36_500,
        description="The server erases a conversation, with its runs, once it has been idle for this many days.",
    )
    nodes: list[Node] = Field(max_length=WORKFLOW_NODES, description="The nodes.")
    edges: list[Edge] = Field(
        [],
        max_length=WORKFLOW_EDGES,
        description="The connections. Their order is the order of inputs and tools.",
    )


def size_problems(document: Mapping[str, Any]) -> list[Problem]:
    """Found before any node or edge is read."""
    return [
        Problem(f"there are {len(given)}; the limit is {limit}. Split the workflow.", key, code="invalid_value")
        for key, limit in (("nodes", WORKFLOW_NODES), ("edges", WORKFLOW_EDGES))
        if isinstance(given := document.get(key), list) and len(given) > limit
    ]
