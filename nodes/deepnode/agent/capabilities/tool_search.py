"""`enable_tool_search`: the model sees the wired tools' names, and loads the ones that it needs."""

import re
from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import current_scope
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler
from deepnode.agent.middleware.summaries import in_context
from deepnode.agent.tools.names import LOAD_TOOLS
from deepnode.spec.errors import suggest

_MATCHES = 3
# OpenAI and Groq take 128 tools in a request, the built-in ones included.
_MOST_LOADED = 100


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text.casefold())}


def _matches(wanted: str, tools: Sequence[BaseTool]) -> list[str]:
    """The tool of that name, or else the ones that have most of these words."""
    if named := [tool.name for tool in tools if tool.name.casefold() == wanted.strip().casefold()]:
        return named
    words = _words(wanted)
    scores = {t.name: 2 * len(words & _words(t.name)) + len(words & _words(t.description)) for t in tools}
    return [name for name in sorted(scores, key=lambda name: -scores[name])[:_MATCHES] if scores[name]]


def _loaded(messages: Sequence[AnyMessage]) -> set[str]:
    """Read from the conversation, so that it lasts as long as the model can see it, through any pause."""
    names: list[str] = []
    for message in messages:
        if isinstance(message, AIMessage):
            names += [call["name"] for call in message.tool_calls]
        elif isinstance(message, ToolMessage) and message.name == LOAD_TOOLS:
            names += message.artifact or ()
    return set(list(dict.fromkeys(reversed(names)))[:_MOST_LOADED])


class ToolSearch(Middleware):
    def __init__(self, tools: Sequence[BaseTool]) -> None:
        self._names = {tool.name for tool in tools}

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        hidden = self._names - _loaded(in_context(current_scope.get(), request.messages))
        offered = [tool for tool in request.tools if getattr(tool, "name", None) not in hidden]
        return await handler(request.override(tools=offered))


def tool_search(config: AgentConfig, tools: Sequence[BaseTool]) -> Capability:
    if not (config.enable_tool_search and tools):
        return OFF
    known = [tool.name for tool in tools]

    async def load(names: list[str]) -> tuple[str, list[str]]:
        matches = {wanted: _matches(wanted, tools) for wanted in names}
        found = list(dict.fromkeys(name for each in matches.values() for name in each))
        unknown = [f"No tool fits {wanted!r}. {suggest(wanted, known)}" for wanted, each in matches.items() if not each]
        if not found:
            raise ToolException(" ".join(unknown) or "Name at least one tool.")
        return " ".join([f"You can now call: {', '.join(found)}.", *unknown]), found

    loader = StructuredTool.from_function(
        coroutine=load,
        name=LOAD_TOOLS,
        description="Loads tools, so that you can call them in your next reply. Give their names, or a few words "
        f"about what you need. The tools are: {', '.join(known)}.",
        response_format="content_and_artifact",
        handle_tool_error=True,
        metadata={"read_only": True},
    )
    return Capability([loader], middleware=ToolSearch(tools))
