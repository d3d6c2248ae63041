"""Carries out each call's verdict: the call runs, waits for a person, or is refused."""

import json
import time
from dataclasses import replace

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import ASKED, CARRIED_OUT, DECISIONS, TOOL_CALLS, Asked, Journal
from deepnode.agent.execution.remembering import note_remembered
from deepnode.agent.execution.waiting import decision_on, place_of, waiting_id
from deepnode.agent.messages.history import correctable, error_result
from deepnode.agent.middleware.base import Capability, Middleware, ToolHandler, ToolOutcome, result_of, with_result
from deepnode.agent.policy.calls import described, matcher, node_of
from deepnode.agent.policy.verdicts import Call, Verdict, decider, judge
from deepnode.agent.tools.traits import Traits, traits_of
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.plumbing.text import clip
from deepnode.spec.events import ApprovalRequested, Notice
from deepnode.spec.exposure import Exposure
from deepnode.spec.pauses import TIME_LIMIT, Approval, Remember
from deepnode.spec.reasons import Reason
from deepnode.spec.tool_settings import SignInNeededError, redirect_rule
from deepnode.storage.marks import Marks, mark_key

_GUEST_HOURS = 72
_DAY_SECONDS = 24 * 3600
# A guest can learn whatever the model is told, so it does not hear the rule itself.
_REFUSED = "The owner's rules do not allow this call, so it was not run. Do not try it another way."
_MADE_UP = (
    "This address was not fetched, because neither the user nor a result has given it. Use a link exactly as you "
    "have seen it, or search for the page."
)


class ApprovalGate(Middleware):
    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope, call = current_scope.get(), request.tool_call
        journal = scope.execution.journal
        # A verdict stands once it has been acted on, even if the settings or the conversation have changed since.
        if journal.get(ASKED, waiting_id(scope)):
            return await _once_decided(scope, request, handler)
        if unsendable := await _unsendable(request):
            return unsendable
        facts = await described(scope, request.tool, call)
        verdict = Verdict("run") if journal.get(TOOL_CALLS, scope.tool_use.key) else await _verdict(scope, facts)
        if verdict.outcome == "refuse":
            return _refused(scope, call, verdict.reason)
        if verdict.outcome == "run":
            return await _run(scope, request, handler, facts, approved=None)
        if _was_rejected(journal, call):
            return error_result(call, "The user already rejected this call. Do not ask for it again.")
        await _ask(scope, request, verdict)
        return await _once_decided(scope, request, handler)


async def _unsendable(request: ToolCallRequest, *, is_edited: bool = False) -> ToolMessage | None:
    """Nobody is asked about a call that its tool would not send, and it uses up no allowance."""
    call, traits = request.tool_call, traits_of(request.tool)
    try:
        traits.fixed_values()
        if traits.check_arguments:
            await read_in_thread(traits.check_arguments, call["args"])
    except SignInNeededError as error:
        return error_result(call, str(error))
    except ValueError as error:
        problem = clip(f"Error: {call['name']} was not run. {error}", 2000)
        if is_edited:
            return error_result(call, problem)
        return correctable(error_result(call, f"{problem}\nCall {call['name']} again, corrected."))
    return None


async def _verdict(scope: Scope, facts: Call) -> Verdict:
    execution = scope.execution
    verdict = judge(execution.config, facts)
    if rule := verdict.allowance:
        key = mark_key("rule", execution.workflow_id, execution.node_id, execution.user.id, rule.tool, rule.when)
        if not await execution.storage.call(Marks(execution.storage.database).take, key, rule.per_day, _DAY_SECONDS):
            return judge(execution.config, replace(facts, has_allowance=False))
    return verdict


async def runs_freely(scope: Scope, request: ToolCallRequest) -> bool:
    """Whether deepnode may make this call by itself: nobody would be asked, and no allowance used."""
    return judge(scope.execution.config, await described(scope, request.tool, request.tool_call)) == Verdict("run")


def _refused(scope: Scope, call: ToolCall, reason: Reason | None) -> ToolMessage:
    assert reason is not None
    scope.emit(Notice, kind="refused", text=f"A call of {call['name']} was refused. {reason.text}")
    return error_result(call, _MADE_UP if reason.code == "made_up_url" else _REFUSED)


async def _run(
    scope: Scope, request: ToolCallRequest, handler: ToolHandler, facts: Call, *, approved: Reason | None
) -> ToolOutcome:
    """`approved` is why a person was asked, if one was. That answer settles no other question."""

    def may_follow(method: str, url: str) -> bool:
        """Only the owner's rules apply, since it was a server that gave this URL, and not the model."""
        matches = matcher(scope, request.tool, {**request.tool_call["args"], "method": method, "url": url, "path": url})
        verdict = judge(scope.execution.config, replace(facts, matches=matches, has_safe_defaults=False))
        return verdict.outcome == "run" or (verdict.outcome == "ask" and verdict.reason == approved)

    redirect_rule.set(may_follow)
    current_scope.set(replace(scope, is_acting=facts.is_action))
    outcome = await handler(request)
    if facts.remembers and (result := result_of(outcome)) and result.status != "error":
        await note_remembered(scope, request.tool_call, traits_of(request.tool).remembers)
    return outcome


