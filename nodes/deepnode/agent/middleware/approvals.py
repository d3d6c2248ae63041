"""`require_approval` and the `ask` permission: a gated call waits for a person.

Decisions are kept in the journal, not passed as resume values: there they survive a crash, and a
bad one cannot spoil the pause.
"""

import asyncio
import hashlib
import json
from collections.abc import Collection, Sequence

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolCall
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import interrupt

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import ASKED, DECISIONS, Asked, Journal
from deepnode.agent.files.permissions import Mode, Operation
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, result_of, with_result
from deepnode.spec.approvals import Approval, Decision, check_decisions
from deepnode.spec.events import ApprovalRequested

_FILE_OPERATIONS: dict[str, tuple[Operation, ...]] = {
    "read_file": ("read",),
    "write_file": ("write",),
    "edit_file": ("read", "write"),
    "delete": ("write",),
}


class ApprovalGate(Middleware):
    def __init__(self, gated: Collection[str]) -> None:
        self._gated = gated

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        journal, use = scope.execution.journal, scope.tool_use
        approval_id = hashlib.sha256(f"{scope.execution.id}/{use.key}".encode()).hexdigest()[:16]
        decision = journal.get(DECISIONS, approval_id)
        # A call that was asked about stays gated, even if the settings have changed since.
        is_gated = call["name"] in self._gated or journal.get(ASKED, approval_id) is not None
        if not (is_gated or await _permissions_ask(scope, call)):
            return await handler(request)

        if decision is None:
            approval = Approval(
                id=approval_id, node=scope.execution.node_id, agent=scope.agent, tool=call["name"], args=call["args"]
            )
            if not journal.get(ASKED, approval_id):
                if _was_rejected(journal, approval):
                    return error_result(call, "The user already rejected this call. Do not ask for it again.")
                place = [scope.delegation.place if scope.delegation else use.place, use.place]
                schema = convert_to_openai_tool(request.tool)["function"].get("parameters") if request.tool else None
                entry = Asked(approval=approval.model_dump(), place=place, schema=schema or {})
                await journal.note(ASKED, approval_id, entry)
                scope.emit(ApprovalRequested, approval=approval)
            interrupt(approval_id)
            raise AssertionError("a pause is never given a resume value")

        if decision["decision"] == "reject":
            reason = f" Their reason: {decision['reason']}" if decision["reason"] else ""
            return error_result(call, f"The user rejected this call, so it was not run. Do not repeat it.{reason}")
        if decision["decision"] == "approve":
            return await handler(request)
        outcome = await handler(request.override(tool_call={**call, "args": decision["args"]}))
        # The model's own message stays as it was, because providers sign it.
        note = f"The user changed the arguments to {json.dumps(decision['args'], ensure_ascii=False)}. Result:"
        result = result_of(outcome)
        return with_result(outcome, content=f"{note}\n{result.text}") if result else outcome


async def _permissions_ask(scope: Scope, call: ToolCall) -> bool:
    operations = _FILE_OPERATIONS.get(call["name"], ())
    if not operations or not scope.execution.config.permissions:
        return False

    def modes() -> set[Mode]:
        path = str(call["args"].get("file_path"))
        return {mode for operation in operations for mode in scope.execution.workspace.modes_below(operation, path)}

    try:
        found = await asyncio.to_thread(modes)
    except OSError:
        return False  # The tool refuses this path too.
    return "ask" in found and "deny" not in found


def _was_rejected(journal: Journal, approval: Approval) -> bool:
    asked = journal[ASKED]
    rejected = (asked[key]["approval"] for key, each in journal[DECISIONS].items() if each["decision"] == "reject")
    return any((earlier["tool"], earlier["args"]) == (approval.tool, approval.args) for earlier in rejected)


async def record_decisions(journal: Journal, decisions: Sequence[Decision]) -> None:
    """Stores all of the decisions or, if one is wrong, none. Repeating a decision changes nothing."""
    new = [each for each in decisions if journal.get(DECISIONS, each.approval_id) != each.as_stored()]
    schemas = {key: asked["schema"] for key, asked in journal[ASKED].items()}
    check_decisions(new, schemas, journal[DECISIONS].values())
    for decision in new:
        await journal.note(DECISIONS, decision.approval_id, decision.as_stored())


def approvals(gated: Collection[str]) -> Capability:
    return Capability(middleware=ApprovalGate(gated))
