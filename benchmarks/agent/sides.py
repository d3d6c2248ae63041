"""Runs one task on deepnode or on a stock deep agent. Both get the same client, tools, files and call limit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import LLMResult

from benchmarks.agent.ours import deepnode_answer
from benchmarks.agent.stock import stock_answer
from benchmarks.agent.tasks import Task
from benchmarks.agent.world import World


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

    def __init__(self, attempt: Attempt, call_limit: int) -> None:
        self._attempt = attempt
        self._call_limit = call_limit

    def on_chat_model_start(self, serialized: Any, messages: Any, **_: Any) -> None:
        if self._attempt.model_calls == self._call_limit:
            raise RuntimeError(f"it reached the limit of {self._call_limit} model calls")
        self._attempt.model_calls += 1
        self._attempt.transcript.append(f"{messages[0][-1].type}: {messages[0][-1].text}")

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        reply = response.generations[0][0].message  # type: ignore[union-attr]
        self._attempt.tokens += (reply.usage_metadata or {}).get("total_tokens", 0)  # type: ignore[union-attr]
        calls = [f"{call['name']}({call['args']})" for call in reply.tool_calls]  # type: ignore[union-attr]
        self._attempt.transcript.append(" ".join(["model:", reply.text, *calls]))


SIDES: dict[str, Callable[[Task, BaseChatModel, World, Path], Awaitable[str]]] = {
    "deepnode": deepnode_answer,
    "stock": stock_answer,
}


async def attempt_task(side: str, task: Task, chat: BaseChatModel) -> Attempt:
    attempt, world = Attempt(), World()
    observed = chat.model_copy(update={"callbacks": [_Observer(attempt, task.call_limit)]})
    with TemporaryDirectory() as folder:
        root = Path(folder, "files")
        _write(root, task.files)
        try:
            answer = await SIDES[side](task, observed, world, root)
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
