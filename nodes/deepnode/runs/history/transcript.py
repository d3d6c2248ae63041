"""A conversation up to one of its runs, with what its tools returned. Blocking."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import or_, select

from deepnode.runs.events.model_requests import stored_request
from deepnode.runs.history.objects import RunMessage
from deepnode.runs.record import UNATTENDED, RunRecord
from deepnode.runs.store import RunStore
from deepnode.spec.errors import NotFoundError
from deepnode.storage.run_table import runs
from deepnode.storage.tables import run_events

# A message that was kept for a person has never been put to the agent.
_WAS_FOR_THE_AGENT = runs.c.kind.in_(("message", *UNATTENDED)) & (
    runs.c.ending.is_distinct_from("handed_over") | (runs.c.status != "completed")
)


@dataclass(frozen=True)
class ToolResult:
    tool: str
    text: str
    is_error: bool


class Transcripts:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._records = store.records
        self._database = store.storage.database

    def up_to(self, run_id: str, most: int) -> list[RunRecord]:
        """The latest messages that led to a run, and those that joined it, the oldest first."""
        last = self._message_behind(self._records.get(run_id))
        query = select(runs).where(
            runs.c.conversation_id == last.conversation_id,
            _WAS_FOR_THE_AGENT,
            runs.c.is_cleared == last.is_cleared,
            or_(runs.c.position <= last.position, runs.c.joined_to == last.id),
        )
        found = self._records.found_by(query.order_by(runs.c.position.desc()).limit(most))
        replaced = {record.replaces for record in found}
        found = [record for record in found if not replaced & ({record.id, record.joined_to} - {None})]
        return list(self._remembered_by(last, found) if last.is_cleared else found)[::-1]

    def _message_behind(self, record: RunRecord) -> RunRecord:
        while record.kind in ("task", "report"):
            record = self._records.get(str(record.parent_id))
        before = (runs.c.conversation_id == record.conversation_id, runs.c.position <= record.position)
        query = select(runs).where(*before, _WAS_FOR_THE_AGENT).order_by(runs.c.position.desc()).limit(1)
        for message in self._records.found_by(query):
            return message
        raise NotFoundError("This conversation has no message that was put to the agent.")

    def _remembered_by(self, last: RunRecord, newest_first: Sequence[RunRecord]) -> Iterator[RunRecord]:
        """Nothing notes where a cleared conversation began, but its model was sent all that came before."""
        calls = [each for each in self._events(last.joined_to or last.id) if each.get("purpose") == "step"]
        sent = [each.content for each in self._request(last.joined_to or last.id, calls[:1]) if each.role != "system"]
        for record in newest_first:
            if record.position <= last.position:
                while sent and record.text not in sent[-1]:
                    sent.pop()
                if not sent and record.position < last.position:
                    return
                sent = sent[:-1]
            yield record

    def tool_results(self, record: RunRecord) -> list[ToolResult]:
        """Of its calls that ran, and those of its tasks, in the order in which a model wrote them."""
        run, events = self._store.history.of(record), self._events(record.id)
        started = [each["call_id"] for each in events if each["type"] == "tool_started"]
        replies = list(dict.fromkeys(call_id.rpartition(".")[0] for call_id in started))

        def place_of(event: dict[str, Any]) -> tuple[int, int]:
            reply, _, place = event["call_id"].rpartition(".")
            return replies.index(reply), int(place)

        # An event has only a result's start. The whole is in the messages, which a subagent's last request has.
        last_calls = {each["lane"]: each for each in events if each.get("purpose") == "step" and each["lane"]}
        messages = [message for node in run.nodes.values() for message in node.messages]
        messages += self._request(record.id, list(last_calls.values()))
        finished = (each for each in events if each["type"] == "tool_finished" and each["call_id"] in started)
        results = [
            ToolResult(event["tool"], _take_whole(event, messages), not event["ok"])
            for event in sorted(finished, key=place_of)
        ]
        tasks = [self._records.get(task.run_id) for task in run.tasks]
        return [*results, *(result for task in tasks for result in self.tool_results(task))]

    def _events(self, run_id: str) -> list[dict[str, Any]]:
        """Those of its tool calls and model calls."""
        query = select(run_events.c.event).where(run_events.c.run_id == run_id, run_events.c.event.contains("call_id"))
        return [json.loads(row.event) for row in self._database.rows(query.order_by("number"))]

    def _request(self, run_id: str, calls: Sequence[dict[str, Any]]) -> Iterator[RunMessage]:
        for call in calls:
            try:
                yield from stored_request(self._database, run_id, call["call_id"]).messages
            except NotFoundError:
                continue  # A crash came before it was stored.


def _take_whole(finished: dict[str, Any], messages: list[RunMessage]) -> str:
    shown: str = finished["result"]
    for message in messages if shown.endswith("…") else ():
        if message.name == finished["tool"] and message.content.startswith(shown[:-1]):
            messages.remove(message)
            return message.content
    return shown
