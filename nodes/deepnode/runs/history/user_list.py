"""A workflow's users: those with a run, and those whose conversation has outlasted its pruned runs. Blocking."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from sqlalchemy import bindparam, select

from deepnode.runs.history.searching import newest_matches
from deepnode.spec.identity import Speaker
from deepnode.storage.run_table import runs
from deepnode.storage.seeking import LatestFirst
from deepnode.storage.storage import Storage

_OF_WORKFLOW = runs.c.workflow_id == bindparam("workflow")
_USERS = LatestFirst(runs.c.user_id, runs.c.position, _OF_WORKFLOW)
_QUEUES = LatestFirst(runs.c.conversation_id, runs.c.updated_at, _OF_WORKFLOW, runs.c.user_id == bindparam("user"))


def _each_once(names: Iterable[str]) -> Iterator[str]:
    seen = set()
    for name in names:
        if name not in seen:
            seen.add(name)
            yield name


class UserList:
    def __init__(self, storage: Storage, workflow_id: str) -> None:
        self._database = storage.database
        self._conversations = storage.conversations
        self._workflow_id = workflow_id

    def users(self, search: str = "") -> Iterator[str]:
        """The latest first. It reads only as far as it is asked to."""
        return _each_once(chain(self._with_runs(search), self._remembered(search)))

    def speakers(self, user: str, count: int | None = None) -> list[Speaker]:
        """The user's conversations, the latest first."""

        def conversation_ids() -> Iterator[str]:
            queues = _QUEUES.read(self._database, workflow=self._workflow_id, user=user)
            yield from (each.partition("#")[0] for each in queues)
            yield from (each.conversation_id for each in self._conversations.threads_of(self._workflow_id, user))

        return list(map(Speaker.in_conversation, islice(_each_once(conversation_ids()), count)))

    def _with_runs(self, search: str) -> Iterator[str]:
        if not search.split():
            return _USERS.read(self._database, workflow=self._workflow_id)
        query, own = select(runs.c.user_id), runs.c.workflow_id == self._workflow_id
        rows = newest_matches(self._database, query, search, own, columns=[runs.c.user_id])
        return (row.user_id for row in rows)

    def _remembered(self, search: str) -> Iterator[str]:
        words = search.casefold().split()
        for conversation_id in self._conversations.remembered(self._workflow_id, search):
            user = Speaker.in_conversation(conversation_id).user
            if all(word in user.casefold() for word in words):
                yield user
