"""`build_deep_agent(middleware=…)`: a host's own LangChain or deepagents middleware, with all of its hooks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_type_hints

from langchain.agents.middleware import AgentMiddleware, AgentState, HumanInTheLoopMiddleware

from deepnode.agent.middleware.base import Middleware
from deepnode.spec.errors import Problem

_WRAPPERS = ("wrap_model_call", "wrap_tool_call")
_STEPS = ("before_model", "after_model", "before_agent", "after_agent")


def _has(middleware: Middleware, hook: str) -> bool:
    return getattr(type(middleware), hook) is not getattr(AgentMiddleware, hook)


def middleware_problems(given: Sequence[object], taken: Sequence[str]) -> Iterator[Problem]:
    names: set[str] = set()
    for each in given:
        if not isinstance(each, AgentMiddleware):
            yield Problem(f"{each!r} is not an instance of LangChain's AgentMiddleware.", "middleware")
            continue
        if each.name in names:
            yield Problem(f"two of them are named {each.name}. Pass it once, or give one another name.", "middleware")
        names.add(each.name)
        if isinstance(each, HumanInTheLoopMiddleware):
            yield Problem("nobody could answer the pause of this one. Use 'require_approval' instead.", "middleware")
        for hook in _WRAPPERS:
            if _has(each, hook) and not _has(each, f"a{hook}"):
                yield Problem(f"the agent is asynchronous, so {each.name} needs a{hook} too.", "middleware")
        for name in set(tool_names([each])).intersection(taken):
            yield Problem(f"{each.name} brings the tool '{name}', which the agent already has.", "middleware")


def tool_names(middleware: Sequence[Middleware]) -> list[str]:
    return [tool.name for each in middleware for tool in getattr(each, "tools", ())]


def graph_steps(middleware: Sequence[Middleware]) -> int:
    """How many steps their hooks can add to the graph for each model call."""
    return sum(_has(each, hook) or _has(each, f"a{hook}") for each in middleware for hook in _STEPS)


def own_state(middleware: Sequence[Middleware], state: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of the host's state that they declare, such as `rubric`."""
    declared = {key for each in middleware for key in get_type_hints(each.state_schema)}
    return {key: state[key] for key in declared - set(get_type_hints(AgentState)) if key in state}
