"""Where there are no buttons, an approval is a question in the reply, and the next message answers it."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.conversations import words
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice, joined
from deepnode.spec.channels import Part
from deepnode.spec.errors import InputError
from deepnode.spec.pauses import WaitingCall

Approvals = Sequence[Mapping[str, Any]]

_NUMBERS = r"(?:\s+all|(?P<numbers>(?:[\s,]+\d{1,4})+))?"
_ANSWERS = {
    "approve": rf"approved?{_NUMBERS}[.!]*",
    "reject": rf"reject(?:ed)?{_NUMBERS}(?:[.!]*|\s*[:,]\s*(?P<reason>.*))",
    "allow": rf"allow{_NUMBERS}[.!]*",
    "edit": rf"edit{_NUMBERS}:?\s*(?P<args>\{{.*)",
}
_YES_OR_NO = {"yes": "approve", "no": "reject"}


def approval_in_parts(approval: Mapping[str, Any], language: Language = ENGLISH) -> list[Part]:
    """For a host that draws a card of its own."""
    return words.approval(WaitingCall.model_validate(approval), language)


def ask_in_words(approvals: Approvals, questions: Approvals = (), language: Language = ENGLISH) -> str:
    """In Markdown. The calls come first, and then the agent's own questions, one at a time."""
    if not approvals:
        return "\n".join([questions[0]["question"], *(f"- {option}" for option in questions[0]["options"])])
    is_one = len(approvals) == 1
    calls = [
        f"{'' if is_one else f'{number}. '}{''.join(map(_in_markdown, approval_in_parts(approval, language)))}"
        for number, approval in enumerate(approvals, 1)
    ]
    how = [Notice("how_to_decide")]
    if any("conversation" in approval.get("choices", ()) for approval in approvals):
        how.append(Notice("how_to_allow"))
    if not is_one:
        how.append(Notice("how_to_decide_some"))
    return "\n\n".join([*calls, joined(*how, Notice("other_message_cancels")).say(language)])


def _in_markdown(part: Part) -> str:
    """Nothing that a model wrote can close the code that it stands in."""
    code = part.text.replace("`", "\\u0060")
    match part.style:
        case "name" | "id":
            return f"`{code}`"
        case "arguments":
            return f"```json\n{code}\n```"
        case "warning":
            return f"**{part.text}**"
    return part.text.replace("\n•", "\n-")


def read_decisions(text: str, approvals: Approvals, *, takes_yes: bool) -> list[dict[str, Any]]:
    """Empty if the whole message is not an answer. Raises InputError for an answer that cannot be used."""
    text = text.strip().strip("`").removeprefix("/")
    if takes_yes:
        text = _YES_OR_NO.get(text.rstrip(".!").casefold(), text)
    for decision, pattern in _ANSWERS.items():
        if found := re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL):
            chosen = _chosen(found["numbers"] or "", approvals)
            if decision == "allow":
                return [_allowed(each) for each in chosen]
            details = _edit(found["args"], chosen) if decision == "edit" else {}
            reason = found.groupdict().get("reason") or ""
            return [{"approval_id": each["id"], "decision": decision, "reason": reason, **details} for each in chosen]
    return []


def _allowed(approval: Mapping[str, Any]) -> dict[str, Any]:
    remember = "conversation" if "conversation" in approval.get("choices", ()) else None
    return {"approval_id": approval["id"], "decision": "approve", "remember": remember}


def _chosen(numbers: str, approvals: Approvals) -> Approvals:
    wanted = sorted(set(map(int, re.findall(r"\d+", numbers))))
    for number in wanted:
        if not 1 <= number <= len(approvals):
            raise InputError(Notice("no_such_call", number=str(number)))
    return [approvals[number - 1] for number in wanted] or approvals


def _edit(arguments: str, chosen: Approvals) -> dict[str, Any]:
    if len(chosen) > 1:
        raise InputError(Notice("which_call_to_edit"))
    try:
        return {"args": json.loads(arguments)}
    except (ValueError, RecursionError) as error:
        raise InputError(Notice("arguments_not_json", cause=str(error))) from None
