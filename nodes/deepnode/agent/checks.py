"""The mistakes in a deep_agent's settings that only show beside what is wired to it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.paths import CONVERSATION_FOLDERS, SCRATCH, SKILLS, normalise, top_folder
from deepnode.agent.files.permissions import names_a_folder
from deepnode.agent.shell.bubblewrap import SANDBOX_FOLDERS, sandbox_trouble
from deepnode.agent.tools.names import FILE_TOOLS, ToolNames
from deepnode.spec.errors import Problem, suggest
from deepnode.spec.lookups import KNOWLEDGE
from deepnode.storage.files import is_within

_UNCLOSED = re.compile(r"\[[^\]]*$|\{[^}\]]*$")
_SWITCHES = {"write_todos": "enable_todos", "task": "subagents", "execute": "enable_execute"} | dict.fromkeys(
    FILE_TOOLS, "enable_filesystem"
)


def _named(setting: str) -> str:
    """As the form and as a file name it."""
    return f"{AgentConfig.model_fields[setting].title} ('{setting}')"


def find_problems(
    config: AgentConfig, wired_tools: Sequence[str] | None, has_price: Callable[[str], bool] | None
) -> Iterator[Problem]:
    """Either of the last two is None when it cannot be known yet."""
    yield from _repeated_subagents(config)
    yield from _bad_paths(config, "initial_files", config.initial_files if config.enable_filesystem else ())
    yield from _bad_paths(config, "memory_files", config.memory_files)
    yield from _bad_paths(config, "read_only_folders", config.read_only_folders)
    yield from _clashing_folders(config)
    yield from _unclosed_patterns(config)
    if config.enable_recall and not config.conversation_memory:
        message = f"there is nothing to recall without memory. Turn on {_named('conversation_memory')}."
        yield Problem(message, "enable_recall", mentioned_keys=("conversation_memory",))
    if config.enable_execute:
        yield from _shell_problems(config)
    if wired_tools is not None:
        yield from _unknown_tools(config, ToolNames(wired_tools, config))
    if has_price and config.max_cost_usd is not None:
        for name in dict.fromkeys(["", *config.model_names().values()]):
            if not has_price(name):
                model = f"the model '{name}'" if name else "the connected model"
                fix = f"Enter it under the model's Prices ('prices'), or set a {_named('max_total_tokens')} instead."
                cause = f"{model} has no known price, so its cost cannot be counted."
                keys = ("prices", "max_total_tokens")
                yield Problem(f"{cause} {fix}", "max_cost_usd", code="no_price", mentioned_keys=keys)


def _repeated_subagents(config: AgentConfig) -> Iterator[Problem]:
    names = [helper.name for helper in config.subagents]
    for index, name in enumerate(names):
        if name in names[:index]:
            yield Problem(f"two subagents are named '{name}'. Rename one.", f"subagents[{index}].name")


def _clashing_folders(config: AgentConfig) -> Iterator[Problem]:
    taken = [SCRATCH, SKILLS, KNOWLEDGE, *(SANDBOX_FOLDERS if config.enable_execute else ())]
    written = [*config.memory_files, *(config.initial_files if config.enable_filesystem else ())]
    with suppress(OSError):  # A path that cannot be used has its own problem.
        taken += map(normalise, written)
        for path in map(normalise, config.read_only_folders):
            if path != "/" and (other := next((t for t in taken if is_within(path, t) or is_within(t, path)), "")):
                yield Problem(
                    f"'{path}' overlaps '{other}', which is in use. Choose another path.", "read_only_folders"
                )
            taken.append(path)


def _unclosed_patterns(config: AgentConfig) -> Iterator[Problem]:
    for index, rule in enumerate(config.permissions):
        for path in filter(_UNCLOSED.search, rule.paths):
            fix = "Close it, or write [[] for a [ that is part of a name."
            yield Problem(f"'{path}' opens a bracket and never closes it. {fix}", f"permissions[{index}].paths")


def _shell_problems(config: AgentConfig) -> Iterator[Problem]:
    if not config.enable_filesystem:
        message = f"the shell works on the agent's files. Turn on {_named('enable_filesystem')}."
        yield Problem(message, "enable_execute", mentioned_keys=("enable_filesystem",))
    if any(rule.mode != "allow" for rule in config.permissions):
        yield Problem("a shell would bypass the permissions. Remove the rules, or turn it off.", "enable_execute")
    for index, rule in enumerate(config.permissions):
        for path in filter(names_a_folder, rule.paths if rule.mode == "allow" else ()):
            cause = f"a command could move any folder to where '{path}' is allowed"
            yield Problem(f"{cause}. Write only the name, such as .env.", f"permissions[{index}].paths")
    if trouble := sandbox_trouble():
        yield Problem(f"the shell needs a sandbox, but {trouble}", "enable_execute")


def _bad_paths(config: AgentConfig, setting: str, paths: Iterable[str]) -> Iterator[Problem]:
    reserved = (*CONVERSATION_FOLDERS, *([SKILLS] if config.skills else []))
    for path in paths:
        try:
            clean = normalise(path)
        except OSError as error:
            yield Problem(f"{path!r} cannot be used: {error.strerror}. Choose another path.", setting)
            continue
        if clean == "/" or top_folder(clean) in reserved:
            cause = f"{path!r} is reserved" if path else "a path is empty"
            yield Problem(f"{cause}. Choose a path such as /notes.md.", setting)


def _unknown_tools(config: AgentConfig, names: ToolNames) -> Iterator[Problem]:
    choices = {f"subagents[{index}].tools": helper.tools for index, helper in enumerate(config.subagents)}
    # The default names a tool that need not be wired.
    if (config.enable_grading or config.enable_reflection) and config.lookup_tools != ["web_search"]:
        choices["lookup_tools"] = config.lookup_tools
    for setting, chosen in {"lead_tools": config.lead_tools, **choices}.items():
        for name in chosen or ():
            if names.select([name]):
                continue
            if name in _SWITCHES:
                fix = f"It is built in, and comes with {_named(_SWITCHES[name])}. Remove it from this list."
            else:
                fix = suggest(name, names.offered) if names.offered else "Connect it, or remove the name."
            yield _unknown_tool(name, f"no connected tool is named '{name}'. {fix}", setting)
    for name in config.require_approval:
        if name in names.built_in or names.select([name]):
            continue
        if name in _SWITCHES:
            fix = f"It needs {_named(_SWITCHES[name])}. Set that, or remove the tool from this list."
        else:
            fix = suggest(name, [*names.offered, *names.built_in])
        yield _unknown_tool(name, f"the agent has no tool named '{name}'. {fix}", "require_approval")


def _unknown_tool(name: str, message: str, setting: str) -> Problem:
    switch = (_SWITCHES[name],) if name in _SWITCHES else ()
    return Problem(message, setting, code="unknown_tool", mentioned_keys=switch)
