"""The build step: from settings, a model and tools to one compiled graph that any number of runs share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from deepagents.graph import DeepAgentState
from langchain.agents import create_agent
from langchain_core.tools import BaseTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph.state import CompiledStateGraph

from deepnode.agent.capabilities.background import background
from deepnode.agent.capabilities.files import files
from deepnode.agent.capabilities.handover import handover
from deepnode.agent.capabilities.planning import planning
from deepnode.agent.capabilities.questions import questions
from deepnode.agent.capabilities.recall import recall
from deepnode.agent.capabilities.research.grading import grading
from deepnode.agent.capabilities.research.reflection import last_check, last_reflection, reflection
from deepnode.agent.capabilities.research.triage import has_full_effort, triage
from deepnode.agent.capabilities.shell import shell
from deepnode.agent.capabilities.skills_and_memory import skills_and_memory
from deepnode.agent.capabilities.steering import steering
from deepnode.agent.capabilities.structured_output import structured_output
from deepnode.agent.capabilities.subagents import subagents
from deepnode.agent.capabilities.tool_search import tool_search
from deepnode.agent.checks import find_problems
from deepnode.agent.config import AgentConfig, SubagentConfig
from deepnode.agent.middleware.approvals import approvals
from deepnode.agent.middleware.base import Capability, Middleware
from deepnode.agent.middleware.chain import Chain
from deepnode.agent.middleware.corrections import corrections, second_chance
from deepnode.agent.middleware.from_host import middleware_problems, tool_names
from deepnode.agent.middleware.giving_way import giving_way
from deepnode.agent.middleware.last_call import last_call
from deepnode.agent.middleware.model_call import model_call
from deepnode.agent.middleware.offloading import offloading
from deepnode.agent.middleware.outside_text import outside_text
from deepnode.agent.middleware.repeats import repeats
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.agent.middleware.sources import sources
from deepnode.agent.middleware.stubs import stubs
from deepnode.agent.middleware.summaries import summaries
from deepnode.agent.middleware.task_queue import task_queue
from deepnode.agent.middleware.tool_calls import as_offered, tool_results, tool_runs
from deepnode.agent.policy.rules import rule_problems
from deepnode.agent.tools.names import ToolNames
from deepnode.agent.tools.traits import argument_names, traits_of
from deepnode.credentials.endpoints import remember_environment_keys
from deepnode.expressions.rendering import syntax_problem
from deepnode.plumbing.redaction import redact
from deepnode.providers.lineup import TRANSCRIBER
from deepnode.providers.model import Model
from deepnode.providers.transcription import can_transcribe
from deepnode.spec.errors import ConfigError, Problem
from deepnode.spec.lookups import DOCUMENTS, KNOWLEDGE, SEARCH_KNOWLEDGE, ReadableFiles
from deepnode.storage.files import FileArea
from deepnode.storage.mounts import ReadOnlyArea

Graph = CompiledStateGraph[Any, Any, Any, Any]


@dataclass(frozen=True)
class BuiltAgent:
    node_id: str
    config: AgentConfig
    model: Model
    graph: Graph
    middleware: Sequence[Middleware]
    """The host's own."""
    knowledge: Mapping[str, FileArea]
    """The documents of the wired knowledge nodes."""
    transcriber: Model | None
    subagents: Mapping[str, Graph]
    reads_outside_text: bool
    """Whether one of its tools returns any."""


