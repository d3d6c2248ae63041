"""A workflow's conversations, a page at a time. Blocking."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, false, func, select

from deepnode.runs.history.customers import CUSTOMER_COLUMNS, Customer, Customers
from deepnode.runs.history.objects import ConversationSummary
from deepnode.runs.history.previews import TEXT_START, with_preview
from deepnode.runs.history.searching import mentions, newest_matches
from deepnode.spec.identity import Speaker
from deepnode.storage.database import Database
from deepnode.storage.run_table import runs
from deepnode.storage.seeking import LatestFirst

_IS_SHOWN = runs.c.is_cleared == false()
_AT_ONCE = 100
# Words that more runs than this have are soon found among the latest conversations.
_RARE = 500


class ListedConversation(ConversationSummary):
    customer: Customer = Field(description="As of its first message.")


def _in_portions(conversation_ids: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(conversation_ids)
    while some := list(islice(remaining, _AT_ONCE)):
        yield some


def _without_tasks(conversation_ids: Iterable[str]) -> Iterator[str]:
    return (each for each in conversation_ids if "#" not in each)


class ConversationList:
    """With a `user` or a `chat`, only theirs. An empty `chat` means those without one."""

    def __init__(self, database: Database, workflow_id: str, user: str | None = None, chat: str | None = None) -> None:
        self._database = database
        self._workflow_id = workflow_id
        self._user = user
        self._chat = chat

    def page(self, count: int, offset: int = 0, search: str = "") -> list[ListedConversation]:
        """The most recent first."""
        found = self._mentioning(search) if search.split() else self._latest_first()
        totals = self._totals(islice(found, offset, offset + count))
        first = select(runs.c.user_id.label("user"), runs.c.chat_id.label("chat"), TEXT_START.label("title"))
        first = first.add_columns(runs.c.position, *CUSTOMER_COLUMNS)
        rows = self._database.rows(first.where(runs.c.position.in_([each.first for each in totals])))
        customers = Customers(self._database)
        openings = {row.position: with_preview(row, "title") | {"customer": customers.of(row)} for row in rows}
        return [
            ListedConversation.model_validate(openings[each.first] | each._asdict())
            for each in totals
            if each.first in openings
        ]

    def _latest_first(self) -> Iterator[str]:
        if self._user and self._chat is not None:
            return iter([Speaker(self._user, self._chat or None).conversation_id(self._workflow_id)])
        wanted: list[ColumnElement[bool]] = [runs.c.workflow_id == self._workflow_id]
        # Written so that the user's index is the only one that suits.
        wanted += [runs.c.user_id == self._user, runs.c.is_cleared.is_not(True)] if self._user else [_IS_SHOWN]
        wanted += [] if self._chat is None else [func.coalesce(runs.c.chat_id, "") == self._chat]
        return _without_tasks(LatestFirst(runs.c.conversation_id, runs.c.updated_at, *wanted).read(self._database))

    def _mentioning(self, search: str) -> Iterator[str]:
        if not self._user and self._chat is None:
            query, own = select(runs.c.conversation_id, runs.c.is_cleared), runs.c.workflow_id == self._workflow_id
            matches = list(newest_matches(self._database, query, search, own, _RARE))
            if len(matches) < _RARE:
                found = _without_tasks({row.conversation_id for row in matches if not row.is_cleared})
                yield from (row.conversation_id for row in self._totals(found))
                return
        for some in _in_portions(self._latest_first()):
            listed = select(runs.c.conversation_id).where(runs.c.conversation_id.in_(some)).distinct().subquery()
            # A long conversation is read only as far back as its last match.
            turns = select(runs.c.position).where(runs.c.conversation_id == listed.c.conversation_id, _IS_SHOWN)
            last_match = turns.where(mentions(search)).order_by(runs.c.position.desc()).limit(1).scalar_subquery()
            rows = self._database.rows(select(listed).where(last_match.is_not(None)))
            yield from sorted((row.conversation_id for row in rows), key=some.index)

    def _totals(self, conversation_ids: Iterable[str]) -> Sequence[Any]:
        """The most recent first."""
        query = select(
            runs.c.conversation_id,
            func.min(runs.c.position).label("first"),
            func.count().label("turns"),
            func.max(runs.c.updated_at).label("updated_at"),
        ).group_by(runs.c.conversation_id)
        rows = [
            row
            for some in _in_portions(conversation_ids)
            for row in self._database.rows(query.where(runs.c.conversation_id.in_(some), _IS_SHOWN))
        ]
        return sorted(rows, key=lambda row: (row.updated_at, row.conversation_id), reverse=True)
