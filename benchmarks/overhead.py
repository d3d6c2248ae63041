"""CPU per run, beside a library's own agent that does the same. The two take turns, so that noise hits both."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import aiosqlite
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from pydantic import SecretStr

from benchmarks import rig
from deepnode import Storage, build_deep_agent
from deepnode.providers.families.openai_client import OpenAIClient
from deepnode.runs.service import Runs
from deepnode.spec.control import Control
from deepnode.spec.events import Event
from deepnode.spec.triggers import Message
from deepnode.workflow.validation import validate

_ROUNDS = 7
_RUNS = 40
_ids = count()


@tool
def calculator(expression: str) -> str:
    """Works out an expression."""
    return f"{expression} = 42"


def model_at(url: str) -> ChatOpenAI:
    return ChatOpenAI(model="instant", base_url=url, api_key=SecretStr("no-key"))


async def _milliseconds_each(run: Callable[[], Awaitable[object]], clock: Callable[[], float], runs: int) -> float:
    before = clock()
    for _ in range(runs):
        await run()
    return (clock() - before) / runs * 1000


async def side_by_side(
    ours: Callable[[], Awaitable[object]],
    our_clock: Callable[[], float],
    theirs: Callable[[], Awaitable[object]],
    runs: int = _RUNS,
) -> str:
    _warm_up, *rounds = [
        (await _milliseconds_each(ours, our_clock, runs), await _milliseconds_each(theirs, time.process_time, runs))
        for _ in range(_ROUNDS + 1)
    ]
    ratios = [one / other for one, other in rounds]
    our_median, their_median = map(statistics.median, zip(*rounds, strict=True))
    spread = f"rounds from {min(ratios):.2f} to {max(ratios):.2f}"
    return f"{statistics.median(ratios):.2f}x ({our_median:.1f} ms against {their_median:.1f} ms; {spread})"


def server_cpu(url: str) -> Iterator[tuple[str, str]]:
    bare: Any = create_agent(model_at(url), [calculator])
    with rig.server() as server:
        server.put(rig.workflow(url))

        async def ours() -> None:
            assert server.run("Calculate this.", next(_ids))["usage"]["llm_calls"] == 2

        async def theirs() -> None:
            assert len((await bare.ainvoke({"messages": ["Calculate this."]}))["messages"]) == 4

        yield "Server CPU per HTTP run, over create_agent", LOOP.run(side_by_side(ours, server.cpu_seconds, theirs))


def streaming_cpu(url: str) -> Iterator[tuple[str, str]]:
    bare = model_at(url)
    with rig.server() as server:
        server.put(rig.workflow(url))

        async def ours() -> None:
            sent = server.api.post("/workflows/bench/runs", json={"text": "Stream this.", "user": next(_ids)})
            assert server.api.get(f"/runs/{sent.json()['run_id']}/events").text.count(" word") == 3000

        async def theirs() -> None:
            assert [str(chunk.text) async for chunk in bare.astream("Stream this.")].count(" word") == 3000

        figure = LOOP.run(side_by_side(ours, server.cpu_seconds, theirs, runs=2))
        yield "Server CPU for a streamed answer, over ChatOpenAI.astream", figure


def late_step_cpu(url: str) -> Iterator[tuple[str, str]]:
    async def one_run(folder: str) -> tuple[float, float, float, dict[int, float]]:
        storage, marks, stored = Storage(folder, database_url=""), [], {}

        def listen(event: Event) -> None:
            if event.type == "model_started":
                marks.append(time.process_time())
                if len(marks) in (50, 150, 250):
                    stored[len(marks)] = rig.stored_megabytes(Path(folder))

        workflow = validate(rig.workflow(url, max_model_calls=400, context_window=1_000_000))
        run = await Runs(storage).send(workflow, Path(folder), Message("Loop on this."), Control(listen))
        storage.close()
        assert run.usage.llm_calls == 311
        early, late = ((marks[step + 8] - marks[step - 8]) / 16 * 1000 for step in (10, 300))
        return early, late, await _sending(url, 300) - await _sending(url, 10), stored

    rounds = []
    for _ in range(4):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(LOOP.run(one_run(folder)))
    ratio, early, late, sending, stored = sorted(((each[1] - each[2]) / each[0], *each) for each in rounds[1:])[1]
    figure = f"{ratio:.2f}x ({late:.1f} ms, of which {sending:.1f} ms send the longer request, against {early:.1f} ms)"
    yield "CPU of tool step 300, over step 10", figure
    yield "Stored during that run", ", ".join(f"{size:.1f} MB at step {step}" for step, size in stored.items())


async def _sending(url: str, steps: int) -> float:
    """The milliseconds that deepnode's client alone takes over a request with so many tool steps in it."""
    model = OpenAIClient(model="instant", base_url=url, api_key=SecretStr("no-key")).bind_tools([calculator])
    messages: list[BaseMessage] = [HumanMessage("Loop on this.")]
    for step in range(steps):
        call = ToolCall(name="calculator", args={"expression": f"{step}*7"}, id=f"call_{step}")
        messages += [AIMessage("", tool_calls=[call]), ToolMessage(str(step * 7), tool_call_id=call["id"])]
    return await _milliseconds_each(lambda: model.ainvoke(messages, stream=True), time.process_time, 16)


def node_cpu(url: str) -> Iterator[tuple[str, str]]:
    reviewer: Any = {"name": "reviewer", "description": "Reviews notes.", "system_prompt": "You review notes."}
    settings = {"conversation_memory": True, "enable_todos": True, "enable_filesystem": True, "subagents": [reviewer]}
    state: Any = {"messages": ["Work on this."]}

    async def compare(folder: str) -> str:
        prices = {"instant": {"input": 1, "output": 2}}
        node = build_deep_agent(settings, model=model_at(url), storage=Storage(folder, database_url=""), prices=prices)
        async with aiosqlite.connect(f"{folder}/stock.db") as connection:
            stock = create_deep_agent(
                model_at(url),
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

            return await side_by_side(ours, time.process_time, theirs)

    with tempfile.TemporaryDirectory() as folder:
        yield "Node CPU, over create_deep_agent", LOOP.run(compare(folder))


# Provider clients keep their connections on one loop.
LOOP = asyncio.Runner()
