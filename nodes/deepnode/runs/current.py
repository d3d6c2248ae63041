"""The run that a tool is called in, for the tools that act on its conversation."""

from contextvars import ContextVar
from dataclasses import dataclass

from deepnode.spec.control import RunContext
from deepnode.spec.triggers import Message


@dataclass(frozen=True)
class CurrentRun:
    message: Message
    workflow_timezone: str
    has_server: bool
    context: RunContext


current_run: ContextVar[CurrentRun] = ContextVar("current_run")
