"""A stock deep agent. It has no dates or recall of its own, so it is given the same facts in the plainest way."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import BaseTool, tool

from benchmarks.agent.tasks import EarlierTurn, Task
from benchmarks.agent.world import SUBAGENTS, TOOL_SETS, World


def _dated(day: date, text: str) -> str:
    return f"[{day:%A %Y-%m-%d}] {text}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _search_tool(turns: Sequence[EarlierTurn]) -> BaseTool:
    @tool
    def search_conversations(query: str) -> str:
        """Searches your earlier conversations with this user, and gives what was said with its date."""
        shared = {_dated(turn.day, f"User: {turn.message}"): _words(turn.message) & _words(query) for turn in turns}
        found = sorted(filter(shared.get, shared), key=lambda line: -len(shared[line]))
        return "\n".join(found) or "Nothing was found."

    return search_conversations


def _messages(task: Task) -> list[AnyMessage]:
    messages: list[AnyMessage] = []
    for turn in [] if task.recall else task.earlier:
        messages += [HumanMessage(_dated(turn.day, turn.message)), AIMessage(turn.answer)]
    return [*messages, HumanMessage(task.message)]


async def stock_answer(task: Task, chat: BaseChatModel, world: World, root: Path) -> str:
    helpers: Any = [{**helper, "tools": world.tools(helper["tools"])} for helper in SUBAGENTS if task.subagents]
    agent = create_deep_agent(
        chat,
        [*world.tools(TOOL_SETS[task.tools]), *([_search_tool(task.earlier)] if task.recall else [])],
        system_prompt=f"Today is {task.today:%A %Y-%m-%d}." if task.today else None,
        subagents=helpers,
        backend=FilesystemBackend(root, virtual_mode=True),
    )
    given: Any = {"messages": _messages(task)}
    return str((await agent.ainvoke(given))["messages"][-1].text)
