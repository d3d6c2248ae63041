"""Every change of a run's state, each as one guarded transition. Blocking.

A transition changes nothing unless the run is in a state that it may start from, and it raises the run's revision.
It is announced to those who watch. `docs/architecture.md` draws the states.
"""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Update, bindparam, case, func, or_, select, update

from deepnode.expressions import cron
from deepnode.plumbing.text import well_formed
from deepnode.runs import topics
from deepnode.runs.queues import IS_WITH_PERSON
from deepnode.runs.record import ACTIVE, UNFINISHED, Kind, RunRecord, is_dropped
from deepnode.spec.actions import Action, is_half_done
from deepnode.spec.endings import Cause
from deepnode.spec.events import Status
from deepnode.spec.feedback import Feedback
from deepnode.spec.pauses import Decision, Pause
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.workflow.verdict import Verdict

CAN_JOIN = (runs.c.status == "queued") & runs.c.stop_request.is_(None) & (runs.c.kind == "message")
HAS_OPEN_RATING = runs.c.rating_review == "open"

_JOINED = "This message was passed on to the run that was under way."
_KEPT = "This message was passed on to a person."
_HELD = "Waiting for a person to give the conversation back."
_NEW: dict[str, Any] = {
    "status": "queued",
    "revision": 1,
    "attempts": 0,
    "output": "",
    "payload": {},
    "history": [],
    "exposure": {},
    "decisions": [],
    "actions": [],
    "sent_to_client": {},
    "is_one_off": False,
    "is_cleared": False,
    "has_tasks": False,
    "needs_review": False,
}


def _where(*guards: ColumnElement[bool]) -> Update:
    return update(runs).where(*guards).values(revision=runs.c.revision + 1)


def _from(*statuses: Status) -> Update:
    return _where(runs.c.id == bindparam("run"), or_(*(runs.c.status == status for status in statuses)))


_CONVERSATION = select(runs.c.conversation_id).where(runs.c.id == bindparam("run"))
_FROM_ACTIVE = _from(*ACTIVE)
_FROM_RUNNING = _from("running")
_FROM_WAITING = _from("waiting")
_FROM_UNFINISHED = _from(*UNFINISHED)
_FROM_UNFINISHED_WITHOUT_PERSON = _FROM_UNFINISHED.where(~IS_WITH_PERSON)


def _waiting_for(still_open: Pause) -> dict[str, Any]:
    expiry = min((each.expires_at for each in still_open.approvals if each.expires_at), default=None)
    waits_for = "owner" if still_open.awaits_owner else "user" if still_open else None
    return {"waits_for": waits_for, "expires_at": expiry}


def _stored(actions: Sequence[Action]) -> list[dict[str, Any]]:
    return [action.model_dump() for action in actions]


