"""What a search tool and the agent's research settings agree on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from itertools import count
from typing import Any, Protocol

from pydantic import BaseModel, Field

from deepnode.plumbing.content import Content

_CITATION = re.compile(r"\[(\d{1,4}(?:, ?\d{1,4})*)\]")
DEFAULT_BREADTH = 5
SEARCH_KNOWLEDGE = "search_knowledge"
KNOWLEDGE = "/knowledge"
"""The folder in which the agent finds each knowledge node's documents."""
DOCUMENTS = "deepnode_documents"
"""In a tool's metadata: the files that the agent may read, by the id of their node."""

search_breadth: ContextVar[int] = ContextVar("search_breadth", default=DEFAULT_BREADTH)
"""How many results the search under way should return. Triage sets it."""


class ReadableFiles(Protocol):
    """Blocking. A path looks like `/notes/a.md`."""

    def find(self, path: str) -> Content | None: ...

    def sizes(self, path: str = "/") -> Mapping[str, int]:
        """The size of the file at this path, or of every file below it."""


def share_files(node_id: str, files: ReadableFiles) -> tuple[str, dict[str, Any]]:
    """Lets the agent read a tool's files. Returns the folder that it finds them in, and the metadata for the tool."""
    return f"{KNOWLEDGE}/{node_id}", {DOCUMENTS: {node_id: files}}


class Source(BaseModel, frozen=True):
    """One result of a lookup: a web page, or a passage of a file."""

    title: str = ""
    url: str = ""
    text: str = ""
    path: str = Field(default="", description="As the agent's file tools know it.")
    place: str = Field(default="", description="The page, slide, sheet or section.")
    line: int = Field(default=0, description="Where the passage starts, from 1. It is 0 for a whole file.")
    date: str = ""


def numbered(sources: Sequence[Source], numbers: Iterable[int] | None = None) -> str:
    """The sources as a numbered list for the model. The agent renumbers them to be unique in the conversation."""

    def entry(source: Source) -> str:
        heading = ", ".join(filter(None, [source.title, source.place, source.date]))
        where = f"{source.path} (offset {source.line - 1})" if source.line else source.path
        return "\n".join(filter(None, [heading, source.url, where, source.text]))

    pairs = zip(numbers or count(1), sources, strict=False)
    return "\n\n".join(f"[{number}] {entry(source)}" for number, source in pairs)


def cited_numbers(text: str) -> set[int]:
    """From citations such as [1] and [2, 3]."""
    return {int(number) for group in _CITATION.findall(text) for number in group.split(",")}


def as_artifact(sources: Sequence[Source]) -> list[dict[str, Any]]:
    """A tool that returns this beside its text has them listed in the agent's `sources`."""
    return [source.model_dump(exclude_defaults=True) for source in sources]
