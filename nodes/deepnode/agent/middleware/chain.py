"""Joins the capabilities' middleware into one. A host's middleware does not go through it.

LangChain wraps each middleware's hooks for tracing, even with tracing off, at two trips to a thread per call.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.middleware.types import ToolCallRequest

from deepnode.agent.middleware.base import Middleware, ModelHandler, ToolHandler, ToolOutcome


class Chain(Middleware):
    """The first is outermost. Only their two wrapping hooks are used, and only one of them can add state."""

    def __init__(self, links: Sequence[Middleware]) -> None:
        self._model_hooks, self._tool_hooks = (
            [getattr(link, hook) for link in links if getattr(type(link), hook) is not getattr(AgentMiddleware, hook)]
            for hook in ("awrap_model_call", "awrap_tool_call")
        )
        if own_states := {link.state_schema for link in links} - {self.state_schema}:
            (self.state_schema,) = own_states

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        for hook in reversed(self._model_hooks):
            handler = partial(hook, handler=handler)
        return await handler(request)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        for hook in reversed(self._tool_hooks):
            handler = partial(hook, handler=handler)
        return await handler(request)
