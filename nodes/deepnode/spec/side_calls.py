"""Paid calls to models that do not chat, such as embeddings. They are counted by whichever agent causes them."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from deepnode.spec.usage import Tally

T = TypeVar("T")


class Caller:
    """Outside an agent, nothing is counted and nobody is warned."""

    async def count(
        self, model: str, purpose: str, call: Callable[[], Awaitable[tuple[T, Tally]]], if_cut_off: Tally
    ) -> T:
        return (await call())[0]

    async def warn(self, text: str) -> None:
        pass


_NOBODY = Caller()
current_caller: ContextVar[Caller] = ContextVar("current_caller", default=_NOBODY)


async def add_warning(text: str) -> None:
    """From inside a tool, adds a sentence to the warnings of the agent that called it."""
    await current_caller.get().warn(text)
