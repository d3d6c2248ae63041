"""A conversation's time with a person: how it begins, goes on and ends. Blocking.

A hand-over is a run that waits. So it holds up the conversation's queue, is in the Inbox and has a time limit, as a
waiting call does. What is said meanwhile is in runs that have ended at once, and have it as their parent.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from deepnode.plumbing.content import Files
from deepnode.runs import topics
from deepnode.runs.decisions import Decisions
from deepnode.runs.events.writer import append_events
from deepnode.runs.lifecycle import Lifecycle
from deepnode.runs.record import AskedBy, HandoverNotice, Kind, RunRecord, new_run_id
from deepnode.runs.records import RunRecords
from deepnode.spec.errors import ConflictError
from deepnode.spec.events import RunStatus
from deepnode.storage.database import Database

# A model that has just read of a request for a person is apt to make it again.
_JUST_BACK_SECONDS = 15 * 60
_KEY_USED = "This Idempotency-Key was used for another reply. Give each reply its own."
_FOR_THE_HISTORY: dict[HandoverNotice, str] = {
    "asked": "The user was told that a person has been asked.",
    "given_back": "The user was told that the agent has the conversation again.",
    "unanswered": "The user was told that nobody has answered, and that the agent has the conversation again.",
}


@dataclass(frozen=True)
class PersonsReply:
    author: str
    text: str
    files: Files = field(default_factory=Files)
    key: str | None = None
    """A reply with the idempotency key of an earlier one is not sent again."""


def _deadline(hours: float) -> float:
    return time.time() + hours * 3600


class Handovers:
    def __init__(self, database: Database, records: RunRecords, lifecycle: Lifecycle, decisions: Decisions) -> None:
        self._database = database
        self._records = records
        self._lifecycle = lifecycle
        self._decisions = decisions

    @contextmanager
    def changing(self, conversation_id: str) -> Iterator[RunRecord | None]:
        """A transaction in which no other begins, adds to or ends its hand-over. It gives the one that stands."""
        with self._database.transaction():
            self._database.take_turns(f"handover:{conversation_id}")
            yield self._records.standing_handover(conversation_id)

    def ask_for_agent(self, asking: RunRecord, reason: str, hours: float) -> bool:
        """False if the conversation has only just come back, and this is the agent's first turn since."""
        with self.changing(asking.conversation_id) as standing:
            if standing:
                return True
            unheard = self._records.unheard_handovers(asking.conversation_id)
            if any(asking.created_at < each.updated_at + _JUST_BACK_SECONDS for each in unheard):
                return False
            self._tell(self._begin(asking, "agent", reason, hours), "asked")
            return True

    def ask_for_user(self, asking_id: str, reason: str, hours: float) -> None:
        """Inside `changing`, where none stands, for the queued message that asks."""
        self._end_unanswered(asking_id, None)
        self._tell(self._begin(self._records.get(asking_id), "user", reason, hours), "asked")

    def keep(self, message_id: str, handover: RunRecord) -> None:
        """Inside `changing`, for a queued message. The first since a reply gives the person their full time again."""
        said = self._records.said_during(handover.id, latest=1)
        self._end_unanswered(message_id, handover.id)
        follows_reply = any(each.kind == "reply" for each in said)
        expires_at = _deadline(handover.payload["hours"]) if follows_reply else handover.expires_at
        self._lifecycle.renew_handover(handover, handover.author, expires_at)

    def reply(self, latest: RunRecord, reply: PersonsReply, hours: float) -> str:
        """It takes the conversation, whose last run is `latest`. Returns the id of the reply's run."""
        with self.changing(latest.conversation_id) as standing:
            if earlier := self._records.with_key(latest.workflow_id, reply.key):
                if (earlier.conversation_id, earlier.output) != (latest.conversation_id, reply.text):
                    raise ConflictError(_KEY_USED)
                return earlier.id
            handover = standing or self._begin(latest, "person", "", hours)
            own = {"ending": "answered", "output": reply.text, "author": reply.author, "idempotency_key": reply.key}
            reply_id = self._say(handover, "reply", own)
            self._records.attach(reply_id, reply.files)
            self._lifecycle.renew_handover(handover, reply.author, _deadline(handover.payload["hours"]))
            return reply_id

    def give_back(self, conversation_id: str, author: str) -> list[str]:
        """Returns the queues that may have work again."""
        with self.changing(conversation_id) as standing:
            return self._end(standing, "given_back", author) if standing else []

    def end_if_expired(self, conversation_id: str) -> None:
        with self.changing(conversation_id) as standing:
            if standing and (standing.expires_at or 0) < time.time():
                has_last_word = any(each.kind == "reply" for each in self._records.said_during(standing.id, latest=1))
                self._end(standing, "given_back" if has_last_word else "unanswered", "")

    def _begin(self, like: RunRecord, asked_by: AskedBy, reason: str, hours: float) -> RunRecord:
        unfinished = self._records.unfinished_in(like.conversation_id)
        waiting = {"status": "waiting", "waits_for": "owner", "expires_at": _deadline(hours)}
        about = {"text": reason, "payload": {"asked_by": asked_by, "hours": hours}}
        handover_id = self._add(like, "handover", {**waiting, **about, "output": "The conversation is with a person."})
        for record in (each for each in unfinished if each.kind == "message" and not each.stop_request):
            if record.status == "queued":
                self._end_unanswered(record.id, handover_id)
            else:
                self._decisions.drop_question(record)
        self._database.announce(topics.STOPS)
        return self._records.get(handover_id)

    def _end(self, handover: RunRecord, notice: HandoverNotice, author: str) -> list[str]:
        unfinished = self._records.unfinished_in(handover.conversation_id)
        if not self._lifecycle.end_handover(handover):
            return []  # The conversation is being cleared.
        append_events(self._database, handover.id, [RunStatus(status="completed")])
        self._tell(handover, notice, author)
        for record in (each for each in unfinished if each.is_held):
            self._lifecycle.release(record)
        return list(dict.fromkeys(each.conversation_id for each in unfinished))

    def _end_unanswered(self, message_id: str, handover_id: str | None) -> None:
        if self._lifecycle.keep_for_person(message_id, handover_id):
            append_events(self._database, message_id, [RunStatus(status="completed")])

    def _tell(self, handover: RunRecord, notice: HandoverNotice, author: str = "") -> None:
        told = {"output": _FOR_THE_HISTORY[notice], "payload": {"notice": notice}}
        self._say(handover, "notice", {**told, "ending": "handed_over", "author": author})

    def _say(self, handover: RunRecord, kind: Kind, own: dict[str, Any]) -> str:
        ended = {"status": "completed", "text": "", "parent_id": handover.id, "deliver_at": time.time()}
        return self._add(handover, kind, {**ended, **own})

    def _add(self, like: RunRecord, kind: Kind, own: dict[str, Any]) -> str:
        run_id, place = new_run_id(), {"conversation_id": like.conversation_id, "trigger": like.trigger}
        if not self._lifecycle.accept(run_id, kind, **like.heritage, **place, **own):
            raise ConflictError(_KEY_USED)
        append_events(self._database, run_id, [RunStatus(status=own["status"])])
        return run_id
