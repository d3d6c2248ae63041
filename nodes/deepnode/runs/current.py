"""The run that a tool is called in, for the tools that act on its conversation."""

from contextvars import ContextVar
from dataclasses import dataclass

from deepnode.spec.triggers import Message


@dataclass(frozen=True)
class CurrentRun:
    message: Message
    timezone: str
    has_server: bool


current_run: ContextVar[CurrentRun] = ContextVar("current_run")
