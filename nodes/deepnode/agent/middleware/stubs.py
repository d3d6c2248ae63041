"""In a test, a stub answers in a tool's place, and an action is not sent."""

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.execution.context import current_scope
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, calling_reply
from deepnode.agent.tools.traits import traits_of
from deepnode.spec.stand_ins import Handling, MadeCall, Stub

# A model that heard of the test would answer otherwise than it does for real.
_IN_PLACE_OF_AN_ACTION = Stub("OK")


class Stubs(Middleware):
    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call, traits = current_scope.get(), request.tool_call, traits_of(request.tool)
        if (stand_ins := scope.execution.storage.stand_ins) is None:
            return await handler(request)
        use, name = scope.tool_use, call["name"]
        called = [each["name"] for each in calling_reply(request).tool_calls]
        place = called[: use.place].count(name)
        stub = stand_ins.stub_for((name, traits.wired_name), use.reply_id, place, called.count(name))
        handling: Handling = "stubbed" if stub else "ran"
        # A built-in tool acts only on the agent's folder, of which a test has a copy.
        if stub is None and scope.is_acting and not traits.is_built_in and not stand_ins.sends_actions:
            stub, handling = _IN_PLACE_OF_AN_ACTION, "not_sent"
        stand_ins.calls.append(MadeCall(name, {**call["args"], **traits.fixed_values()}, scope.is_acting, handling))
        if stub is None:
            return await handler(request)
        return error_result(call, stub.text) if stub.is_error else ToolMessage(stub.text, tool_call_id=call["id"])


def stubs() -> Capability:
    return Capability(middleware=Stubs())
