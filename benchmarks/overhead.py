"""CPU per run, beside a library's own agent that does the same. The two take turns, so that noise hits both."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import count
from typing import Any

import aiosqlite
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from pydantic import SecretStr

from benchmarks import rig
from deepnode import Storage, build_deep_agent

_ROUNDS = 7
_RUNS = 40
_ids = count()


@tool
def calculator(expression: str) -> str:
    """Works out an expression."""
    return f"{expression} = 42"


def _model(url: str) -> ChatOpenAI:
    return ChatOpenAI(model="instant", base_url=url, api_key=SecretStr("no-key"))


async def _milliseconds_each(run: Callable[[], Awaitable[object]], clock: Callable[[], float]) -> float:
    before = clock()
    for _ in range(_RUNS):
        await run()
    return (clock() - before) / _RUNS * 1000


async def _side_by_side(
    ours: Callable[[], Awaitable[object]], our_clock: Callable[[], float], theirs: Callable[[], Awaitable[object]]
) -> str:
    _warm_up, *rounds = [
        (await _milliseconds_each(ours, our_clock), await _milliseconds_each(theirs, time.process_time))
        for _ in range(_ROUNDS + 1)
    ]
    ratios = [one / other for one, other in rounds]
    our_median, their_median = map(statistics.median, zip(*rounds, strict=True))
    spread = f"rounds from {min(ratios):.2f} to {max(ratios):.2f}"
    return f"{statistics.median(ratios):.2f}x ({our_median:.1f} ms against {their_median:.1f} ms; {spread})"


def server_cpu(url: str) -> Iterator[tuple[str, str]]:
    bare: Any = create_agent(_model(url), [calculator])
    with rig.server() as server:
        server.put(rig.workflow(url))

        async def ours() -> None:
            assert server.run("Calculate this.", next(_ids))["usage"]["llm_calls"] == 2

        async def theirs() -> None:
            assert len((await bare.ainvoke({"messages": ["Calculate this."]}))["messages"]) == 4

        yield "Server CPU per HTTP run, over create_agent", _LOOP.run(_side_by_side(ours, server.cpu_seconds, theirs))


def node_cpu(url: str) -> Iterator[tuple[str, str]]:
    reviewer: Any = {"name": "reviewer", "description": "Reviews notes.", "system_prompt": "You review notes."}
    settings = {"conversation_memory": True, "enable_todos": True, "enable_filesystem": True, "subagents": [reviewer]}
    state: Any = {"messages": ["Work on this."]}

    async def compare(folder: str) -> str:
        prices = {"instant": {"input": 1, "output": 2}}
        node = build_deep_agent(settings, model=_model(url), storage=Storage(folder, database_url=""), prices=prices)
        async with aiosqlite.connect(f"{folder}/stock.db") as connection:
            stock = create_deep_agent(
                _model(url),
                middleware=[TodoListMiddleware()],
                subagents=[reviewer],
                checkpointer=AsyncSqliteSaver(connection),
            )

            async def ours() -> None:
                result = await node.ainvoke({**state, "user_context": {"user_profile_id": next(_ids)}})
                assert (result["usage"]["llm_calls"], len(result["todos"]), len(result["files"])) == (5, 1, 1)

            async def theirs() -> None:
                result = await stock.ainvoke(state, {"configurable": {"thread_id": str(next(_ids))}})
                assert (len(result["messages"]), len(result["todos"]), len(result["files"])) == (8, 1, 1)

            return await _side_by_side(ours, time.process_time, theirs)

    with tempfile.TemporaryDirectory() as folder:
        yield "Node CPU, over create_deep_agent", _LOOP.run(compare(folder))


# Provider clients keep their connections on one loop.
_LOOP = asyncio.Runner()
