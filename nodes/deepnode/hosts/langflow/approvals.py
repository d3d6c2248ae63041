"""A waiting tool call as Langflow's approval card, and the card's answer as a decision."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from deepnode import approval_in_parts

# Reject comes first: in a terminal, lfx takes an empty or unreadable answer for the first option.
_OPTIONS = {"reject": "Reject", "approve": "Approve"}
_ANSWER, _OPTION = "answer", "option:"
_AS_CODE = ("name", "id", "arguments")
_MAY_PAUSE = ("require_approval", "tool_rules", "enable_questions", "memory_files", "filesystem_root_dir")
_MARKER = "tools_metadata"


def marked_tools(tools: Sequence[Any]) -> list[str]:
    """The tools that have "Requires Approval" on in their own component."""
    return [tool.name for tool in tools if (getattr(tool, "metadata", None) or {}).get("approval_actions")]


def mark_as_pausing(template: dict[str, Any], config: Mapping[str, Any]) -> None:
    """The Playground starts a run that can pause only if some node has this field with an approval in it."""
    template.pop(_MARKER, None)
    rules = config["permissions"] or ()
    if any(config[name] for name in _MAY_PAUSE) or any(str(rule["mode"]).strip().casefold() == "ask" for rule in rules):
        row = {"name": "deep_agent", "tags": [], "approval_actions": list(_OPTIONS)}
        template[_MARKER] = {"name": _MARKER, "type": "tools", "show": False, "advanced": True, "value": [row]}


def ask(vertex: Any, result: Mapping[str, Any], complaint: str = "") -> bool:
    """Pauses the flow with a card for the first call or question that waits. False means that this run cannot pause."""
    graph = vertex.graph
    # Langflow pauses before the next component starts, and for one card at a time.
    if not graph.checkpointing_enabled or graph.pause_requested or not graph.successor_map.get(vertex.id):
        return False
    subject = (result["_approvals"] or result["_questions"])[0]
    # A card that is shown again after a bad answer needs an id of its own.
    request = {"request_id": f"{_prefix(vertex)}{subject['id']}:{uuid4().hex[:8]}", "kind": "tool_approval"}
    card = _approval_card(subject, complaint) if result["_approvals"] else _question_card(subject)
    graph.request_pause(reason="human_input_required", data=request | card)
    return True


def _question_card(question: Mapping[str, Any]) -> dict[str, Any]:
    options = {_ANSWER: "Send my own answer"} | {f"{_OPTION}{each}": each for each in question["options"]}
    return {
        "prompt": _code(question["question"]),
        "options": [{"action_id": action, "label": label} for action, label in options.items()],
        "allowed_decisions": list(options),
        "schema": [{"name": _ANSWER}],
        "action_requests": [],
    }


def _approval_card(approval: Mapping[str, Any], complaint: str) -> dict[str, Any]:
    request = "".join(_code(part.text) if part.style in _AS_CODE else part.text for part in approval_in_parts(approval))
    paragraphs = [
        complaint and _code(complaint),
        request.replace("\n", "\n\n"),
        "You may approve it with other arguments, as JSON, or give a reason for rejecting it.",
    ]
    return {
        "prompt": "\n\n".join(filter(None, paragraphs)),
        "options": [{"action_id": action, "label": label} for action, label in _OPTIONS.items()],
        "allowed_decisions": list(_OPTIONS),
        "schema": [{"name": "arguments"}, {"name": "reason"}],
        "action_requests": [{"name": approval["tool"], "args": approval["args"]}],
    }


def take_decisions(vertex: Any) -> list[dict[str, Any]]:
    """The answer with which the flow was resumed, if any. It is removed: in a loop, the next pass is a new turn."""
    answers = getattr(vertex.graph, "human_input_decisions", None) or {}
    own = [key for key in answers if key.startswith(_prefix(vertex))]
    return [_decision(key.split(":")[-2], answers.pop(key)) for key in own]


def _decision(approval_id: str, answer: Mapping[str, Any]) -> dict[str, Any]:
    values = answer.get("values") or {}
    if (action := str(answer.get("action_id"))) == _ANSWER or action.startswith(_OPTION):
        text = str(values.get(_ANSWER) or "").strip() if action == _ANSWER else action.removeprefix(_OPTION)
        return {"approval_id": approval_id, "decision": "answer", "text": text or "(The user gave no answer.)"}
    if action != "approve":
        return {"approval_id": approval_id, "decision": "reject", "reason": values.get("reason")}
    arguments = values.get("arguments")
    if isinstance(arguments, str):
        with suppress(ValueError):  # The node refuses what is no object.
            arguments = json.loads(arguments) if arguments.strip() else None
    return {"approval_id": approval_id, "decision": "approve" if arguments is None else "edit", "args": arguments}


def _prefix(vertex: Any) -> str:
    """By this, Langflow finds the component to run again."""
    return f"{vertex.id}:{vertex.graph.run_id}:"


def _code(text: str) -> str:
    """Keeps a text from being read as Markdown. A code block would do too, but is unreadable in the light theme."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(map(str.strip, text.splitlines()))} {fence}"
