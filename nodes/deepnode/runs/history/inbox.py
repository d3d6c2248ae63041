"""The conversations that need a person. Blocking."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import BigInteger, ColumnElement, cast, func, select, true

from deepnode.runs.history.customers import CUSTOMER_COLUMNS, Customer, Customers
from deepnode.runs.history.objects import Output, Run, RunHandover
from deepnode.runs.history.previews import TEXT_START, with_preview
from deepnode.runs.history.waiting import TO_REVIEW, WAITS
from deepnode.runs.lifecycle import HAS_OPEN_RATING
from deepnode.runs.record import ACTIVE
from deepnode.runs.service import Runs
from deepnode.spec.errors import NotFoundError
from deepnode.spec.handover import PERSON_COMMAND
from deepnode.spec.identity import DEFAULT_USER, Speaker
from deepnode.storage.run_table import runs

Need = Literal["handover", "approval", "question", "review", "rating"]

_FOR_STAFF = (WAITS & (runs.c.waits_for == "owner")) | TO_REVIEW | HAS_OPEN_RATING
# The default user is the owner, on the canvas.
_FOR_OWNER = _FOR_STAFF | (WAITS & (runs.c.user_id == DEFAULT_USER))
# A run's time stands for it. Its position would tell staff how many runs the other workflows have.
_CHECKSUM = func.sum((cast(runs.c.created_at * 1000, BigInteger) % 1_000_003 + 1) * runs.c.revision)
_CONVERSATION = (runs.c.workflow_id, runs.c.user_id, runs.c.chat_id)
_OUTLINE = select(
    runs.c.position,
    runs.c.id,
    runs.c.kind,
    runs.c.waits_for,
    runs.c.needs_review,
    runs.c.rating_review,
    runs.c.created_at,
    *_CONVERSATION,
)
_OPENING = select(TEXT_START.label("text"), *CUSTOMER_COLUMNS)
_SHOWN_RUNS = 20


class Entry(Output):
    """A conversation in the Inbox."""

    workflow_id: str
    user: str
    chat: str | None
    customer: Customer
    needs: list[Need]
    handover: RunHandover | None
    text: str = Field(description="The start of its latest message.")
    run_id: str = Field(description="The oldest of its runs that need a person.")
    since: float = Field(description="When that began.")


@dataclass(frozen=True)
class Needs:
    customer: Customer
    count: int
    runs: list[Run]
    """The oldest that wait, and the oldest that have ended."""


class Inbox:
    """For one request. With `staff_of`, it has only that workflow's, and not what the owner was asked in a chat."""

    def __init__(self, service: Runs, staff_of: str | None = None) -> None:
        self._service = service
        self._database = service.storage.database
        self._customers = Customers(self._database)
        self._in_reach = _of_workflow(staff_of) if staff_of else true()
        self._is_in = (_FOR_STAFF if staff_of else _FOR_OWNER) & self._in_reach

    def count(self) -> int:
        conversations = select(*_CONVERSATION).where(self._is_in).distinct().subquery()
        return int(self._database.first(select(func.count()).select_from(conversations))[0])

    def version(self) -> str:
        """It changes with all that the Inbox shows, and reads no run."""
        count, checksum = self._database.first(select(func.count(), _CHECKSUM).where(self._is_in))
        # A waiting call is shown with its user's actions and later messages, which are in their other runs.
        is_waiting_users = runs.c.user_id.in_(select(runs.c.user_id).where(WAITS, self._in_reach))
        bearing = select(_CHECKSUM).where(runs.c.status.in_(ACTIVE), is_waiting_users, self._in_reach)
        (bearing_checksum,) = self._database.first(bearing)
        return f"{count}-{checksum or 0}-{bearing_checksum or 0}"

    def page(self, count: int, after: str | None) -> list[Entry]:
        """Those that have waited the longest come first."""
        position = self._service.records.get(after).position if after else 0
        conversations = self._by_conversation().values() if count else ()
        return list(islice(self._entries([rows for rows in conversations if rows[0].position > position]), count))

    def needs_of(self, workflow_id: str, speaker: Speaker) -> Needs:
        rows = self._by_conversation(_of_workflow(workflow_id)).get((workflow_id, speaker.user, speaker.chat), [])
        waiting, ended = [row for row in rows if row.waits_for], [row for row in rows if not row.waits_for]
        # A decision rests on the claims of the message that led to the call, whatever later ones have.
        asking = next((row for row in waiting if row.kind != "handover"), None)
        opening = (asking and self._opening_of(asking.id)) or self._latest(speaker.conversation_id(workflow_id))
        if not (opening := opening or (rows and self._opening_of(rows[0].id))):
            raise NotFoundError("There is no such conversation. It may have been deleted.")
        shown: list[Run] = []
        for row in sorted(waiting[:_SHOWN_RUNS] + ended[:_SHOWN_RUNS]):
            with suppress(NotFoundError):  # It has just been erased.
                shown.append(self._service.history.get(row.id))
        return Needs(self._customers.of(opening), len(rows), shown)

    def _by_conversation(self, *conditions: ColumnElement[bool]) -> dict[tuple[str, str, str | None], list[Any]]:
        grouped: dict[tuple[str, str, str | None], list[Any]] = {}
        # Sorted here, as a database might otherwise walk through the whole history to do so.
        for row in sorted(self._database.rows(_OUTLINE.where(self._is_in, *conditions))):
            grouped.setdefault((row.workflow_id, row.user_id, row.chat_id), []).append(row)
        return grouped

    def _entries(self, conversations: Sequence[Sequence[Any]]) -> Iterator[Entry]:
        for rows in conversations:
            first = rows[0]
            latest = self._latest(Speaker(first.user_id, first.chat_id).conversation_id(first.workflow_id))
            if opening := latest or self._opening_of(first.id):
                yield Entry(
                    workflow_id=first.workflow_id,
                    user=first.user_id,
                    chat=first.chat_id,
                    customer=self._customers.of(opening),
                    needs=list(dict.fromkeys(need for row in rows for need in self._needs_in(row))),
                    handover=self._handover_in(rows),
                    text=with_preview(opening, "text")["text"],
                    run_id=first.id,
                    since=first.created_at,
                )

    def _needs_in(self, row: Any) -> Iterator[Need]:
        if row.waits_for == "owner":
            yield "handover" if row.kind == "handover" else "approval"
        elif row.waits_for:
            with suppress(NotFoundError):  # It has just been erased.
                pause = self._service.decisions.open_in(self._service.records.get(row.id))
                yield from (request.kind for request in pause.requests)
        if row.needs_review:
            yield "review"
        if row.rating_review == "open":
            yield "rating"

    def _handover_in(self, rows: Sequence[Any]) -> RunHandover | None:
        standing = next((row for row in rows if row.kind == "handover" and row.waits_for), None)
        with suppress(NotFoundError):  # It has just been erased.
            return self._service.history.get(standing.id).handover if standing else None
        return None

    def _opening_of(self, run_id: str) -> Any:
        return self._database.first(_OPENING.where(runs.c.id == run_id))

    def _latest(self, conversation_id: str) -> Any:
        """The last message that came from outside."""
        shown = _OPENING.where(runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)
        started = shown.where(runs.c.kind.in_(["message", "schedule", "webhook"]))
        latest = self._database.rows(started.order_by(runs.c.position.desc()).limit(2))
        # The page's button sends the command, and the message before it says what the matter is.
        return min(latest, key=lambda row: row.text == PERSON_COMMAND, default=None)


def _of_workflow(workflow_id: str) -> ColumnElement[bool]:
    """Written so that no index suits it, as the workflow's would lead through its whole history."""
    return func.coalesce(runs.c.workflow_id, "") == workflow_id
