"""The mistakes in a deep_agent's settings that only show beside what is wired to it."""

from collections.abc import Callable, Iterator, Sequence

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.paths import CONVERSATION_FOLDERS, normalise, top_folder
from deepnode.agent.tool_names import FILE_TOOLS, ToolNames
from deepnode.spec.errors import Problem, suggest

_SWITCHES = {"write_todos": "enable_todos", "task": "subagents"} | dict.fromkeys(FILE_TOOLS, "enable_filesystem")


def find_problems(
    config: AgentConfig, wired_tools: Sequence[str] | None, has_price: Callable[[str], bool] | None
) -> Iterator[Problem]:
    """Either of the last two is None when it cannot be known yet."""
    yield from _repeated_subagents(config)
    if config.enable_filesystem:
        yield from _bad_initial_files(config)
    if wired_tools is not None:
        yield from _unknown_tools(config, ToolNames(wired_tools, config))
    if has_price and config.max_cost_usd is not None:
        for name in dict.fromkeys(["", *config.model_names().values()]):
            if not has_price(name):
                model = f"the model '{name}'" if name else "the wired model"
                yield Problem(
                    f"{model} has no known price, so this limit cannot be kept. Enter the price in the "
                    'model\'s \'prices\' setting, as {"MODEL": {"input": 3, "output": 15}}.',
                    "max_cost_usd",
                )


def _repeated_subagents(config: AgentConfig) -> Iterator[Problem]:
    names = [helper.name for helper in config.subagents]
    for index, name in enumerate(names):
        if name in names[:index]:
            yield Problem(f"two subagents are named '{name}'. Rename one.", f"subagents[{index}].name")


def _bad_initial_files(config: AgentConfig) -> Iterator[Problem]:
    for path in config.initial_files:
        try:
            clean = normalise(path)
        except OSError as error:
            yield Problem(f"{path!r} cannot be used: {error.strerror}. Choose another path.", "initial_files")
            continue
        if clean == "/" or top_folder(clean) in CONVERSATION_FOLDERS:
            yield Problem(f"{path!r} is reserved. Choose a path such as /policy.md.", "initial_files")


def _unknown_tools(config: AgentConfig, names: ToolNames) -> Iterator[Problem]:
    choices = {f"subagents[{index}].tools": helper.tools for index, helper in enumerate(config.subagents)}
    for setting, chosen in {"lead_tools": config.lead_tools, **choices}.items():
        for name in chosen or ():
            if names.select([name]):
                continue
            if name in _SWITCHES:
                fix = f"It is built in and follows '{_SWITCHES[name]}', so remove it from this list."
            else:
                fix = suggest(name, names.offered) if names.offered else "Wire it, or remove the name."
            yield Problem(f"no wired tool is named '{name}'. {fix}", setting)
    for name in config.require_approval:
        if name in names.built_in or names.select([name]):
            continue
        if name in _SWITCHES:
            fix = f"It needs '{_SWITCHES[name]}'. Set that, or remove the name."
        else:
            fix = suggest(name, [*names.offered, *names.built_in])
        yield Problem(f"the agent has no tool named '{name}'. {fix}", "require_approval")