def build_agent(
    config: AgentConfig,
    model: Model,
    wired: Sequence[BaseTool],
    node_id: str,
    *,
    knows_all_tools: bool = True,
    middleware: Sequence[Middleware] = (),
) -> BuiltAgent:
    remember_environment_keys()
    names = ToolNames([each.name for each in wired], config)
    if problems := list(middleware_problems(middleware, [*names.offered, *names.built_in])):
        raise ConfigError(problem.at(node_id) for problem in problems)
    brought = tool_names(middleware)
    models = _checked_models(config, model, [*names.wired, *brought] if knows_all_tools else None, node_id)
    offered = {name: as_offered(each, name) for name, each in zip(names.offered, wired, strict=True)}
    _describe_ahead(offered.values())
    untrusted = [each for each in offered.values() if not traits_of(each).is_trusted]
    untrusted_folders = [f"{KNOWLEDGE}/{node}" for each in untrusted for node in _documents_of(each)]

    fallback = models[config.fallback_model] if config.fallback_model else None

    own_tools = dict(offered)

    def assemble(helper: SubagentConfig | None, helpers: Mapping[str, Graph]) -> Graph:
        choice = ModelChoice(models[helper.model if helper else ""], fallback)
        utility = ModelChoice(models[config.utility_model], fallback) if config.utility_model else choice
        own = names.select(helper.tools if helper else config.lead_tools)
        lookups = [name for name in names.select([*config.lookup_tools, SEARCH_KNOWLEDGE]) if name in own]
        # Each wraps those below it: a request passes down this list, and its result comes back up.
        capabilities = [
            giving_way(),  # Above all that call a model.
            steering(is_lead=helper is None),  # Above all that take the first message of a result for the reply.
            tool_results(),  # It names each call for all below, and reports what the model will see.
            repeats(),  # It counts refused calls too.
            corrections(),  # Above approvals, so that a person sees the arguments that will really run.
            triage(config, utility, own),  # It drops the fixed prompt and most tools, before the rest add theirs.
            reflection(config, lookups, has_full_effort),  # Nobody is asked about a lookup that it would refuse.
            approvals(),
            offloading(choice),  # Above tool_runs, so that it saves results without their secrets.
            task_queue(config, is_lead=helper is None),  # Between these: a task that waits has not started.
            tool_runs(),  # Below approvals: a call counts as started only once it may run.
            sources(lookups),  # Above grading, so that a dropped result gets no number.
            grading(config, utility, lookups),  # Above the tool alone, so that its second search is one call.
            outside_text(untrusted_folders),  # Below all that change a result or add to it.
            stubs(),  # In the tool's place, so that all rules apply in a test as they do for real.
            # These bring tools, and their prompt text goes in this order.
            planning(config, is_lead=helper is None),
            files(config, choice),
            shell(config),
            questions(config),
            handover(config, is_lead=helper is None),
            recall(config, is_lead=helper is None),
            background(config, is_lead=helper is None),
            subagents(config, helpers),
            Capability(tools=[offered[name] for name in own]),
            tool_search(config, [offered[name] for name in own]),
            skills_and_memory(config),  # Below those that hide tools, and last in the prompt, which keeps it cached.
            summaries(choice, utility, last_reflection),  # It measures the whole prompt and the offered tools.
            last_call(choice),  # Below all that make calls of their own first.
            # These ask again, with the same summarised history.
            structured_output(config, is_lead=helper is None),
            last_check(config, lookups, has_full_effort),
            second_chance(),
            model_call(choice),
        ]
        tools = [each for capability in capabilities for each in capability.tools]
        own_tools.update((each.name, each) for each in tools)
        ours = Chain([capability.middleware for capability in capabilities if capability.middleware])
        return create_agent(
            choice.first.chat,
            tools,
            system_prompt="\n\n".join(capability.prompt for capability in capabilities if capability.prompt) or None,
            # Inside ours, the host's see each request as it is sent, and each tool call once it is approved.
            middleware=[ours, *(() if helper else middleware)],
            state_schema=DeepAgentState,
        )

    helpers = {helper.name: assemble(helper, {}) for helper in config.subagents}
    graph = assemble(None, helpers)
    if knows_all_tools and (problems := list(_rule_problems(config, names, brought, own_tools))):
        raise ConfigError(problem.at(node_id) for problem in problems)
    knowledge = {node: ReadOnlyArea(files) for each in wired for node, files in _documents_of(each).items()}
    transcriber = models[config.transcription_model] if config.transcription_model else None
    return BuiltAgent(node_id, config, models[""], graph, middleware, knowledge, transcriber, helpers, bool(untrusted))


def _describe_ahead(tools: Collection[BaseTool]) -> None:
    """LangChain works out a tool's schema once, which the first message would otherwise wait for."""
    for each in tools:
        with suppress(Exception):  # The run that offers it reports that.
            convert_to_openai_tool(each)


def _documents_of(tool: BaseTool) -> Mapping[str, ReadableFiles]:
    documents: Mapping[str, ReadableFiles] = (tool.metadata or {}).get(DOCUMENTS, {})
    return documents


def _rule_problems(
    config: AgentConfig, names: ToolNames, brought: Sequence[str], tools: Mapping[str, BaseTool]
) -> Iterator[Problem]:
    def arguments_of(name: str) -> Collection[str] | None:
        return argument_names(tools[name]) if name in tools else None

    return rule_problems(config.tool_rules, [*names.of_each_tool, *([name] for name in brought)], arguments_of)


def _checked_models(config: AgentConfig, wired: Model, tools: Sequence[str] | None, node_id: str) -> dict[str, Model]:
    """The models that settings name, with the wired one under the empty name. Raises every problem at once."""
    problems = [problem for each in config.templates() if (problem := syntax_problem(*each))]
    models = {"": wired}
    for setting, name in config.model_names().items():
        try:
            models[name] = models.get(name) or wired.named(name)
        except Exception as error:
            causes = [p.message for p in error.problems] if isinstance(error, ConfigError) else [str(error)]
            problems.append(Problem(redact(f"'{name}' cannot be used: {' '.join(causes)}"), setting))

    if (name := config.transcription_model) and name in models and not can_transcribe(models[name]):
        fix = f"Name one at OpenAI or a compatible server, such as openai:{TRANSCRIBER}."
        problems.append(Problem(f"the provider of '{name}' cannot transcribe. {fix}", "transcription_model"))

    def has_price(name: str) -> bool:
        return name not in models or models[name].pricing.knows(models[name].name)

    problems += find_problems(config, tools, has_price)
    if problems:
        raise ConfigError(problem.at(node_id) for problem in problems)
    return {name: model.with_window(config.context_window) for name, model in models.items()}


def as_tools(wired: Sequence[Any] | None, node_id: str) -> list[BaseTool]:
    given = [item for entry in wired or () for item in (entry if isinstance(entry, list | tuple) else [entry])]
    for item in given:
        if not isinstance(item, BaseTool) and not (callable(item) and item.__doc__ and hasattr(item, "__name__")):
            message = f"{item!r} is not a tool. Connect a LangChain tool, or a function with a docstring."
            raise ConfigError([Problem(message, node=node_id)])
    return [item if isinstance(item, BaseTool) else tool(item) for item in given]
