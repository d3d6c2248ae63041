"""Notes what the agents really retrieved, and numbers it, so that a citation means one source in a conversation."""

import math
import zlib
from collections.abc import Collection, Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AnyMessage, ToolMessage
from pydantic import TypeAdapter, ValidationError

from deepnode.agent.capabilities.research.queries import sources_in
from deepnode.agent.execution.context import Execution, current_scope
from deepnode.agent.execution.journal import Kind
from deepnode.agent.middleware.base import Capability, Middleware, ModelHandler, ToolHandler, ToolOutcome
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.lookups import Source, cited_numbers, numbered

_SOURCES = Kind[dict[str, Any]]("source")
_LAST_NUMBER = "last_source"
"""In the `response_metadata` of a turn's last message."""
_NUMBERS = "source_numbers"
"""In the `response_metadata` of a tool's result, for the sources in its artifact."""
_LISTED = TypeAdapter(list[Source])


def retrieved(execution: Execution) -> list[dict[str, Any]]:
    """The `sources` port. Those with a number come first, and a file that one of them is from is not repeated."""
    found = sorted(execution.journal[_SOURCES].values(), key=lambda each: each.get("number", math.inf))
    cited = {each.get("url") or each.get("path") for each in found if "number" in each}
    return [each for each in found if "number" in each or (each.get("url") or each.get("path")) not in cited]


def _last_number(execution: Execution) -> int:
    earlier = (message.response_metadata.get(_LAST_NUMBER, 0) for message in execution.history)
    return int(max([0, *earlier, *(each.get("number", 0) for each in execution.journal[_SOURCES].values())]))


def with_last_number(execution: Execution, messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """So that the next turn counts on from it."""
    *rest, last = messages
    if number := _last_number(execution):
        last = last.model_copy(update={"response_metadata": {**last.response_metadata, _LAST_NUMBER: number}})
    return [*rest, last]


def _note(execution: Execution, source: Source, *, is_numbered: bool, earlier_number: int = 0) -> int:
    """Nothing is awaited, so parallel calls cannot take one number."""
    fields = source.model_copy(update={"title": clip(source.title, 300)}).model_dump(exclude_defaults=True)
    entry = {
        "title": "",
        **{name: redact(well_formed(value)) if isinstance(value, str) else value for name, value in fields.items()},
    }
    key = f"{entry.get('url') or entry.get('path')}#{source.line}"
    if source.line:
        # A passage keeps its text, since its document may change. Other text on the same line is another source.
        key += f"#{zlib.crc32(entry.get('text', '').encode())}"
    else:
        entry.pop("text", None)
    if earlier_number:  # This turn may have found it again, under a new number.
        key, entry["number"] = f"{key}#{earlier_number}", earlier_number
    entry |= execution.journal.get(_SOURCES, key) or {}
    if is_numbered and "number" not in entry:
        entry["number"] = _last_number(execution) + 1
    execution.journal.note_outcome(_SOURCES, key, entry)
    return int(entry.get("number", 0))


def _note_earlier(execution: Execution, cited: set[int]) -> None:
    """A source from an earlier turn is listed again when it is cited, so that every way in can name it."""
    for message in execution.history:
        numbers = message.response_metadata.get(_NUMBERS, ())
        if isinstance(message, ToolMessage) and cited.intersection(numbers):
            for number, source in zip(numbers, _declared(message), strict=False):
                if number in cited:
                    _note(execution, source, is_numbered=True, earlier_number=number)


class Sources(Middleware):
    def __init__(self, lookups: Collection[str]) -> None:
        self._lookups = lookups

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        response = await handler(request)
        if cited := cited_numbers("".join(message.text for message in response.result)):
            _note_earlier(current_scope.get().execution, cited)
        return response

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        result = await handler(request)
        if not isinstance(result, ToolMessage) or result.status == "error":
            return result
        found = sources_in(result) if request.tool_call["name"] in self._lookups else []
        declared = _declared(result)
        shown = numbered(declared)
        is_numbered = bool(declared) and isinstance(result.content, str) and shown in result.content
        sources = declared or [each for each in found if each.url or each.path]
        numbers = [_note(current_scope.get().execution, each, is_numbered=is_numbered) for each in sources]
        if not is_numbered:
            return result
        content, metadata = result.text.replace(shown, numbered(sources, numbers), 1), {_NUMBERS: numbers}
        return result.model_copy(update={"content": content, "response_metadata": result.response_metadata | metadata})


def _declared(result: ToolMessage) -> list[Source]:
    try:
        listed = _LISTED.validate_python(result.artifact) if isinstance(result.artifact, list) else []
    except ValidationError:
        return []
    return listed if all(each.url or each.path for each in listed) else []


def sources(lookups: Collection[str]) -> Capability:
    return Capability(middleware=Sources(lookups))
