"""What joining the agent's middleware into one saves."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware

from benchmarks.overhead import LOOP, calculator, model_at, side_by_side
from deepnode.agent.middleware.chain import Chain

_LINKS = 8


async def _pass_on(_self: object, request: Any, handler: Any) -> Any:
    return await handler(request)


def joined_middleware(url: str) -> Iterator[tuple[str, str]]:
    hooks = {"awrap_model_call": _pass_on, "awrap_tool_call": _pass_on}
    links = [type(f"Link{number}", (AgentMiddleware,), hooks)() for number in range(_LINKS)]
    agents: list[Any] = [create_agent(model_at(url), [calculator], middleware=each) for each in ([Chain(links)], links)]
    joined, separate = (partial(agent.ainvoke, {"messages": ["Calculate this."]}) for agent in agents)
    yield "Joined middleware, over separate", LOOP.run(side_by_side(joined, time.process_time, separate))
