"""What deepnode itself says to a person. Codes and typed parts travel up to here, and words are chosen last."""

import json
from collections.abc import Sequence

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, counted, well_formed
from deepnode.spec.actions import Action
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Part
from deepnode.spec.errors import ConfigError, DeepNodeError, InputError
from deepnode.spec.limits import MEGABYTE
from deepnode.spec.pauses import TIME_LIMIT, Decision, Question, WaitingCall
from deepnode.spec.steps import Remembered

CHAT_COMMANDS = {
    "new": "Forget this conversation and start again",
    "stop": "Stop the work, and what is queued",
    "tasks": "List background tasks and reminders",
    "cost": "Show what this conversation has cost",
    "help": "Show what I can do",
}

# How a run ended

NOT_FINISHED = "Sorry, I could not finish that."
TRY_AGAIN = "Please try again."
CUT_SHORT = "This answer was cut short, so it is not complete."
STOPPED = "Stopped."
STOPPED_BY_OWNER = "Stopped by the owner, who has not approved your request."
WITHDRAWN = "You have withdrawn your request."
DAILY_LIMIT = "Today's limit is reached, so I had to stop."
WRITE_TOMORROW = "Please write again tomorrow."
REPORT_AS_IT_CAME = "This is the report of a background task as it came, because I could not go over it."
TASK_STOPPED = "A background task was stopped."
INTERNAL_DOCUMENT = "An internal document"
ANSWER_GONE = "Sorry, my answer to an earlier message was deleted before I could send it."

_OUTCOMES = {"done": "done", "failed": "failed", "unknown": "may or may not have taken effect"}


def partly_done(actions: Sequence[Action], audience: Audience) -> str:
    is_certain = any(action.outcome == "done" for action in actions)
    done = f"Part of it {'was' if is_certain else 'may have been'} done already, so please do not ask for it again."
    if audience == "guest":
        return f"{done} The owner has been told."
    return "\n".join([done, *(f"- {action.tool}: {_OUTCOMES[action.outcome]}" for action in actions)])


_KEPT_CHARACTERS = 2000


def kept_for_later(kept: Remembered) -> str:
    left_out = len(kept.text) - _KEPT_CHARACTERS
    text = visible(kept.text[:_KEPT_CHARACTERS]) + (
        f"… and {counted(left_out, 'more character')}" if left_out > 0 else ""
    )
    if kept.kind == "reminder":
        return f"Reminder set: {text}"
    return f"Noted in memory: {text}" if text else "Changed the memory."


# While a run is under way

THINKING = "Thinking…"
WORKING = "Working on it…"
RETRYING = "The model did not answer. Trying again…"
WAITING_FOR_OWNER = "Waiting for the owner"
WAITING_FOR_YOU = "Waiting for you"
OWNER_IS_ASKED = "This needs an approval from the owner, who has been asked."
ANSWER_FOLLOWS = "I will answer as soon as it is decided."
WRITE_FOR_OUTCOME = "Write again later to get the outcome."
WRITE_STOP = "To withdraw your request, write /stop."
HELD = "I am still waiting for a decision. I have your message, and will read it after that."
POSTPONED = "The model is busy or away, so this waits. It goes on by itself."
IN_BACKGROUND = "Thank you. The task goes on in the background."

# Refusals

ONLY_THE_OWNER = "Only the owner can decide this."
ONLY_WHO_ASKED = "Only the person who asked can decide this."
NO_LONGER_OPEN = "This question is no longer open."
NOT_ALLOWED = "You are not allowed to use this bot."
APPROVED_ALREADY = "This has been approved, so it can no longer be stopped. You will be told the outcome."
CALL_WAITS = (
    "A request of yours still waits for a decision. Wait until it is decided, or withdraw it: "
    "press Stop or, where there is no such button, write /stop."
)
NO_RETRY = "This message cannot be sent again."
KEY_USED = "This Idempotency-Key was used for another message. Give each message its own."
OUT_OF_ORDER = "Sorry, this chat is out of order just now. Please try again later."
MESSAGE_FAILED = "Sorry, something went wrong with that message. Please send it again."
SIGN_IN = "Please sign in to use this chat."
SIGN_IN_AGAIN = "Your sign-in has expired. Please reload the page, or sign in again."
SIGN_IN_FAILED = "Your sign-in could not be checked. Please sign in again."
SITE_NOT_LISTED = "This chat cannot be shown here, because its owner has not listed this site."
NOT_FOR_GUESTS = "Sorry, that is not shown here."


