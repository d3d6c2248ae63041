"""What deepnode itself says to a person. Codes and typed parts travel up to here, and words are chosen last.

Whatever a guest may read is a `Notice`, whose words are in the catalogues of `deepnode.languages`.
"""

import json
from collections.abc import Sequence

from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice, joined
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.record import HandoverNotice
from deepnode.spec.actions import Action
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Part
from deepnode.spec.errors import ConfigError, DeepNodeError, InputError
from deepnode.spec.pauses import TIME_LIMIT, Decision, Question, WaitingCall
from deepnode.spec.steps import Remembered

COMMANDS = {
    "new": Notice("command_new"),
    "forget": Notice("command_forget"),
    "stop": Notice("command_stop"),
    "tasks": Notice("command_tasks"),
    "cost": Notice("command_cost"),
    "help": Notice("command_help"),
}
CHAT_COMMANDS = {name: str(purpose) for name, purpose in COMMANDS.items()}

# How a run ended

REPORT_AS_IT_CAME = "This is the report of a background task as it came, because I could not go over it."

_OUTCOMES = {"done": Notice("action_done"), "failed": Notice("action_failed"), "unknown": Notice("action_unknown")}


def partly_done(actions: Sequence[Action], audience: Audience, language: Language) -> str:
    is_certain = any(action.outcome == "done" for action in actions)
    done = Notice("partly_done") if is_certain else Notice("maybe_partly_done")
    if audience == "guest":
        return joined(done, Notice("owner_is_told")).say(language)
    return "\n".join([str(done), *(f"- {action.tool}: {_OUTCOMES[action.outcome]}" for action in actions)])


_KEPT_CHARACTERS = 2000


def kept_for_later(kept: Remembered) -> Notice:
    start, left_out = visible(kept.text[:_KEPT_CHARACTERS]), len(kept.text) - _KEPT_CHARACTERS
    text = Notice("clipped", text=start, count=left_out) if left_out > 0 else start
    if kept.kind == "reminder":
        return Notice("reminder_set", text=text)
    if kept.kind == "cancellation":
        return Notice("reminder_cancelled")
    if kept.kind == "timezone":
        return Notice("timezone_set", text=text)
    return Notice("noted_in_memory", text=text) if text else Notice("memory_changed")


# While a run is under way

THINKING = "Thinking…"
RETRYING = "The model did not answer. Trying again…"

# Refusals


HANDOVER_NOTICES: dict[HandoverNotice, Notice] = {
    "asked": Notice("person_is_asked"),
    "given_back": Notice("agent_is_back"),
    "unanswered": joined(Notice("nobody_answered"), Notice("agent_is_back")),
}


def byline(name: str) -> Notice:
    return Notice("reply_from", name=name) if name else Notice("reply_from_person")


def refusal(error: DeepNodeError, audience: Audience, language: Language) -> str:
    """A guest is told of their own mistakes, and not of the workflow's or the server's."""
    if isinstance(error, InputError) and not isinstance(error, ConfigError):
        return redact(error.say(language))
    apology = Notice("out_of_order").say(language)
    return apology if audience == "guest" else f"{apology}\n\n{redact(str(error))}"


def lost_track(error: DeepNodeError, audience: Audience, language: Language) -> str:
    """For a run that may be going on, so nobody is asked to send its message again."""
    return Notice("lost_track").say(language) if audience == "guest" else str(error)


def turned_away(sender: str, language: Language) -> list[Part]:
    pieces = Notice("turned_away", id=sender).pieces(language)
    return [Part(text, "id" if name else "plain") for text, name in pieces]


# Approvals and questions

_VERDICTS = {
    "approve": Notice("approved"),
    "edit": Notice("approved_with_changes"),
    "reject": Notice("rejected"),
    "answer": Notice("answered"),
}


def visible(text: str) -> str:
    """Characters that cannot be seen are spelt out, since they could make one call look like another."""
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def _as_json(args: object, indent: int | None = None) -> str:
    return visible(well_formed(redact(json.dumps(args, indent=indent, ensure_ascii=False, default=str))))


def _name(name: str) -> str:
    return visible(" ".join(clip(name, 100).split()))


def approval(call: WaitingCall, language: Language = ENGLISH) -> list[Part]:
    if call.agent == call.node:
        asking = Notice("may_i_use", tool=_name(call.tool))
    else:
        asking = Notice("may_subagent_use", agent=_name(call.agent), tool=_name(call.tool))
    parts = [Part(text, "name" if name else "plain") for text, name in asking.pieces(language)]
    parts += [Part("\n"), Part(_as_json(call.args, 2), "arguments")]
    if call.reason and call.reason.code != "listed":
        parts += [Part("\n"), Part(visible(redact(call.reason.text)))]
    if call.is_repeat:
        parts += [Part("\n"), Part(Notice("repeated_call").say(language), "warning")]
    if call.earlier_actions:
        parts.append(Part("\n" + Notice("earlier_actions").say(language)))
    for action in call.earlier_actions[-5:]:
        shown = f"{_name(action.tool)} {clip(_as_json(action.args), 150)}"
        parts += [Part("\n• "), Part(shown, "id"), Part(f": {_OUTCOMES[action.outcome].say(language)}")]
    return parts


def question(asked: Question) -> list[Part]:
    return [Part(asked.question), *(Part(f"\n• {option}", "option") for option in asked.options)]


def plain(parts: Sequence[Part]) -> str:
    return "".join(part.text for part in parts)


def verdict(decision: Decision) -> Notice:
    return Notice("as_sentence", words=_VERDICTS[decision.decision])


def outcome(decision: Decision) -> Notice:
    if decision.decision == "answer":
        return Notice("answered_with", text=clip(" ".join(decision.text.split()), 100))
    return Notice("rejected_for_time") if decision.by == TIME_LIMIT else _VERDICTS[decision.decision]


def who_wrote(user: str, name: str, text: str) -> str:
    who = f"{' '.join(name.split())} ({user})" if name else user
    return visible(well_formed(f"{clip(who, 300)} wrote:\n{clip(text, 1000) or '(an attachment)'}"))


# What only the owner is told


def schedule_paused(text: str, failures: int, cause: str) -> str:
    return (
        f"The schedule “{clip(' '.join(text.split()), 100)}” has failed {failures} times in a row, so it is paused. "
        f"You can resume it on the canvas.\n\n{cause}"
    )


def run_dropped(workflow_id: str, kind: str, cause: str) -> str:
    return (
        f"A {kind}'s run of the workflow '{workflow_id}' could not be finished. It is in the Inbox on the canvas, as "
        f"later ones will be. Mend the cause, and run them again from there.\n\n{clip(cause, 500)}"
    )


def total_reached(workflow_id: str, amount: str, *, is_default: bool) -> str:
    whom, why = ("guests", " That is the default while no total is set.") if is_default else ("everyone", "")
    return (
        f"The workflow '{workflow_id}' has reached its daily total of {amount}, and turns {whom} away until tomorrow."
        f"{why} You can set a higher total on the canvas, under Publish."
    )
