"""Finds the trigger nodes of a stored workflow, and builds the trigger of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from deepnode.plumbing.redaction import redact
from deepnode.spec.config import NodeConfig, parse_config
from deepnode.spec.errors import ConfigError, DeepNodeError, Problem, StorageError
from deepnode.spec.identity import node_thread_id
from deepnode.spec.node import NodeSpec
from deepnode.spec.registry import node_types
from deepnode.spec.triggers import Trigger
from deepnode.storage.storage import Storage
from deepnode.workflow.building import build_context


@dataclass(frozen=True)
class Binding:
    """A trigger, with the node and the workflow that it was built from."""

    trigger: Trigger
    source: str
    spec: NodeSpec
    config: NodeConfig
    node_id: str
    document: Mapping[str, Any]
    """It may have problems, as it does in the middle of an edit. The trigger stays up."""
    credentials_version: bytes

    @property
    def place(self) -> tuple[str, str]:
        return self.document["id"], self.node_id

    @property
    def timezone(self) -> str:
        return str(self.document.get("timezone") or "UTC")

    def can_go_on_as(self, new: "Binding") -> bool:
        is_unchanged = (self.config, self.credentials_version) == (new.config, new.credentials_version)
        return self.place == new.place and (is_unchanged or self.trigger == new.trigger)


def listening_nodes(document: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The triggers that the server has to start. A chat trigger needs no start."""
    return [node for node in document["nodes"] if (spec := node_types().get(node["type"])) and spec.start]


def is_listening(document: Mapping[str, Any]) -> bool:
    """Whether its triggers are to be at work."""
    return bool(document.get("active")) and not document.get("paused")


def bind(document: Mapping[str, Any], node: Mapping[str, Any], storage: Storage, credentials_version: bytes) -> Binding:
    """Blocking. Raises what keeps the trigger from starting."""
    spec = node_types()[node["type"]]
    config = parse_config(spec.config, spec.migrated(node.get("config", {}), node.get("version", 1)))
    if problems := [each for each in (spec.check(config, {}) if spec.check else ()) if each.severity == "error"]:
        raise ConfigError(problems)
    context = build_context(node["id"], document["id"], storage.home, storage, {})
    trigger = spec.start(config, context) if spec.start else None
    if not isinstance(trigger, Trigger):
        raise DeepNodeError(f"The 'start' of {spec.type} has to return a Trigger, not {type(trigger).__name__}.")
    source = str(trigger.source) or f"{spec.type}:{node_thread_id(document['id'], node['id'])}"
    return Binding(trigger, source, spec, config, node["id"], document, credentials_version)


def start_problems(document: Mapping[str, Any], storage: Storage) -> list[Problem]:
    """Blocking. What would keep its triggers from starting, such as a missing token. It connects none of them."""
    problems = []
    for node in listening_nodes(document):
        try:
            bind(document, node, storage, b"")
        except StorageError:
            raise
        except ConfigError as error:
            problems += [problem.at(node["id"]) for problem in error.problems]
        except Exception as error:
            problems.append(Problem(cause_of(error), node=node["id"]))
    return problems


def cause_of(error: BaseException) -> str:
    """A sentence for the node and the log."""
    if isinstance(error, ConfigError):
        cause = error.problems[0].message
    else:
        cause = str(error) if isinstance(error, DeepNodeError) else f"{type(error).__name__}: {error}"
    return redact(cause[:1].upper() + cause[1:])
