"""deepnode's Deep Agent, with the settings that a task asks for."""

from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from langchain_core.language_models import BaseChatModel

from benchmarks.agent.tasks import Task
from benchmarks.agent.world import SUBAGENTS, TOOL_SETS, World
from deepnode import Storage, build_deep_agent
from deepnode.providers.script import ScriptStep
from deepnode.providers.scripted import ScriptedChatModel


def _settings(task: Task, root: Path) -> dict[str, Any]:
    return {
        "enable_filesystem": True,
        "filesystem_backend": "filesystem",
        "filesystem_root_dir": str(root),
        "enable_triage": task.triage,
        "subagents": SUBAGENTS if task.subagents else [],
        "lead_tools": TOOL_SETS[task.tools],
        "max_model_calls": task.call_limit,
        "conversation_memory": task.today is not None,
        "enable_recall": task.recall,
    }


async def deepnode_answer(task: Task, chat: BaseChatModel, world: World, root: Path) -> str:
    settings, storage = _settings(task, root), Storage(root.with_name("data"))
    subagents_tools = [name for helper in settings["subagents"] for name in helper["tools"]]
    tools = world.tools([*TOOL_SETS[task.tools], *subagents_tools])

    async def send(message: str, day: date, model: BaseChatModel) -> str:
        chat_id = day.isoformat() if task.recall else None
        agent = build_deep_agent(settings, model=model, tools=tools, storage=storage)
        with patch("deepnode.expressions.cron.now", datetime.combine(day, time(12), UTC).timestamp):
            result = await agent.ainvoke({"messages": [message], "user_context": {"chat_id": chat_id}})
        if result["_status"] != "completed":
            raise RuntimeError(result["output"])
        return str(result["output"])

    try:
        for turn in task.earlier:
            await send(turn.message, turn.day, ScriptedChatModel(steps=[ScriptStep(text=turn.answer)]))
        return await send(task.message, task.today or date.today(), chat)
    finally:
        storage.close()
