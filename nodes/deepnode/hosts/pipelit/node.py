"""The factory that Pipelit calls for every job of a `deep_agent` node."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from deepnode import ConfigError, Conversation, DeepNodeError, Problem, build_deep_agent
from deepnode.hosts.limitations import unenforceable
from deepnode.hosts.pipelit import host, records
from deepnode.hosts.pipelit.dropped_config import unseen_loss
from deepnode.hosts.pipelit.exchange import Exchange
from deepnode.hosts.pipelit.progress import Progress
from deepnode.hosts.pipelit.settings import conflicts, read_settings
from deepnode.hosts.pipelit.state import agent_state, counted_usage, host_result
from deepnode.hosts.pipelit.wiring import read_wiring

State = Mapping[str, Any]
Step = Callable[[State], dict[str, Any]]


def build_node(own_factory: Callable[[Any], Step], node: Any) -> Step:
    """Built anew each time, so that an edited tool, credential or workspace counts at once."""
    if str((node.component_config.extra_config or {}).get("use_deepnode")).lower() == "false":
        return own_factory(node)
    try:
        return _Job(node).run
    except DeepNodeError as error:
        # When a factory raises, Pipelit fails the execution but leaves the node's badge spinning.
        failed = {"node_id": node.node_id, "status": "failed", "error": str(error), "error_code": type(error).__name__}
        host.broadcast(f"workflow:{node.workflow.slug}", "node_status", failed)
        raise


class _Job:
    def __init__(self, node: Any) -> None:
        extra = node.component_config.extra_config or {}
        self._node = node
        self._settings = read_settings(extra, node.component_config.system_prompt or "")
        if problems := [*unseen_loss(extra), *unenforceable(self._settings.config, "Pipelit"), *conflicts(extra)]:
            raise ConfigError(problem.at(node.node_id) for problem in problems)
        self._wiring = read_wiring(node, self._settings)
        longest = self._seconds("max_wall_time", host.DEFAULT_MAX_WALL_TIME)
        self._watchdog = host.ActivityWatchdog(
            self._seconds("inactivity_timeout", host.DEFAULT_INACTIVITY_TIMEOUT), longest
        )
        self._build = partial(
            build_deep_agent,
            model=self._wiring.model,
            tools=self._wiring.tools,
            prices=self._wiring.prices,
            node_id=node.node_id,
            workflow_id=node.workflow_id,
            storage=records.storage(),
        )
        self._config = {"max_seconds": longest, **self._wiring.config}
        self._agent = self._build(self._config)

    def _seconds(self, setting: str, default: int) -> int:
        given = (self._node.component_config.extra_config or {}).get(setting) or default
        try:
            return max(int(given), 1)
        except (TypeError, ValueError):
            problem = Problem(f"should be a number of seconds, but is {given!r}.", setting, self._node.node_id)
            raise ConfigError([problem]) from None

    def run(self, state: State) -> dict[str, Any]:
        node = self._node
        # Pipelit tries a failed node three more times, which would repeat the turn's tool calls.
        if error := records.earlier_failure(state, node.node_id):
            raise DeepNodeError(error)
        progress = Progress(
            node.node_id, node.workflow.slug, state["execution_id"], self._wiring.tool_nodes, self._watchdog
        )
        self._watchdog.start()
        try:
            result = self._exchange(state, progress)
        except Exception as error:  # Such as the watchdog's time-out.
            records.note_failure(state, node.node_id, str(error) or type(error).__name__, progress.usage)
            raise
        finally:
            self._watchdog.stop()
        if result["_status"] == "failed":
            records.note_failure(state, node.node_id, result["_error"], counted_usage(result["usage"]))
            raise DeepNodeError(result["_error"])
        if result["_status"] == "waiting":
            records.note_question(result["_approvals"] or result["_questions"], state["execution_id"], node.workflow_id)
        progress.say(result["output"])
        return host_result(result, state)

    def _exchange(self, state: State, progress: Progress) -> dict[str, Any]:
        node, is_child = self._node, state.get("_is_child_execution")
        # As with Pipelit's own node, a child workflow stays out of the user's conversation.
        agent = self._build({**self._config, "conversation_memory": False}) if is_child else self._agent
        exchange = Exchange(agent, agent_state(state, self._settings), progress.show)
        if is_child or state.get("loop"):
            return exchange.unattended()
        conversation = Conversation(state, workflow_id=node.workflow_id, storage=records.storage())
        own = (node.node_id, self._config.get("conversation_memory", False))
        waiting = [turn for turn in conversation.waiting() if (turn.node_id, turn.is_remembered) == own]
        text = str((state.get("trigger") or {}).get("text") or "")
        return exchange.with_person(text, waiting, partial(records.how_asked, state["execution_id"]))
