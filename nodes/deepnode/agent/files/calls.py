"""What one call of a file tool found out. deepagents' tools pass on text alone, so it travels beside them."""

from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class FileCall:
    is_mistake: bool = False
    suggested: list[str] = field(default_factory=list)
    """The paths that the model may have meant."""
    read: str = ""
    images: list[str] = field(default_factory=list)


file_call: ContextVar[FileCall] = ContextVar("file_call")
