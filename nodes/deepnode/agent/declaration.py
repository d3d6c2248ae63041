"""The deep_agent node as a canvas sees it. Importing this loads no agent library."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from deepnode.agent.checks import find_problems
from deepnode.agent.config import AgentConfig
from deepnode.agent.policy.outlook import possible_tools
from deepnode.agent.policy.rules import rule_problems
from deepnode.agent.tools.names import built_in_tools
from deepnode.agent.warnings import find_warnings, uncalled_tools
from deepnode.providers.lineup import retirement_warning
from deepnode.providers.settings import ModelSettings, misspelt_provider
from deepnode.spec.errors import Problem
from deepnode.spec.node import BuildContext, Handle, Look, NodeSpec, Port, Step, WiredNode
from deepnode.spec.tool_settings import ToolConfig


def _build(config: AgentConfig, context: BuildContext) -> Step:
    from deepnode.agent.workflow_step import build_step

    return build_step(config, context)


def _check(config: AgentConfig, wired: Mapping[str, Sequence[WiredNode]]) -> Iterator[Problem]:
    """A label is absent from `wired` when one of its nodes has problems of its own."""
    named = [node.spec.tool_names and node.spec.tool_names(node.config) for node in wired.get("tool", ())]
    tools = [name for names in named for name in names or ()] if "tool" in wired and None not in named else None
    model = next(iter(wired.get("llm", ())), None)
    has_price = partial(model.spec.has_price, model.config) if model and model.spec.has_price else None
    yield from find_problems(config, tools, has_price)
    yield from find_warnings(config, tools)
    if tools is not None:
        yield from _rule_problems(config, wired["tool"])
        yield from uncalled_tools(config, wired["tool"])
    if model and isinstance(model.config, ModelSettings):
        for setting, name in config.model_names().items():
            yield from retirement_warning(model.config, name, setting)
            if meant := misspelt_provider(model.config, name):
                yield Problem(f"there is no provider '{name.partition(':')[0]}'. Did you mean '{meant}'?", setting)


def _rule_problems(config: AgentConfig, nodes: Sequence[WiredNode]) -> Iterator[Problem]:
    """The build step checks the arguments that only a built tool knows."""
    tools = list(possible_tools(config, nodes)) if config.tool_rules else []
    by_name = {tool.names[0]: tool for tool in tools}

    def arguments_of(name: str) -> Sequence[str] | None:
        tool = by_name[name]
        own = tool.node and tool.node.config
        return own.argument_names(tool.names[-1]) if isinstance(own, ToolConfig) else None

    return rule_problems(config.tool_rules, [tool.names for tool in tools], arguments_of)


SPEC = NodeSpec(
    type="deep_agent",
    kind="step",
    title="Deep Agent",
    description="An agent that can plan, work with files and hand tasks to subagents.",
    config=AgentConfig,
    build=_build,
    check=_check,
    tool_names=built_in_tools,
    inputs=(Port("messages", "MESSAGES", "What to answer. With memory on, only the new messages.", required=True),),
    outputs=(
        Port(
            "messages",
            "MESSAGES",
            "The whole conversation, with its tool calls. A summary stands in for older messages.",
        ),
        Port("output", "STRING", "The main agent's final answer, without its reasoning. It is never blank."),
        Port("todos", "ARRAY", "The main agent's todo list, each with its `content` and `status`."),
        Port("files", "FILES", "The files written in this execution, by path."),
        Port("usage", "OBJECT", "Tokens, calls and cost of this execution."),
        Port("data", "OBJECT", "With `output_schema`, the validated answer. Otherwise null."),
        Port(
            "sources",
            "ARRAY",
            "What this execution retrieved, each with its `title`, its `url` or `path`, and its `date` if known.",
        ),
    ),
    handles=(
        Handle("llm", "Model", accepts="model", color="#3b82f6", required=True, max_edges=1),
        Handle("tool", "Tools", accepts="tool", color="#10b981"),
    ),
    look=Look(color="#7c3aed", icon="brain", width=250),
)
