"""Gives wired tools unique names that every provider accepts."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Final

from deepnode.agent.config import AgentConfig

FILE_TOOLS: Final = ("ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep")
READING_TOOLS: Final = ("ls", "read_file", "glob", "grep")
CHANGING_TOOLS: Final = ("write_file", "edit_file", "delete")
LOAD_TOOLS: Final = "load_tools"
ASK_USER: Final = "ask_user"
HAND_OVER: Final = "hand_over"
SEARCH_CONVERSATIONS: Final = "search_conversations"
TASK_TOOLS: Final = ("list_tasks", "cancel_task")
ALL_BUILT_IN: Final = (
    *FILE_TOOLS,
    "write_todos",
    "execute",
    "reflect",
    "task",
    *TASK_TOOLS,
    LOAD_TOOLS,
    ASK_USER,
    HAND_OVER,
    SEARCH_CONVERSATIONS,
)
_LONGEST = 64


def file_tool_names(config: AgentConfig) -> list[str]:
    """`read_file` is always among them: an attachment can bring it."""
    if config.enable_filesystem:
        return list(FILE_TOOLS)
    reading = READING_TOOLS if config.read_only_folders else ["read_file"]
    return [*reading, *(["edit_file"] if config.memory_files else [])]


def built_in_tools(config: AgentConfig) -> list[str]:
    return [
        *(["write_todos"] if config.enable_todos else []),
        *file_tool_names(config),
        *(["execute"] if config.enable_execute else []),
        *(["reflect"] if config.enable_reflection else []),
        *([ASK_USER] if config.enable_questions else []),
        *([HAND_OVER] if config.enable_handover else []),
        *([SEARCH_CONVERSATIONS] if config.enable_recall else []),
        *(["task"] if config.subagents else []),
        *(TASK_TOOLS if config.background_subagents else []),
        *([LOAD_TOOLS] if config.enable_tool_search else []),
    ]


def safe_name(name: str) -> str:
    if re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{_LONGEST - 1}}}", name):
        return name
    letters = unicodedata.normalize("NFKD", name.replace("ß", "ss")).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_-")
    return (plain if plain[:1].isalpha() else f"tool_{plain}".rstrip("_"))[:_LONGEST]


class ToolNames:
    """Settings may name a tool as it was wired, or as the model sees it."""

    def __init__(self, wired: Sequence[str], config: AgentConfig) -> None:
        self.wired = list(wired)
        self.built_in = built_in_tools(config)
        taken = set(self.built_in)
        given: dict[int, str] = {}
        # Names that are already fine go first, so that no renamed tool takes one of them.
        for index, name in sorted(enumerate(wired), key=lambda pair: safe_name(pair[1]) != pair[1]):
            base = unique = safe_name(name)
            copy = 1
            while unique in taken or (unique != name and unique in wired):
                copy += 1
                unique = f"{base[: _LONGEST - 4]}_{copy}"
            taken.add(unique)
            given[index] = unique
        self.offered = [given[index] for index in range(len(wired))]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each wired tool's offered name, and the one that it was wired with."""
        return list(zip(self.offered, self.wired, strict=True))

    @property
    def of_each_tool(self) -> list[Sequence[str]]:
        return [*self.pairs, *([name] for name in self.built_in)]

    def select(self, names: Iterable[str] | None) -> list[str]:
        """The offered names of the wired tools that these names mean; None means all."""
        if names is None:
            return list(self.offered)
        wanted = set(names)
        return [offered for offered, wired in self.pairs if wired.strip() in wanted or offered in wanted]
