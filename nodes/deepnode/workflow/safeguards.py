"""Checks of a whole workflow: spending limits that cannot be enforced, and what guests could do."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from deepnode.agent.config import AgentConfig
from deepnode.agent.policy.outlook import possible_tools
from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.catalog.trigger_webhook import WebhookConfig
from deepnode.spec.errors import Problem
from deepnode.spec.node import WiredNode
from deepnode.workflow.model import DailyLimits


class WiredWorkflow(Protocol):
    """The parts of a valid workflow that these checks read."""

    @property
    def nodes(self) -> Mapping[str, WiredNode]: ...

    @property
    def limits(self) -> DailyLimits: ...

    @property
    def upstream(self) -> Mapping[str, set[str]]: ...

    def sources(self, node_id: str, label: str = "") -> list[str]: ...


def safeguard_problems(workflow: WiredWorkflow) -> Iterator[Problem]:
    agents = {node.id: node.config for node in workflow.nodes.values() if isinstance(node.config, AgentConfig)}
    open_triggers = [node for node in workflow.nodes.values() if _admits_guests(node)]
    for node_id, config in agents.items():
        if unpriced := _unpriced(workflow, node_id):
            cause = f"{unpriced} of '{node_id}' has no known price, so its cost cannot be counted."
            fix = "Enter it under the model's Prices, or limit the messages ('daily_messages') instead."
            yield Problem(
                f"{cause} {fix}",
                f"limits.{workflow.limits.in_dollars[0]}",
                code="no_price",
                mentioned_nodes=(node_id,),
                mentioned_keys=("daily_messages",),
            )
        is_reached = any(trigger.id in workflow.upstream[node_id] for trigger in open_triggers)
        if is_reached and config.asks_for_approvals and config.approver == "user":
            message = "strangers would see the arguments of their own calls, and approve them. Choose the owner."
            yield Problem(message, "approver", node_id, "warning", "owner", "guests_approve")
    yield from _unchosen_behind_webhooks(workflow)
    pages = [trigger.id for trigger in open_triggers if isinstance(trigger.config, ChatConfig)]
    for node_id in pages[1:]:
        message = f"a workflow has one public page, and '{pages[0]}' has it. Turn this off."
        yield Problem(message, "public", node_id, mentioned_nodes=(pages[0],))


def _unchosen_behind_webhooks(workflow: WiredWorkflow) -> Iterator[Problem]:
    """Nobody watches a webhook, so its owner should know that each action would wait in the Inbox."""
    hooks = {
        node.id
        for node in workflow.nodes.values()
        if isinstance(node.config, WebhookConfig) and not node.config.trusted
    }
    unchosen: dict[str, None] = {}
    for agent in (node for node in workflow.nodes.values() if hooks and hooks & workflow.upstream[node.id]):
        if isinstance(agent.config, AgentConfig):
            wired = [workflow.nodes[source] for source in workflow.sources(agent.id, "tool")]
            for tool in possible_tools(agent.config, wired):
                node = tool.node or agent
                is_by_default = not agent.config.has_rule_for(tool.names)
                if tool.may_act and is_by_default and getattr(node.config, "after_outside_text", "ask") is None:
                    unchosen[node.id] = None
    message = (
        "a stranger may write a webhook's body, so each action that follows it waits for you. Choose to ask or allow. "
        "Allowing also holds after a web page, an attachment or any other outside text."
    )
    for node_id in unchosen:
        yield Problem(message, "after_outside_text", node_id, "warning", code="action_behind_webhook")


def _admits_guests(node: WiredNode) -> bool:
    return bool(node.spec.admits_guests and node.spec.admits_guests(node.config))


def has_priced_model(workflow: WiredWorkflow) -> bool:
    return any(has_price for node_id in workflow.nodes for _, has_price in _models_of(workflow, node_id))


def _unpriced(workflow: WiredWorkflow, node_id: str) -> str:
    if not workflow.limits.in_dollars:
        return ""  # The price list is slow to load.
    unpriced = (name for name, has_price in _models_of(workflow, node_id) if not has_price)
    return next((f"the model '{name}'" if name else "the model" for name in unpriced), "")


def _models_of(workflow: WiredWorkflow, node_id: str) -> Iterator[tuple[str, bool]]:
    """The name of each model that a node may call, and whether it has a price. The wired one's name is empty."""
    config = workflow.nodes[node_id].config
    other_names = config.model_names().values() if isinstance(config, AgentConfig) else ()
    for model in (workflow.nodes[source] for source in workflow.sources(node_id, "llm")):
        if model.spec.has_price:
            yield from ((name, model.spec.has_price(model.config, name)) for name in ("", *other_names))
