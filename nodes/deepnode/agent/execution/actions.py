"""The record of an execution's actions, in its journal."""

import time
from typing import Literal

from langchain_core.messages import ToolCall

from deepnode.agent.execution.context import Scope
from deepnode.agent.execution.journal import ACTIONS
from deepnode.agent.execution.waiting import waiting_id
from deepnode.spec.actions import Action, recorded


def note_action(scope: Scope, call: ToolCall) -> None:
    """It is stored with the call's own entry, before the call starts."""
    journal = scope.execution.journal
    decision = journal.decision(waiting_id(scope))
    approved_by = (decision.by or "user") if decision else None
    action = Action(
        tool=call["name"], args=recorded(call["args"]), outcome="unknown", approved_by=approved_by, at=time.time()
    )
    journal.note_outcome(ACTIONS, scope.tool_use.key, action.model_dump())


def note_action_outcome(scope: Scope, outcome: Literal["done", "failed"]) -> None:
    """Does nothing for a call that is no action."""
    journal, key = scope.execution.journal, scope.tool_use.key
    if action := journal.get(ACTIONS, key):
        journal.note_outcome(ACTIONS, key, action | {"outcome": outcome})
