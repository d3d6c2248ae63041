"""A queued message becomes part of the run before it: it steers that run, or answers its question. Blocking."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update

from deepnode.plumbing.text import clip
from deepnode.runs.decisions import Decisions
from deepnode.runs.events.writer import append_events
from deepnode.runs.records import RunRecords
from deepnode.spec.control import LateMessage
from deepnode.spec.events import RunStatus
from deepnode.spec.limits import MESSAGE_CHARACTERS
from deepnode.spec.pauses import Decision
from deepnode.spec.triggers import Message
from deepnode.storage.database import Database
from deepnode.storage.tables import runs

_JOINED = "This message was passed on to the run that was under way."
_CAN_JOIN = (runs.c.status == "queued") & runs.c.stop_reason.is_(None) & runs.c.origin.is_(None)


class LateMessages:
    def __init__(self, database: Database, records: RunRecords, decisions: Decisions) -> None:
        self._database = database
        self._records = records
        self._decisions = decisions

    def _of(self, conversation_id: str, condition: Any) -> Sequence[Any]:
        query = select(runs).where(runs.c.conversation_id == conversation_id, condition)
        return self._database.rows(query.order_by(runs.c.position))

    def _join(self, row: Any, run_id: str, node_id: str, answers: str | None = None) -> bool:
        joined = {"joined_to": run_id, "joined_node": node_id, "answers": answers, "updated_at": time.time()}
        ending = update(runs).where(runs.c.id == row.id, _CAN_JOIN).values(status="completed", output=_JOINED, **joined)
        with self._database.transaction():
            if has_joined := bool(self._database.change(ending)):
                append_events(self._database, row.id, [RunStatus(status="completed")])
            if has_joined and row.trigger != Message.trigger:
                # It came through a channel, which may not be following the run that now answers for it.
                is_unfollowed = (
                    (runs.c.id == run_id) & (runs.c.trigger == Message.trigger) & runs.c.deliver_at.is_(None)
                )
                self._database.change(update(runs).where(is_unfollowed).values(deliver_at=time.time()))
        return has_joined

    def _as_message(self, row: Any) -> LateMessage:
        return LateMessage(row.id, row.text, self._records.attachments(row.id), row.answers or "")

    def messages(self, conversation_id: str, run_id: str, node_id: str, *, take_new: bool) -> list[LateMessage]:
        for row in self._of(conversation_id, _CAN_JOIN) if take_new else ():
            self._join(row, run_id, node_id)
        own = (runs.c.status == "completed") & (runs.c.joined_to == run_id) & (runs.c.joined_node == node_id)
        return list(map(self._as_message, self._of(conversation_id, own)))

    def answer_from_queue(self, conversation_id: str) -> bool:
        """Whether a message has answered the question of the conversation's waiting run.

        That is the first one sent since the pause. Any that were queued before it go along, so that they stay in order.
        """
        queue = self._records.queue(conversation_id)
        if len(queue) < 2 or queue[0].status != "waiting":
            return False
        return self.answer(conversation_id, queue[0].id)

    def answer(self, conversation_id: str, waiting_id: str) -> bool:
        """The same for a given run, which may be one of the conversation's background tasks."""
        with self._database.transaction():
            waiting = self._records.row(waiting_id, locked=True)
            queued = self._of(conversation_id, _CAN_JOIN) if waiting.status == "waiting" else ()
            since = next((place for place, row in enumerate(queued) if row.created_at >= waiting.updated_at), None)
            question = None if since is None else next(iter(self._decisions.open_in(waiting).questions), None)
            if since is None or question is None:
                return False
            joined = [row for row in queued[: since + 1] if self._join(row, waiting.id, question.node, question.id)]
            if joined:
                text = clip("\n\n".join(self._as_message(row).words for row in joined), MESSAGE_CHARACTERS)
                answer = Decision(approval_id=question.id, decision="answer", text=text, by=clip(waiting.user_id, 300))
                self._decisions.decide(waiting.id, [answer])
            return bool(joined)
