"""A tool result too long for the context is saved as a file, and the model gets its start and its path."""

import asyncio

from langchain.agents.middleware.types import ToolCallRequest

from deepnode.agent.capabilities.base import (
    Capability,
    Middleware,
    ToolHandler,
    ToolOutcome,
    result_of,
    with_result,
)
from deepnode.agent.execution import current_lane, current_tool_use
from deepnode.agent.files.paths import RESULTS
from deepnode.agent.history import text_tokens

_MOST_TOKENS = 20_000
_FEWEST_TOKENS = 250
_PREVIEW_CHARACTERS = 2000
PREVIEW_END = "; use read_file.]"


def result_tokens(window: int) -> int:
    """The most that one tool result may take of the context."""
    return max(min(window // 4, _MOST_TOKENS), _FEWEST_TOKENS)


def preview(text: str, path: str, tokens: int) -> str:
    shown = min(_PREVIEW_CHARACTERS, tokens)
    return (
        f"{text[: shown * 3 // 4]}\n[…]\n{text[-(shown // 4) :]}\n\n"
        f"[Only the start and end are shown. All {len(text):,} characters are in {path}{PREVIEW_END}"
    )


class Offloading(Middleware):
    def __init__(self, window: int) -> None:
        self._limit = result_tokens(window)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        outcome = await handler(request)
        result = result_of(outcome)
        if result is None or request.tool_call["name"] == "read_file" or text_tokens(result.text) <= self._limit:
            return outcome
        text, path = (
            str(result.text),
            f"{RESULTS}/{request.tool_call['name']}-{current_tool_use.get().key[-10:]}.txt",
        )
        await asyncio.to_thread(current_lane.get().execution.workspace.keep, path, text.encode())
        return with_result(outcome, content=preview(text, path, self._limit))


def offloading(window: int) -> Capability:
    return Capability(middleware=Offloading(window))
