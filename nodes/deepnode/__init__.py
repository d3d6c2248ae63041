"""A Deep Agent node for no-code workflow canvases. What this module exports is the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deepnode.agent.api.conversation import Conversation, Waiting
    from deepnode.agent.api.node import DeepAgentNode, build_deep_agent
    from deepnode.agent.declaration import SPEC as DEEP_AGENT
    from deepnode.conversations.pauses import approval_in_parts, ask_in_words, read_decisions
    from deepnode.conversations.words import CHAT_COMMANDS
    from deepnode.expressions.cron import now_in
    from deepnode.expressions.rendering import render_setting
    from deepnode.languages.catalogues import Language, best_language
    from deepnode.languages.notices import Notice
    from deepnode.providers.embeddings import Embedder
    from deepnode.providers.failures import ProviderError
    from deepnode.schedules.reminders import Reminder, Reminders
    from deepnode.spec import events
    from deepnode.spec.actions import OutcomeUnknownError
    from deepnode.spec.channel_config import ChannelConfig
    from deepnode.spec.channels import (
        Address,
        Arrival,
        Channel,
        ChannelContext,
        Part,
        Pending,
        Progress,
        Recipient,
        Reply,
        UndeliverableError,
    )
    from deepnode.spec.config import Hint, NodeConfig
    from deepnode.spec.connections import ConnectedTools
    from deepnode.spec.control import Control
    from deepnode.spec.errors import (
        ConfigError,
        DeepNodeError,
        InputError,
        Problem,
        StorageError,
        TooLargeError,
        UnauthorizedError,
    )
    from deepnode.spec.identity import Speaker
    from deepnode.spec.node import BuildContext, Handle, Look, NodeSpec, Port, Step, trigger_spec
    from deepnode.spec.services import Endpoint, Service
    from deepnode.spec.steps import StepInput, StepResult
    from deepnode.spec.tool_settings import ActingToolConfig, Carried, SignInNeededError, ToolConfig, TrustedToolConfig
    from deepnode.spec.triggers import Message, Trigger, TriggerContext
    from deepnode.spec.usage import Usage
    from deepnode.spec.user import User, current_user
    from deepnode.storage.node_files import NodeFiles
    from deepnode.storage.node_folder import Folder
    from deepnode.storage.storage import Storage

__all__ = [
    "CHAT_COMMANDS",
    "DEEP_AGENT",
    "ActingToolConfig",
    "Address",
    "Arrival",
    "BuildContext",
    "Carried",
    "Channel",
    "ChannelConfig",
    "ChannelContext",
    "ConfigError",
    "ConnectedTools",
    "Control",
    "Conversation",
    "DeepAgentNode",
    "DeepNodeError",
    "Embedder",
    "Endpoint",
    "Folder",
    "Handle",
    "Hint",
    "InputError",
    "Language",
    "Look",
    "Message",
    "NodeConfig",
    "NodeFiles",
    "NodeSpec",
    "Notice",
    "OutcomeUnknownError",
    "Part",
    "Pending",
    "Port",
    "Problem",
    "Progress",
    "ProviderError",
    "Recipient",
    "Reminder",
    "Reminders",
    "Reply",
    "Service",
    "SignInNeededError",
    "Speaker",
    "Step",
    "StepInput",
    "StepResult",
    "Storage",
    "StorageError",
    "TooLargeError",
    "ToolConfig",
    "Trigger",
    "TriggerContext",
    "TrustedToolConfig",
    "UnauthorizedError",
    "UndeliverableError",
    "Usage",
    "User",
    "Waiting",
    "approval_in_parts",
    "ask_in_words",
    "best_language",
    "build_deep_agent",
    "current_user",
    "events",
    "now_in",
    "read_decisions",
    "render_setting",
    "trigger_spec",
]

# Imported on first use: the agent's libraries take seconds to load, and the CLI often needs none.
_HOMES = {
    "agent.api.conversation": ("Conversation", "Waiting"),
    "agent.api.node": ("DeepAgentNode", "build_deep_agent"),
    "conversations.pauses": ("approval_in_parts", "ask_in_words", "read_decisions"),
    "conversations.words": ("CHAT_COMMANDS",),
    "languages.catalogues": ("Language", "best_language"),
    "languages.notices": ("Notice",),
    "spec.channel_config": ("ChannelConfig",),
    "spec.actions": ("OutcomeUnknownError",),
    "spec.config": ("Hint", "NodeConfig"),
    "spec.connections": ("ConnectedTools",),
    "spec.services": ("Endpoint", "Service"),
    "spec.control": ("Control",),
    "spec.errors": (
        "ConfigError",
        "DeepNodeError",
        "InputError",
        "Problem",
        "StorageError",
        "TooLargeError",
        "UnauthorizedError",
    ),
    "expressions.cron": ("now_in",),
    "expressions.rendering": ("render_setting",),
    "spec.node": ("BuildContext", "Handle", "Look", "NodeSpec", "Port", "Step", "trigger_spec"),
    "spec.channels": (
        "Address",
        "Arrival",
        "Channel",
        "ChannelContext",
        "Part",
        "Pending",
        "Progress",
        "Recipient",
        "Reply",
        "UndeliverableError",
    ),
    "spec.identity": ("Speaker",),
    "spec.tool_settings": ("ActingToolConfig", "Carried", "SignInNeededError", "ToolConfig", "TrustedToolConfig"),
    "spec.triggers": ("Message", "Trigger", "TriggerContext"),
    "spec.steps": ("StepInput", "StepResult"),
    "spec.usage": ("Usage",),
    "spec.user": ("User", "current_user"),
    "providers.embeddings": ("Embedder",),
    "providers.failures": ("ProviderError",),
    "schedules.reminders": ("Reminder", "Reminders"),
    "storage.node_files": ("NodeFiles",),
    "storage.node_folder": ("Folder",),
    "storage.storage": ("Storage",),
}


def __getattr__(name: str) -> Any:
    if name == "DEEP_AGENT":
        return import_module("deepnode.agent.declaration").SPEC
    if name == "events":
        return import_module("deepnode.spec.events")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"deepnode.{module}"), name)
    raise AttributeError(f"module 'deepnode' has no attribute {name!r}")
