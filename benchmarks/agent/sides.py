"""Runs one task on deepnode or on a stock deep agent. Both get the same client, tools, files and call limit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult

from benchmarks.agent.tasks import Task
from benchmarks.agent.world import SUBAGENTS, TOOL_SETS, World
from deepnode import Storage, build_deep_agent

CALL_LIMIT = 10


@dataclass
class Attempt:
    tokens: int = 0
    model_calls: int = 0
    faults: list[str] = field(default_factory=list)
    transcript: list[str] = field(default_factory=list)


class _Observer(BaseCallbackHandler):
    """Sits on the client, so that it counts and limits the calls of both sides alike, subagents' included."""

    run_inline = True
    raise_error = True

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def on_chat_model_start(self, serialized: Any, messages: Any, **_: Any) -> None:
        if self._attempt.model_calls == CALL_LIMIT:
            raise RuntimeError(f"it reached the limit of {CALL_LIMIT} model calls")
        self._attempt.model_calls += 1
        self._attempt.transcript.append(f"{messages[0][-1].type}: {messages[0][-1].text}")

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        reply = response.generations[0][0].message  # type: ignore[union-attr]
        self._attempt.tokens += (reply.usage_metadata or {}).get("total_tokens", 0)  # type: ignore[union-attr]
        calls = [f"{call['name']}({call['args']})" for call in reply.tool_calls]  # type: ignore[union-attr]
        self._attempt.transcript.append(" ".join(["model:", reply.text, *calls]))


async def _deepnode(task: Task, chat: BaseChatModel, world: World, root: Path) -> str:
    own, helpers = TOOL_SETS[task.tools], SUBAGENTS if task.subagents else []
    settings = {
        "enable_filesystem": True,
        "filesystem_backend": "filesystem",
        "filesystem_root_dir": str(root),
        "enable_triage": task.triage,
        "subagents": helpers,
        "lead_tools": own,
        "max_model_calls": CALL_LIMIT,
    }
    tools = world.tools([*own, *(name for helper in helpers for name in helper["tools"])])
    storage = Storage(root.with_name("data"))
    try:
        result = await build_deep_agent(settings, model=chat, tools=tools, storage=storage).ainvoke(
            {"messages": [task.message]}
        )
    finally:
        storage.close()
    if result["_status"] != "completed":
        raise RuntimeError(result["output"])
    return str(result["output"])


async def _stock(task: Task, chat: BaseChatModel, world: World, root: Path) -> str:
    helpers: Any = [{**helper, "tools": world.tools(helper["tools"])} for helper in SUBAGENTS if task.subagents]
    backend = FilesystemBackend(root, virtual_mode=True)
    agent = create_deep_agent(chat, world.tools(TOOL_SETS[task.tools]), subagents=helpers, backend=backend)
    result = await agent.ainvoke({"messages": [{"role": "user", "content": task.message}]})
    return str(result["messages"][-1].text)


SIDES: dict[str, Callable[[Task, BaseChatModel, World, Path], Awaitable[str]]] = {
    "deepnode": _deepnode,
    "stock": _stock,
}


async def attempt_task(side: str, task: Task, chat: BaseChatModel) -> Attempt:
    attempt, world = Attempt(), World()
    with TemporaryDirectory() as folder:
        root = Path(folder, "files")
        _write(root, task.files)
        try:
            answer = await SIDES[side](task, chat.model_copy(update={"callbacks": [_Observer(attempt)]}), world, root)
        except Exception as error:
            attempt.faults = [f"it did not finish: {error}"]
        else:
            attempt.faults = list(task.faults(answer, world.calls, _read(root)))
    return attempt


def _write(root: Path, files: dict[str, str]) -> None:
    root.mkdir()
    for path, text in files.items():
        file = root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def _read(root: Path) -> dict[str, str]:
    files = (file for file in root.rglob("*") if file.is_file() and ".deepnode-trash" not in file.parts)
    return {f"/{file.relative_to(root).as_posix()}": file.read_text() for file in files}
