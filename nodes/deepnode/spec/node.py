"""The declaration of a node type, and what a node is given when it is checked, built and run."""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from deepnode.spec.channel_config import WHO_IS_LET_IN, ChannelConfig
from deepnode.spec.config import NodeConfig
from deepnode.spec.control import Control
from deepnode.spec.errors import ConfigError, Problem, setting_error
from deepnode.spec.services import Endpoint, Service
from deepnode.spec.steps import StepInput, StepResult
from deepnode.spec.storage_handle import StorageHandle
from deepnode.spec.triggers import Trigger

Kind = Literal["trigger", "step", "model", "tool"]
PortType = Literal["MESSAGES", "STRING", "ARRAY", "OBJECT", "FILES"]

Step = Callable[[StepInput, Control], Awaitable[StepResult | dict[str, Any]]]
"""A built trigger or step."""


@dataclass(frozen=True)
class Port:
    name: str
    type: PortType
    description: str
    required: bool = False


@dataclass(frozen=True)
class Handle:
    """Where sub-components, such as a model or tools, are wired in."""

    label: str
    title: str
    accepts: Kind
    color: str
    required: bool = False
    max_edges: int | None = None


@dataclass(frozen=True)
class Look:
    color: str = "#64748b"
    icon: str = "cube"
    """A Font Awesome solid icon."""
    width: int = 200
    keywords: tuple[str, ...] = ()
    """Other words, in lower case, by which the palette finds it."""


@dataclass(frozen=True)
class WiredNode:
    """A sub-component as validation sees it, before anything is built."""

    id: str
    spec: NodeSpec
    config: NodeConfig


class FindCredential(Protocol):
    def __call__(self, name: str, service: Service | str = "http", url: str = "") -> Endpoint:
        """`url` is where the node will send the key. A key that was stored for another URL is refused."""


def _no_credential(name: str, service: Service | str = "http", url: str = "") -> Endpoint:
    raise setting_error("credential", "no stored keys can be read here.")


@dataclass(frozen=True)
class BuildContext:
    """What a node is built with. `NodeFiles`, `Folder`, `Embedder` and `Reminders` are opened with it."""

    node_id: str
    workflow_id: str
    base_dir: Path
    """Where relative paths in settings start."""
    storage: StorageHandle
    """To pass on to `build_deep_agent`."""
    wired: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """What the sub-components built, by handle label, in edge order."""
    credential: FindCredential = _no_credential
    """Reads a stored key by its name. From then on, the key is removed from all errors, events and logs."""
    wired_nodes: Mapping[str, Sequence[WiredNode]] = field(default_factory=dict)
    """The nodes that built `wired`, in the same order."""
    timezone: str = "UTC"
    """The workflow's time zone."""


@dataclass(frozen=True, kw_only=True)
class NodeSpec:
    """A node type. Register one under the `deepnode.nodes` entry point."""

    type: str
    kind: Kind
    title: str
    description: str
    build: Callable[[Any, BuildContext], Any]
    """From the settings to a chat model, a tool or list of tools, or a Step, as `kind` says."""
    config: builtins.type[NodeConfig] = NodeConfig
    version: int = 1
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    handles: tuple[Handle, ...] = ()
    look: Look = Look()
    check: Callable[[Any, Mapping[str, Sequence[WiredNode]]], Iterable[Problem]] | None = None
    """Finds the problems that depend on what is wired, given by handle label."""
    tool_names: Callable[[Any], Sequence[str] | None] | None = None
    """The tools that a tool node will build, or that a step has of its own. None means not known yet."""
    has_price: Callable[[Any, str], bool] | None = None
    """For a model node: whether the named model has a price. An empty name means the node's own."""
    branches: str = ""
    """For a step that branches: the name of its list setting, whose items each name a `port`."""
    takes_attachments: bool = True
    service: Service | None = None
    """The kind of credential that it brings, if it has its own."""
    start: Callable[[Any, BuildContext], Trigger] | None = None
    """Makes the Trigger that the server runs. It is called after each edit, so it must be quick."""
    admits_guests: Callable[[Any], bool] | None = None
    """For a trigger: whether these settings let strangers in."""
    acts_at_once: tuple[str, ...] = ()
    """For a trigger: its key, and the settings that say who is let in. They do not wait for a draft to go live."""
    migrate: Callable[[dict[str, Any], int], Mapping[str, Any]] | None = None
    """From the settings as an older version saved them, and that version, to today's settings."""

    def migrated(self, settings: Any, version: int) -> Any:
        """The settings of a node that was saved with this version, as today's version takes them."""
        if version >= self.version or self.migrate is None:
            return settings
        try:
            return dict(self.migrate(deepcopy(dict(settings or {})), version))
        except Exception as error:
            cause = f"its settings cannot be carried over from version {version}. {type(error).__name__}: {error}"
            raise ConfigError([Problem(cause, code="failed_migration")]) from None

    def outputs_for(self, config: NodeConfig) -> list[Port]:
        named = dict.fromkeys(item.port for item in getattr(config, self.branches)) if self.branches else {}
        return [*(Port(name, "STRING", "A branch.") for name in named), *self.outputs]

    def declaration(self) -> dict[str, Any]:
        """All that a canvas needs to draw the node and its settings, as JSON."""
        return {
            "type": self.type,
            "kind": self.kind,
            "version": self.version,
            "title": self.title,
            "description": self.description,
            "look": asdict(self.look),
            "inputs": [asdict(port) for port in self.inputs],
            "outputs": [asdict(port) for port in self.outputs],
            "branches": self.branches,
            "listens": self.start is not None,
            "acts_at_once": list(self.acts_at_once),
            "service": self.service and self.service.name,
            "handles": [asdict(handle) for handle in self.handles],
            "config": self.config.model_json_schema(),
        }


def trigger_spec(**fields: Any) -> NodeSpec:
    """A trigger's declaration, from the fields of a NodeSpec. Its ports and its `build` are those of all triggers."""
    payload = "The message's `text`, `user`, `chat`, the names of its `files`, and its own payload."
    outputs = (
        Port("output", "STRING", "The message."),
        Port("text", "STRING", "The same, under the name that `trigger.text` has."),
        Port("payload", "OBJECT", payload),
    )
    config = fields.get("config", NodeConfig)
    acts_at_once = ["credential"] if fields.get("service") and "credential" in config.model_fields else []
    if issubclass(config, ChannelConfig):
        fields.setdefault("admits_guests", lambda config: config.allow_everyone)
        acts_at_once += WHO_IS_LET_IN
    fields["acts_at_once"] = (*acts_at_once, *fields.get("acts_at_once", ()))
    return NodeSpec(kind="trigger", build=lambda _config, _context: _pass_on, outputs=outputs, **fields)


async def _pass_on(given: StepInput, _control: Control) -> StepResult:
    text = given.payload["text"]
    return StepResult({"output": text, "text": text, "payload": dict(given.payload)})