def refusal(error: DeepNodeError, audience: Audience) -> str:
    """A guest is told of their own mistakes, and not of the workflow's or the server's."""
    if isinstance(error, InputError) and not isinstance(error, ConfigError):
        return redact(str(error))
    return OUT_OF_ORDER if audience == "guest" else f"{OUT_OF_ORDER}\n\n{redact(str(error))}"


def lost_track(error: DeepNodeError, audience: Audience) -> str:
    """For a run that may be going on, so nobody is asked to send its message again."""
    return (
        "Sorry, I cannot get the answer just now. It comes with my next reply." if audience == "guest" else str(error)
    )


def turned_away(sender: str) -> list[Part]:
    return [
        Part("This bot is private. Your id is "),
        Part(sender, "id"),
        Part(". Ask its owner to let you in, and then write again."),
    ]


# Approvals and questions

RUN_HAS_ENDED = "The run has ended"
WITHDRAWN_BY_USER = "Withdrawn by the user"
_VERDICTS = {"approve": "Approved", "edit": "Approved with changes", "reject": "Rejected", "answer": "Answered"}


def visible(text: str) -> str:
    """Characters that cannot be seen are spelt out, since they could make one call look like another."""
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def _as_json(args: object, indent: int | None = None) -> str:
    return visible(well_formed(redact(json.dumps(args, indent=indent, ensure_ascii=False, default=str))))


def _name(name: str) -> str:
    return visible(" ".join(clip(name, 100).split()))


def approval(call: WaitingCall) -> list[Part]:
    asker = [Part("May I")] if call.agent == call.node else [Part("May the subagent "), Part(_name(call.agent), "name")]
    parts = [
        *asker,
        Part(" use "),
        Part(_name(call.tool), "name"),
        Part("?\n"),
        Part(_as_json(call.args, 2), "arguments"),
    ]
    if call.reason and call.reason.code != "listed":
        parts += [Part("\n"), Part(visible(redact(call.reason.text)))]
    if call.is_repeat:
        parts += [Part("\n"), Part("This repeats a call that was made before.", "warning")]
    if call.earlier_actions:
        parts.append(Part("\nEarlier in this conversation:"))
    for action in call.earlier_actions[-5:]:
        shown = f"{_name(action.tool)} {clip(_as_json(action.args), 150)}"
        parts += [Part("\n• "), Part(shown, "id"), Part(f": {_OUTCOMES[action.outcome]}")]
    return parts


def question(asked: Question) -> list[Part]:
    return [Part(asked.question), *(Part(f"\n• {option}", "option") for option in asked.options)]


def plain(parts: Sequence[Part]) -> str:
    return "".join(part.text for part in parts)


def verdict(decision: Decision) -> str:
    return _VERDICTS[decision.decision]


def outcome(decision: Decision) -> str:
    if decision.decision == "answer":
        return f"Answered: {clip(' '.join(decision.text.split()), 100)}"
    return "Rejected, as nobody decided in time" if decision.by == TIME_LIMIT else verdict(decision)


def who_wrote(user: str, name: str, text: str) -> str:
    who = f"{' '.join(name.split())} ({user})" if name else user
    return visible(well_formed(f"{clip(who, 300)} wrote:\n{clip(text, 1000) or '(an attachment)'}"))


# Files, commands and schedules


def empty_file(path: str) -> str:
    return f"I wrote {path}, which is empty."


def oversized_file(path: str, most_bytes: int) -> str:
    return f"I wrote {path}, which is larger than the {most_bytes / MEGABYTE:.3g} MB that I can send here."


NEW_CONVERSATION = "This is a new conversation. I have forgotten the last one."
NOTHING_RUNS = "Nothing is running."
NOTHING_PENDING = "There are no tasks and no reminders."
NO_COST = "This conversation has cost nothing so far."


def what_became_of(stopped_tasks: int, kept_reminders: int) -> str:
    stopped = f"I have stopped {counted(stopped_tasks, 'background task')}." if stopped_tasks else ""
    kept = f"I have kept {counted(kept_reminders, 'reminder')}; see /tasks." if kept_reminders else ""
    return f"{stopped} {kept}".strip()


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
