"""`require_approval` and the `ask` permission: a gated call waits for a person."""

import asyncio
import json
import time
from collections.abc import Collection

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolCall
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import ASKED, CARRIED_OUT, DECISIONS, Asked, Journal
from deepnode.agent.execution.waiting import decision_on, place_of, waiting_id
from deepnode.agent.files.permissions import Mode, Operation
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, result_of, with_result
from deepnode.spec.events import ApprovalRequested
from deepnode.spec.pauses import TIME_LIMIT, Approval

_GUEST_HOURS = 72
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
        journal, approval_id = scope.execution.journal, waiting_id(scope)
        # A call that was asked about stays gated, even if the settings have changed since.
        if not journal.get(ASKED, approval_id):
            if not (call["name"] in self._gated or await _permissions_ask(scope, call)):
                return await handler(request)
            if _was_rejected(journal, call):
                return error_result(call, "The user already rejected this call. Do not ask for it again.")
            await _ask(scope, request, approval_id)

        decision = await decision_on(scope, approval_id)
        who = f"The {Approval(**journal[ASKED][approval_id]['approval']).approver}"
        if decision.decision == "reject":
            reason = f" Their reason: {decision.reason}" if decision.reason else ""
            if decision.by == TIME_LIMIT:
                return error_result(call, f"{who} did not decide in time, so this call was not run. Do not repeat it.")
            return error_result(call, f"{who} rejected this call, so it was not run. Do not repeat it.{reason}")
        is_edited = decision.decision == "edit"
        outcome = await handler(
            request.override(tool_call={**call, "args": decision.args or {}}) if is_edited else request
        )
        journal.note_outcome(CARRIED_OUT, approval_id, True)
        if is_edited and (result := result_of(outcome)):
            # The model's own message stays as it was, because providers sign it.
            note = f"{who} changed the arguments to {json.dumps(decision.args, ensure_ascii=False)}. Result:"
            return with_result(outcome, content=f"{note}\n{result.text}")
        return outcome


async def _ask(scope: Scope, request: ToolCallRequest, approval_id: str) -> None:
    config, run = scope.execution.config, scope.execution.control.run
    is_owners = run.owner_decides if config.approver == "auto" else config.approver == "owner"
    hours = config.approval_timeout_hours or (_GUEST_HOURS if run.is_for_guest else None)
    approval = Approval(
        id=approval_id,
        node=scope.execution.node_id,
        agent=scope.agent,
        tool=request.tool_call["name"],
        args=request.tool_call["args"],
        approver="owner" if is_owners else "user",
        expires_at=hours and time.time() + hours * 3600,
    )
    schema = convert_to_openai_tool(request.tool)["function"].get("parameters") if request.tool else None
    entry = Asked(approval=approval.model_dump(), place=place_of(scope), schema=schema or {})
    await scope.execution.journal.note(ASKED, approval_id, entry)
    scope.emit(ApprovalRequested, approval=approval)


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


def _was_rejected(journal: Journal, call: ToolCall) -> bool:
    asked = journal[ASKED]
    rejected = (asked[key]["approval"] for key, each in journal[DECISIONS].items() if each["decision"] == "reject")
    return any((earlier["tool"], earlier["args"]) == (call["name"], call["args"]) for earlier in rejected)


def approvals(gated: Collection[str]) -> Capability:
    return Capability(middleware=ApprovalGate(gated))