async def _once_decided(scope: Scope, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
    execution, call, approval_id = scope.execution, request.tool_call, waiting_id(scope)
    decision = await decision_on(scope, approval_id)
    approval = Approval(**execution.journal[ASKED][approval_id]["approval"])
    who = f"The {approval.approver}"
    if decision.decision == "reject":
        reason = f" Their reason: {decision.reason}" if decision.reason else ""
        if decision.by == TIME_LIMIT:
            return error_result(call, f"{who} did not decide in time, so this call was not run. Do not repeat it.")
        return error_result(call, f"{who} rejected this call, so it was not run. Do not repeat it.{reason}")
    if decision.remember in ("conversation", "always"):
        execution.exposure.note(approval_id, Exposure(allowed_nodes=(node_of(scope, traits_of(request.tool)),)))
    is_edited = decision.decision == "edit"
    if is_edited:
        request = request.override(tool_call={**call, "args": approval.without_fixed(decision.args or {})})
    facts = await described(scope, request.tool, request.tool_call)
    outcome: ToolOutcome
    if is_edited and (unsendable := await _unsendable(request, is_edited=True)):
        outcome = unsendable
    elif is_edited and (refusal := _refusal_of_edit(scope, facts, is_owners=approval.approver == "owner")):
        outcome = _refused(scope, call, refusal)
    else:
        outcome = await _run(scope, request, handler, facts, approved=approval.reason or Reason.of("listed"))
    execution.journal.note_outcome(CARRIED_OUT, approval_id, True)
    if is_edited and (result := result_of(outcome)):
        # The model's own message stays as it was, because providers sign it.
        note = f"{who} changed the arguments to {json.dumps(request.tool_call['args'], ensure_ascii=False)}. Result:"
        return with_result(outcome, content=f"{note}\n{result.text}")
    return outcome


def _refusal_of_edit(scope: Scope, facts: Call, *, is_owners: bool) -> Reason | None:
    """An edit gets past no rule that refuses, and a user's gets past nothing that is the owner's to decide."""
    verdict = judge(scope.execution.config, replace(facts, fetches_made_up_url=False, has_allowance=False))
    return verdict.reason if verdict.outcome == "refuse" or (verdict.is_owners and not is_owners) else None


def _choices(traits: Traits, verdict: Verdict, *, is_action: bool) -> list[Remember]:
    code = verdict.reason.code if verdict.reason else None
    if code == "outside_text":
        has_setting = traits.is_built_in or "after_outside_text" in traits.node_settings
        return ["conversation", "always"] if has_setting else ["conversation"]
    return ["read_only"] if code == "guest_action" and is_action and "read_only" in traits.node_settings else []


async def _ask(scope: Scope, request: ToolCallRequest, verdict: Verdict) -> None:
    config, run, traits = scope.execution.config, scope.execution.control.run, traits_of(request.tool)
    hours = config.approval_timeout_hours or (_GUEST_HOURS if run.is_for_guest else None)
    fixed = traits.fixed_values()
    approval = Approval(
        id=waiting_id(scope),
        node=scope.execution.node_id,
        agent=scope.agent,
        tool=request.tool_call["name"],
        args={**request.tool_call["args"], **fixed},
        fixed=list(fixed),
        approver=decider(config, verdict, owner_decides=run.owner_decides),
        expires_at=hours and time.time() + hours * 3600,
        reason=verdict.reason,
        choices=_choices(traits, verdict, is_action=traits.is_action(request.tool_call["args"])),
        tool_node=scope.execution.node_id if traits.is_built_in else traits.node,
        wired_tool=traits.wired_name,
    )
    schema = convert_to_openai_tool(request.tool)["function"].get("parameters") if request.tool else None
    if schema and traits.check_arguments:
        schema = {"additionalProperties": False, **schema}
    entry = Asked(approval=approval.model_dump(), place=place_of(scope), schema=schema or {})
    await scope.execution.journal.note(ASKED, approval.id, entry)
    scope.emit(ApprovalRequested, approval=approval)


def _was_rejected(journal: Journal, call: ToolCall) -> bool:
    asked = journal[ASKED]
    rejected = (
        Approval(**asked[key]["approval"]) for key, each in journal[DECISIONS].items() if each["decision"] == "reject"
    )
    return any(
        (earlier.tool, earlier.without_fixed(earlier.args)) == (call["name"], call["args"]) for earlier in rejected
    )


def approvals() -> Capability:
    return Capability(middleware=ApprovalGate())
