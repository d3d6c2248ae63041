"""Approvals as buttons. The decision itself is kept on the run, where every channel sees it."""

import hashlib
import json
import re
from contextlib import suppress
from typing import Any

from deepnode.runs.view import Run
from deepnode.spec.approvals import Approval, Decision
from deepnode.spec.errors import ConfigError, InputError, StorageError
from deepnode.spec.identity import Speaker
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip, well_formed
from deepnode.telegram.client import TelegramError
from deepnode.telegram.context import Context
from deepnode.telegram.letters import Letter, Text, utf16_length
from deepnode.telegram.progress import Progress
from deepnode.telegram.records import Turn
from deepnode.telegram.updates import Press

_OUTCOMES = {"approve": "Approved", "edit": "Approved with changes", "reject": "Rejected"}
_UNKNOWN = "Decided elsewhere"
ENDED = "The run has ended"
_SHOWN_UNITS = 3000
# These could make a call look like another.
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2066-\u2069]")


async def keep_in_step(context: Context, turn: Turn, run: Run, progress: Progress) -> None:
    """Asks about each call that waits, and takes the buttons off those that no longer do."""
    call, records = context.storage.call, context.records
    asked = await call(records.questions_of, turn.run_id)
    waiting = {approval.id: approval for approval in run.approvals}
    over = [each for each in asked if each.outcome is None and each.approval_id not in waiting]
    new = [approval for key, approval in waiting.items() if all(each.approval_id != key for each in asked)]
    for question in over:
        await call(records.settle, question, await _outcome(context, question, progress))
    for approval in new:
        await call(records.ask, turn, approval.id, _asking(turn, approval))
    if over or new:
        context.outbox.lanes.wake(turn.place.chat)


async def _outcome(context: Context, question: Any, progress: Progress) -> str:
    """Of a call that was not decided with its buttons."""
    runs = context.dispatcher.runs
    row = await context.storage.call(runs.records.row, question.run_id)
    if decided := [each for each in row.decisions if each["approval_id"] == question.approval_id]:
        return _OUTCOMES[decided[0]["decision"]]
    if row.stop_reason or row.status in ("stopped", "failed"):
        return ENDED
    # The run has moved on, and no longer has its decisions.
    if row.status == "running":
        return _UNKNOWN
    await progress.follow(runs.events, question.run_id)
    return _OUTCOMES.get(progress.decision(question.approval_id), _UNKNOWN)


def _asking(turn: Turn, approval: Approval) -> list[Letter]:
    arguments = well_formed(redact(json.dumps(approval.args, indent=2, ensure_ascii=False, default=str)))
    arguments = _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", arguments)
    who = "I" if approval.agent == approval.node else f"the subagent {clip(approval.agent, 100)}"
    body = Text(text=f"May {who} use ").plus(clip(approval.tool, 100), "bold").plus("?\n")
    before = []
    if utf16_length(arguments) > _SHOWN_UNITS:
        before = [Letter(kind="document", place=turn.place, file_name="arguments.json", content=arguments.encode())]
        body = body.plus(clip(arguments, _SHOWN_UNITS // 3), "pre").plus("\nAll of it is in arguments.json, above.")
    else:
        body = body.plus(arguments, "pre")
    key = hashlib.sha256(f"{turn.run_id}/{approval.id}".encode()).hexdigest()[:24]
    return [*before, Letter(kind="question", place=turn.place, body=body, question=key)]


async def take_press(context: Context, press: Press) -> str | None:
    """Decides a call, if this press may. Returns its conversation, which then has something to follow."""
    reply, conversation_id = await _decide(context, press)
    with suppress(TelegramError):  # After a restart, it is too late to answer.
        await context.client.answer_press(press.id, redact(reply))
    return conversation_id


async def _decide(context: Context, press: Press) -> tuple[str, str | None]:
    decision, _, key = press.data.partition(":")
    question = await context.storage.call(context.records.question, key)
    if question is None or decision not in ("approve", "reject"):
        return "This question is no longer open.", None
    if question.user_id != press.sender.id:
        return "Only the person who asked can decide this.", None
    if not context.post.binding.config.admits(press.sender.id, press.sender.username):
        return "You are no longer allowed to use this bot.", None
    if question.outcome:
        return f"Too late: {question.outcome.lower()}.", None
    try:
        run = await context.dispatcher.runs.get(question.run_id)
        chosen = Decision.model_validate({"approval_id": question.approval_id, "decision": decision})
        await context.dispatcher.decide(question.run_id, [chosen])
    except StorageError:
        raise
    except ConfigError:
        return "My workflow needs fixing, so the call still waits. Please try again later.", None
    except InputError as error:
        return str(error), None
    await context.storage.call(context.records.settle, question, _OUTCOMES[decision])
    context.outbox.lanes.wake(Letter.model_validate_json(question.letter).place.chat)
    return f"{_OUTCOMES[decision]}.", Speaker(run.user, run.chat).conversation_id(run.workflow_id)
