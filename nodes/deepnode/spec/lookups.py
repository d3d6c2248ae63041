"""What a search tool and the agent's research settings agree on."""

from collections.abc import Sequence
from contextvars import ContextVar

from pydantic import BaseModel

DEFAULT_BREADTH = 5

search_breadth: ContextVar[int] = ContextVar("search_breadth", default=DEFAULT_BREADTH)
"""How many results the search under way should return. Triage sets it."""


class Source(BaseModel, frozen=True):
    """One result of a lookup."""

    title: str = ""
    url: str = ""
    text: str = ""


def numbered(sources: Sequence[Source]) -> str:
    entries = ("\n".join(filter(None, [source.title, source.url, source.text])) for source in sources)
    return "\n\n".join(f"[{number}] {entry}" for number, entry in enumerate(entries, 1))
