"""Where there are no buttons, an approval is a question in the reply, and the next message answers it."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.spec.errors import InputError

Approvals = Sequence[Mapping[str, Any]]

_NUMBERS = r"(?:\s+all|(?P<numbers>(?:[\s,]+\d{1,4})+))?"
_ANSWERS = {
    "approve": rf"approved?{_NUMBERS}[.!]*",
    "reject": rf"reject(?:ed)?{_NUMBERS}(?:[.!]*|\s*[:,]\s*(?P<reason>.*))",
    "edit": rf"edit{_NUMBERS}:?\s*(?P<args>\{{.*)",
}
_YES_OR_NO = {"yes": "approve", "no": "reject"}


def ask_in_words(approvals: Approvals, questions: Approvals = ()) -> str:
    """The calls come first, and then the agent's own questions, one at a time."""
    if approvals:
        return _asking_for(approvals)
    return "\n".join([questions[0]["question"], *(f"- {option}" for option in questions[0]["options"])])


def _asking_for(approvals: Approvals) -> str:
    is_one = len(approvals) == 1
    parts = ["This call needs your approval." if is_one else f"These {len(approvals)} calls need your approval."]
    for number, approval in enumerate(approvals, 1):
        asker = "" if approval["agent"] == approval["node"] else f", for the subagent {_shown(approval['agent'])}"
        label = "" if is_one else f"{number}. "
        parts.append(f"{label}`{approval['tool']}`{asker}:\n```json\n{_shown(approval['args'])}\n```")
    how = "Reply `approve`, `reject`, `reject: your reason`, or `edit` and the new arguments as JSON."
    which = "" if is_one else " Add numbers to answer for some only, as in `approve 1`."
    return "\n\n".join([*parts, f"{how}{which} Any other message cancels the request."])


def _shown(value: object) -> str:
    """As JSON in which nothing is invisible, and nothing can close the code block."""
    text = json.dumps(value, ensure_ascii=False).replace("`", "\\u0060")
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in text)


def read_decisions(text: str, approvals: Approvals, *, takes_yes: bool) -> list[dict[str, Any]]:
    """Empty if the whole message is not an answer. Raises InputError for an answer that cannot be used."""
    text = text.strip().strip("`").removeprefix("/")
    if takes_yes:
        text = _YES_OR_NO.get(text.rstrip(".!").casefold(), text)
    for decision, pattern in _ANSWERS.items():
        if found := re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL):
            chosen = _chosen(found["numbers"] or "", approvals)
            details = _edit(found["args"], chosen) if decision == "edit" else {}
            reason = found.groupdict().get("reason") or ""
            return [{"approval_id": each["id"], "decision": decision, "reason": reason, **details} for each in chosen]
    return []


def _chosen(numbers: str, approvals: Approvals) -> Approvals:
    wanted = sorted(set(map(int, re.findall(r"\d+", numbers))))
    for number in wanted:
        if not 1 <= number <= len(approvals):
            raise InputError(f"There is no call {number}.")
    return [approvals[number - 1] for number in wanted] or approvals


def _edit(arguments: str, chosen: Approvals) -> dict[str, Any]:
    if len(chosen) > 1:
        raise InputError("Say which call to edit, as in `edit 1 {...}`.")
    try:
        return {"args": json.loads(arguments)}
    except (ValueError, RecursionError) as error:
        raise InputError(f"The new arguments are not valid JSON: {error}.") from None
