"""What a message does to the run ahead of it: it steers that run, answers its question, or ends it. Blocking.

A message joins only a run that has the same claims. Otherwise its words would act under another person's sign-in.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, select

from deepnode.plumbing.text import clip
from deepnode.runs.decisions import Decisions
from deepnode.runs.events.writer import append_events
from deepnode.runs.lifecycle import CAN_JOIN, Lifecycle
from deepnode.runs.owed_replies import OwedReplies
from deepnode.runs.record import RunRecord
from deepnode.runs.records import RunRecords
from deepnode.spec.control import LateMessage
from deepnode.spec.events import RunStatus
from deepnode.spec.exposure import Exposure
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.pauses import Decision, Question
from deepnode.spec.triggers import Message
from deepnode.spec.user import are_same_claims
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs


class LateMessages:
    def __init__(self, database: Database, records: RunRecords, lifecycle: Lifecycle, decisions: Decisions) -> None:
        self._database = database
        self._records = records
        self._lifecycle = lifecycle
        self._decisions = decisions

    def _of(self, conversation_id: str, condition: ColumnElement[bool]) -> list[RunRecord]:
        query = select(runs).where(runs.c.conversation_id == conversation_id, condition)
        return self._records.found_by(query.order_by(runs.c.position))

    def _join(self, late: RunRecord, run_id: str, node_id: str, answers: str | None = None) -> bool:
        with self._database.transaction():
            if has_joined := self._lifecycle.join(late.id, to=run_id, node_id=node_id, answers=answers):
                append_events(self._database, late.id, [RunStatus(status="completed")])
            if has_joined and late.trigger != Message.trigger:
                # It came through a channel, which may not be following the run that now answers for it.
                OwedReplies(self._database).owe_to_channel(run_id)
        return has_joined

    def _as_message(self, late: RunRecord) -> LateMessage:
        files, exposure = self._records.attachments(late.id), Exposure.from_stored(late.exposure)
        return LateMessage(late.id, late.text, files, late.answers or "", exposure)

    def for_node(self, conversation_id: str, run_id: str, node_id: str, *, take_new: bool) -> list[LateMessage]:
        for late in self._of(conversation_id, CAN_JOIN) if take_new else ():
            if not are_same_claims(late.claims, self._records.get(run_id).claims):
                break
            self._join(late, run_id, node_id)
        own = (runs.c.status == "completed") & (runs.c.joined_to == run_id) & (runs.c.joined_node == node_id)
        return list(map(self._as_message, self._of(conversation_id, own)))

    def apply_to_pauses(self, run_ids: list[str], claims: Mapping[str, Any]) -> RunRecord | None:
        """In the transaction that accepts a person's message. Returns the run whose question it answers.

        `run_ids` are those of the conversation's runs and tasks that have begun. Only one that waits gets locked.
        """
        paused_ids = [run_id for run_id in run_ids if self._decisions.open_in(self._records.get(run_id))]
        superseded = []
        for record in (self._records.get(run_id, locked=True) for run_id in paused_ids):
            pause = self._decisions.open_in(record)
            effect = pause.effect_of_message(is_newer=True, has_same_claims=are_same_claims(claims, record.claims))
            if effect == "answers":
                self._answer(record, pause.questions[0])
                return record
            # A task goes on beside the conversation, and a run that is still at work is left to finish.
            if effect == "supersedes" and record.status == "waiting" and record.kind != "task":
                superseded.append(record.id)
        for run_id in superseded:
            self._lifecycle.request_stop(run_id, "newer_message")
        return None

    def _answer(self, asking: RunRecord, question: Question) -> None:
        """Messages that were queued before the question go along, so that they stay in order."""
        queued = self._of(asking.users_conversation_id, CAN_JOIN)
        own = (late for late in queued if are_same_claims(late.claims, asking.claims))
        joined = [late for late in own if self._join(late, asking.id, question.node, question.id)]
        text = clip("\n\n".join(self._as_message(late).words for late in joined), MESSAGE_CHARACTERS)
        answer = Decision(approval_id=question.id, decision="answer", text=text, by=clip(asking.user_id, 300))
        self._decisions.decide(asking.id, [answer])
