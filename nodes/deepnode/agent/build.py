"""The build step: from settings, a model and tools to one compiled graph that any number of runs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from deepagents.graph import DeepAgentState
from langchain.agents import create_agent
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph

from deepnode.agent.calls import ModelChoice
from deepnode.agent.capabilities.approvals import approvals
from deepnode.agent.capabilities.base import Capability
from deepnode.agent.capabilities.files import files
from deepnode.agent.capabilities.model_step import model_step
from deepnode.agent.capabilities.offloading import offloading
from deepnode.agent.capabilities.planning import planning
from deepnode.agent.capabilities.subagents import subagents
from deepnode.agent.capabilities.summaries import summaries
from deepnode.agent.capabilities.tool_calls import as_offered, tool_results, tool_runs
from deepnode.agent.checks import find_problems
from deepnode.agent.config import AgentConfig
from deepnode.agent.tool_names import ToolNames
from deepnode.providers.endpoints import remember_environment_keys
from deepnode.providers.model import Model
from deepnode.spec.errors import ConfigError, Problem
from deepnode.spec.expressions import syntax_problem
from deepnode.spec.secrets import redact

Graph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass(frozen=True)
class BuiltAgent:
    node_id: str
    config: AgentConfig
    model: Model
    graph: Graph


def build_agent(config: AgentConfig, model: Model, wired: Sequence[BaseTool], node_id: str) -> BuiltAgent:
    remember_environment_keys()
    names = ToolNames([tool.name for tool in wired], config)
    models = _checked_models(config, model, names, node_id)
    offered = {name: as_offered(tool, name) for name, tool in zip(names.offered, wired, strict=True)}
    gated = {
        *names.select(config.require_approval),
        *set(config.require_approval).intersection(names.built_in),
    }

    def assemble(model_name: str, allowed: list[str] | None, helpers: Mapping[str, Graph]) -> Graph:
        choice = ModelChoice(models[model_name], models[config.fallback_model] if config.fallback_model else None)
        window = choice.first.context_window
        # Outermost first.
        capabilities = [
            tool_results(),
            approvals(gated),
            offloading(window),
            tool_runs(),
            planning(config),
            files(config, window),
            subagents(config, helpers),
            Capability(tools=[offered[name] for name in names.select(allowed)]),
            summaries(choice),
            model_step(choice),
        ]
        tools = [tool for capability in capabilities for tool in capability.tools]
        return create_agent(
            choice.first.chat,
            tools,
            system_prompt="\n\n".join(capability.prompt for capability in capabilities if capability.prompt) or None,
            middleware=[capability.middleware for capability in capabilities if capability.middleware],
            state_schema=DeepAgentState,
        )

    helpers = {helper.name: assemble(helper.model, helper.tools, {}) for helper in config.subagents}
    return BuiltAgent(node_id, config, models[""], assemble("", config.lead_tools, helpers))


def _checked_models(config: AgentConfig, wired: Model, names: ToolNames, node_id: str) -> dict[str, Model]:
    """The models that settings name, with the wired one under the empty name. Raises every problem at once."""
    problems = [problem for template in config.templates() if (problem := syntax_problem(*template))]
    models = {"": wired}
    for setting, name in config.model_names().items():
        try:
            models[name] = models.get(name) or wired.named(name)
        except Exception as error:
            causes = [p.message for p in error.problems] if isinstance(error, ConfigError) else [str(error)]
            problems.append(Problem(redact(f"'{name}' cannot be used: {' '.join(causes)}"), setting))

    def has_price(name: str) -> bool:
        return name not in models or models[name].pricing.knows(models[name].name)

    problems += find_problems(config, names.wired, has_price)
    if problems:
        raise ConfigError(problem.at(node_id) for problem in problems)
    return {name: model.with_window(config.context_window) for name, model in models.items()}