class Lifecycle:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _change(self, statement: Update, run: RunRecord | str, **values: Any) -> bool:
        """With only the run's id, it takes one more statement to learn its conversation."""
        database, run_id = self._database, run if isinstance(run, str) else run.id
        with database.transaction():
            if not database.change(statement, run=run_id, **values):
                return False
            known = database.first(_CONVERSATION, run=run_id) if isinstance(run, str) else run
            self._announce(known.conversation_id, topics.of_run(run_id))
            if values.get("status") not in (None, *ACTIVE):
                database.announce(topics.of_settling(run_id))
        return True

    def _announce(self, conversation_id: str, *more: str) -> None:
        self._database.announce(topics.ANY_STATE, topics.of_conversation(conversation_id), *more)

    def accept(self, run_id: str, kind: Kind, **columns: Any) -> bool:
        """A new run is queued. False if its id or its idempotency key is taken."""
        now = time.time()
        row = {**_NEW, "id": run_id, "kind": kind, "created_at": now, "updated_at": now, **columns}
        with self._database.transaction():
            self._announce(row["conversation_id"])
            return self._database.put(runs, row, replace=False)

    def begin(self, record: RunRecord) -> bool:
        """A process takes it on. If that dies, the attempt stays counted."""
        started = {"updated_at": time.time()} if record.status == "queued" else {}
        attempts = record.attempts + 1
        return self._change(_FROM_ACTIVE, run=record, status="running", attempts=attempts, retry_at=None, **started)

    def interrupt(self, record: RunRecord) -> bool:
        """The attempt that began with this record was broken off in good order, so it does not count."""
        return self._change(_FROM_RUNNING, run=record, attempts=record.attempts)

    def postpone(self, record: RunRecord, seconds: float) -> bool:
        """It stays running, and needs no worker for so long."""
        now = cron.now()
        since = record.postponed_since or now
        return self._change(_FROM_RUNNING, run=record, attempts=0, retry_at=now + seconds, postponed_since=since)

    def ask(self, run_id: str, still_open: Pause) -> bool:
        """Something waits for a person, while the run's other work goes on."""
        return self._change(_FROM_RUNNING, run=run_id, **_waiting_for(still_open))

    def pause(self, record: RunRecord, still_open: Pause, actions: Sequence[Action], *, is_held: bool = False) -> bool:
        """`record` is locked. It stays running if all was decided, or a stop came, while its last work was ending.

        With `is_held`, it waits for a person to give its conversation back.
        """
        waits = (bool(still_open) or is_held) and not record.stop_request
        return self._change(
            _FROM_RUNNING,
            run=record,
            status="waiting" if waits else "running",
            output=_HELD if is_held else still_open.describe(),
            actions=_stored(actions),
            attempts=0,
            postponed_since=None,
            updated_at=time.time(),
            **_waiting_for(still_open),
        )

    def decide(self, record: RunRecord, decisions: Sequence[Decision], still_open: Pause, *, waits: bool) -> bool:
        """`record` is locked. Unless it still `waits`, a waiting run is ready to go on."""
        columns = {"decisions": [each.as_stored() for each in (*record.decisions, *decisions)]}
        columns |= _waiting_for(still_open)
        if record.status == "running":
            return self._change(_FROM_RUNNING, run=record, **columns)
        resumed = {} if waits else {"status": "running", "updated_at": time.time()}
        return self._change(_FROM_WAITING, run=record, output=still_open.describe(), **columns, **resumed)

    def request_stop(self, run_id: str, cause: Cause) -> bool:
        """It is stored, so that a restart does not undo it. A waiting run needs a worker again, to close its turn."""
        stopping = _FROM_UNFINISHED.values(
            stop_request=func.coalesce(runs.c.stop_request, cause),
            status=case((runs.c.status == "waiting", "running"), else_=runs.c.status),
            waits_for=None,
        )
        with self._database.transaction():
            self._database.announce(topics.STOPS)
            return self._change(stopping, run=run_id)

    def join(self, run_id: str, *, to: str, node_id: str, answers: str | None) -> bool:
        """A queued message ends by becoming part of an earlier run."""
        return self._change(
            _from("queued").where(CAN_JOIN),
            run=run_id,
            status="completed",
            ending="joined",
            output=_JOINED,
            joined_to=to,
            joined_node=node_id,
            answers=answers,
            updated_at=time.time(),
        )

    def end(
        self, record: RunRecord, verdict: Verdict, actions: Sequence[Action], tasks_actions: Sequence[Action] = ()
    ) -> bool:
        """A report also answers for the actions of its task. No run ends with a reply while a person has taken over."""
        return self._change(
            _FROM_UNFINISHED_WITHOUT_PERSON if verdict.speaks else _FROM_UNFINISHED,
            run=record,
            status=verdict.status,
            ending=verdict.ending,
            cause=verdict.cause,
            output=verdict.output,
            error=verdict.error,
            actions=_stored(actions),
            needs_review=_needs_review(record, verdict, actions, tasks_actions),
            attempts=0,
            retry_at=None,
            updated_at=time.time(),
            **_waiting_for(Pause()),
        )

    def keep_for_person(self, run_id: str, handover_id: str | None) -> bool:
        """A queued message ends with no answer from the agent."""
        return self._change(
            _from("queued").where(CAN_JOIN),
            run=run_id,
            status="completed",
            ending="handed_over",
            output=_KEPT,
            parent_id=handover_id,
            updated_at=time.time(),
        )

    def renew_handover(self, handover: RunRecord, author: str, expires_at: float | None) -> bool:
        """Something has been said in it."""
        return self._change(_FROM_WAITING, run=handover, author=author, expires_at=expires_at, updated_at=time.time())

    def end_handover(self, handover: RunRecord) -> bool:
        return self._change(
            _FROM_WAITING,
            run=handover,
            status="completed",
            ending="handed_over",
            output="The conversation is with the agent again.",
            is_unheard=True,
            updated_at=time.time(),
            **_waiting_for(Pause()),
        )

    def release(self, record: RunRecord) -> bool:
        """`record` is locked, and was held by a hand-over that has ended."""
        return self._change(_FROM_WAITING, run=record, status="running", output="", updated_at=time.time())

    def note_heard(self, handover_ids: Sequence[str]) -> None:
        self._database.change(_where(runs.c.id.in_(handover_ids)), is_unheard=None)

    def start_task(self, parent_id: str) -> bool:
        return self._change(_FROM_RUNNING, run=parent_id, has_tasks=True)

    def review(self, run_id: str) -> bool:
        """The owner has seen how it ended, and its bad rating."""
        unseen = _where(runs.c.id == bindparam("run"), runs.c.needs_review | HAS_OPEN_RATING)
        seen = unseen.values(rating_review=case((HAS_OPEN_RATING, "dismissed"), else_=runs.c.rating_review))
        return self._change(seen, run=run_id, needs_review=False)

    def rate(self, record: RunRecord, feedback: Feedback | None) -> bool:
        """`record` is locked, and has ended."""
        rating, comment = (feedback.rating, well_formed(feedback.comment)) if feedback else (None, "")
        review = "dismissed" if record.rating_review == "dismissed" else "open" if rating == "down" else None
        return self._change(
            _from(record.status), run=record, rating=rating, rating_comment=comment, rating_review=review
        )

    def hand_on(self, run_id: str, *, to: str) -> bool:
        """Another run takes over a dropped one's message, with its idempotency key."""
        is_own = _where(runs.c.id == bindparam("run"), runs.c.run_again_as.is_(None))
        return self._change(is_own, run=run_id, run_again_as=to, idempotency_key=None, needs_review=False)

    def clear(self, conversation_id: str, until: float, only: Kind | None = None) -> None:
        """These runs leave their conversation, and stay in the history. None does if a person has just taken it."""
        earlier = (
            runs.c.conversation_id == conversation_id,
            runs.c.created_at <= until,
            ~runs.c.is_cleared,
            ~IS_WITH_PERSON,
        )
        with self._database.transaction():
            self._database.change(_where(*earlier, *([runs.c.kind == only] if only else [])), is_cleared=True)
            self._announce(conversation_id)


def _needs_review(
    record: RunRecord, verdict: Verdict, actions: Sequence[Action], tasks_actions: Sequence[Action]
) -> bool:
    # A guest is not told which actions were taken. The others may have no reader, or one who has hung up for good.
    may_go_unseen = record.is_guest or record.owner_decides or record.is_one_off
    # No answer can settle that, as only the owner can look it up. A task in doubt is a review of its own.
    is_in_doubt = any(action.outcome == "unknown" for action in actions)
    is_unsettled = is_in_doubt or is_half_done(verdict.ending, [*tasks_actions, *actions])
    is_lost = verdict.cause == "withdrawn" or is_dropped(record.kind, verdict.ending, verdict.cause)
    return is_lost or (may_go_unseen and is_unsettled)
