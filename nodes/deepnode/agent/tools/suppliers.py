"""Which tools could give the value that a failed lookup needed, going by their descriptions."""

import re
from collections.abc import Sequence

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool

from deepnode.agent.tools.traits import argument_names, is_read_only, traits_of

# An argument's name is repeated to the model in the user's role, so it must be no more than a name.
_PLAIN_NAME = re.compile(r"[\w-]{1,40}")
_FILE_PATH = re.compile(r"/\S+\.\w+")
_MOST_SUPPLIERS = 3


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return set(re.findall(r"[^\W_]+", spaced.casefold()))


def _is_wired_lookup(tool: BaseTool) -> bool:
    return is_read_only(tool) and not traits_of(tool).is_built_in


def _gives(tool: BaseTool, argument: str) -> bool:
    """A tool that takes the argument may mention it too, but does not give it."""
    taken = [_words(name) for name in argument_names(tool) or ()]
    return _words(argument) <= _words(tool.description) and _words(argument) not in taken


def suppliers(call: ToolCall, error: str, offered: Sequence[BaseTool]) -> tuple[str, list[str]] | None:
    """The argument whose value the error quotes, and the read-only tools that could give a better one."""
    lookups = {tool.name: tool for tool in offered if _is_wired_lookup(tool)}
    if lookups.pop(call["name"], None) is None:
        return None
    for argument, value in call["args"].items():
        is_quoted = isinstance(value, str | int) and value != "" and str(value) in error
        if not (is_quoted and _PLAIN_NAME.fullmatch(argument) and _words(argument)):
            continue
        if _FILE_PATH.fullmatch(str(value)) and "path" not in _words(argument):
            names = [tool.name for tool in offered if tool.name == "read_file"]
        else:
            names = [name for name, tool in lookups.items() if _gives(tool, argument)]
        if 0 < len(names) <= _MOST_SUPPLIERS:
            return argument, names
    return None
