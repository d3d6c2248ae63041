"""Approvals as questions in a channel. The decision itself is kept on the run, where every channel sees it."""

from __future__ import annotations

import hashlib
import json
import re
from typing import TYPE_CHECKING, Any

from deepnode.channels.progress import ProgressReader
from deepnode.channels.records import Delivery
from deepnode.runs.view import Run
from deepnode.spec.approvals import Approval, Decision
from deepnode.spec.channels import Reply
from deepnode.spec.errors import ConfigError, InputError
from deepnode.spec.secrets import redact
from deepnode.spec.text import clip, well_formed

if TYPE_CHECKING:
    from deepnode.channels.runner import ChannelRunner

_OUTCOMES = {"approve": "Approved", "edit": "Approved with changes", "reject": "Rejected"}
_UNKNOWN = "Decided elsewhere"
_ENDED = "The run has ended"
# These could make a call look like another.
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2066-\u2069]")


class Questions:
    def __init__(self, runner: ChannelRunner) -> None:
        self._runner = runner
        self._call = runner.call
        self._records = runner.records
        self._runs = runner.dispatcher.runs

    async def keep_in_step(self, delivery: Delivery, run: Run | None, reader: ProgressReader) -> None:
        """Asks about each call that waits, and settles the questions of those that no longer do."""
        asked = await self._call(self._records.questions_of, delivery.run_id)
        waiting = {approval.id: approval for approval in run.approvals} if run else {}
        for question in asked:
            if waiting.pop(question.approval_id, None) is None and question.outcome is None:
                await self._settle(question, await self._outcome(question, reader) if run else _ENDED)
        for approval in waiting.values():
            key = hashlib.sha256(f"{delivery.run_id}/{approval.id}".encode()).hexdigest()[:24]
            asking = Reply(to=delivery.to, kind="question", text=_wording(approval), question=key, approval=approval)
            await self._call(self._records.ask, delivery, approval.id, key, await self._runner.prepared([asking]))
            self._runner.outbox.queues.wake(delivery.to.chat)

    async def decide(self, key: str, sender: str, decision: str) -> str:
        question = await self._call(self._records.question, key)
        if question is None or decision not in ("approve", "reject"):
            return "This question is no longer open."
        if question.sender != sender:
            return "Only the person who asked can decide this."
        if question.outcome:
            return f"Too late: {question.outcome.lower()}."
        try:
            conversation_id = await self._runner.conversation_of(question.run_id)
            chosen = Decision.model_validate({"approval_id": question.approval_id, "decision": decision})
            await self._runner.dispatcher.decide(question.run_id, [chosen])
        except ConfigError:
            return "My workflow needs fixing, so the call still waits. Please try again later."
        except InputError as error:
            return redact(str(error))
        await self._settle(question, _OUTCOMES[decision])
        self._runner.deliveries.queues.wake(conversation_id)
        return f"{_OUTCOMES[decision]}."

    async def _settle(self, question: Any, outcome: str) -> None:
        told = await self._call(self._records.settle, question, outcome)
        self._runner.outbox.queues.wake(told.to.chat)

    async def _outcome(self, question: Any, reader: ProgressReader) -> str:
        """Of a call that was not decided in this channel."""
        row = await self._call(self._runs.records.row, question.run_id)
        if decided := [each for each in row.decisions if each["approval_id"] == question.approval_id]:
            return _OUTCOMES[decided[0]["decision"]]
        if row.stop_reason or row.status in ("stopped", "failed"):
            return _ENDED
        # The run has moved on, and no longer has its decisions.
        if row.status == "running":
            return _UNKNOWN
        await reader.follow(self._runs.events, question.run_id)
        return _OUTCOMES.get(reader.decision(question.approval_id), _UNKNOWN)


def _wording(approval: Approval) -> str:
    """The question on one line, and the arguments below it."""
    who = "I" if approval.agent == approval.node else f"the subagent {clip(approval.agent, 100)}"
    arguments = well_formed(redact(json.dumps(approval.args, indent=2, ensure_ascii=False, default=str)))
    arguments = _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", arguments)
    return f"May {' '.join(f'{who} use {clip(approval.tool, 100)}'.split())}?\n{arguments}"
