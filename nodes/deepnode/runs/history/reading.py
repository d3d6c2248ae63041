"""Runs and conversations as people look at them. Blocking; async code uses `Storage.call`."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, case, func, or_, select, true

from deepnode.plumbing.redaction import redact
from deepnode.runs.decisions import Decisions
from deepnode.runs.history.objects import ConversationSummary, Run, RunFile, RunSummary
from deepnode.runs.journals import usage_so_far
from deepnode.runs.records import RunRecords
from deepnode.spec.background import is_nothing_to_report
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage
from deepnode.storage.tables import runs

_PREVIEW = 200
# Longer than the preview, so that a secret at its end is whole, and is recognised.
_TEXT_START = func.substr(runs.c.text, 1, 10 * _PREVIEW, type_=runs.c.text.type)
_SUMMARY = select(
    runs.c.id.label("run_id"),
    runs.c.workflow_id,
    runs.c.user_id.label("user"),
    runs.c.chat_id.label("chat"),
    _TEXT_START.label("text"),
    runs.c.created_at,
    runs.c.updated_at,
    runs.c.status,
    func.coalesce(runs.c.origin, "message").label("origin"),
    runs.c.parent_id,
    runs.c.subagent,
)


def _mentions(search: str) -> ColumnElement[bool]:
    def has(word: str) -> ColumnElement[bool]:
        # Neither database is sure to fold the case of letters beyond ASCII, so their usual spellings are tried.
        spellings = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
        columns = (runs.c.text, runs.c.output, runs.c.user_id)
        return or_(*(column.icontains(each, autoescape=True) for column in columns for each in spellings))

    return and_(true(), *map(has, search.split()))


def _with_preview(row: Any, column: str) -> dict[str, Any]:
    return {**row._asdict(), column: redact(getattr(row, column))[:_PREVIEW]}


class RunHistory:
    def __init__(self, storage: Storage, records: RunRecords, decisions: Decisions) -> None:
        self._decisions = decisions
        self._storage = storage
        self._database = storage.database
        self._records = records

    def get(self, run_id: str) -> Run:
        return self._view(self._records.row(run_id))

    def _view(self, row: Any) -> Run:
        results = self._records.results.of_run(row.id)
        nodes = {node_id: saved.view() for node_id, saved in results.items()}
        pause = self._decisions.open_in(row)
        if row.parent_id and not row.subagent:  # A report rests on what its task retrieved.
            for node_id, saved in self._records.results.of_run(row.parent_id).items():
                if node_id in nodes:
                    nodes[node_id].sources += saved.view().sources
        tasks = _SUMMARY.where(runs.c.parent_id == row.id).order_by(runs.c.position) if row.has_tasks else None
        is_unasked = row.origin in ("schedule", "webhook") and row.status == "completed"
        return Run(
            run_id=row.id,
            workflow_id=row.workflow_id,
            user=row.user_id,
            chat=row.chat_id,
            text=redact(row.text),
            attachments=[
                RunFile(path=name, size=size) for name, size in self._records.attachments(row.id).sizes.items()
            ],
            payload=row.payload or {},
            created_at=row.created_at,
            updated_at=row.updated_at,
            status=row.status,
            output=redact(row.output),
            error=row.error,
            usage=self._usage(row.id, row.status, {node_id: node.usage for node_id, node in nodes.items()}),
            nodes=nodes,
            approvals=list(pause.approvals),
            questions=list(pause.questions),
            joined_to=row.joined_to,
            is_guest=bool(row.is_guest),
            user_name=row.sender_name or "",
            decisions=row.all_decisions or [],
            replaces=row.replaces,
            origin=row.origin or "message",
            parent_id=row.parent_id,
            subagent=row.subagent,
            tasks=[] if tasks is None else self._summaries(self._database.rows(tasks)),
            is_silent=is_unasked and any(is_nothing_to_report(node.output) for node in nodes.values()),
        )

    def _usage(self, run_id: str, status: str, saved: dict[str, Usage]) -> Usage:
        return Usage.sum((saved | (usage_so_far(self._storage, run_id) if status == "running" else {})).values())

    def _newest(self, query: Select[Any], count: int, before: str | None) -> Sequence[Any]:
        if before:
            query = query.where(runs.c.position < self._records.row(before).position)
        return self._database.rows(query.order_by(runs.c.position.desc()).limit(count))

    def recent(
        self,
        count: int,
        workflow_id: str | None = None,
        before: str | None = None,
        status: str | None = None,
        search: str = "",
    ) -> list[RunSummary]:
        """The newest first."""
        wanted = {name: value for name, value in {"workflow_id": workflow_id, "status": status}.items() if value}
        return self._summaries(self._newest(_SUMMARY.filter_by(**wanted).where(_mentions(search)), count, before))

    def _summaries(self, rows: Sequence[Any]) -> list[RunSummary]:
        usage = self._records.results.usage([row.run_id for row in rows])
        return [
            RunSummary(**_with_preview(row, "text"), usage=self._usage(row.run_id, row.status, usage[row.run_id]))
            for row in rows
        ]

    def waiting(self, workflow_id: str | None = None, *, for_owner: bool = False) -> list[Run]:
        """The runs in which a call or a question waits, the oldest first."""
        query = select(runs).where(runs.c.status.in_(["running", "waiting"])).order_by(runs.c.position)
        query = query.where(
            runs.c.awaits_owner if for_owner else runs.c.awaits_owner.is_not(None) | (runs.c.status == "waiting")
        )
        rows = self._database.rows(query.filter_by(workflow_id=workflow_id) if workflow_id else query)
        return [run for run in map(self._view, rows) if run.approvals or run.questions]

    def turns(self, conversation_id: str, count: int, before: str | None = None) -> list[Run]:
        """A conversation's latest runs since it was last cleared, the oldest first."""
        query = select(runs).where(runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)
        return [self._view(row) for row in reversed(self._newest(query, count, before))]

    def conversations(
        self,
        workflow_id: str,
        count: int,
        offset: int = 0,
        search: str = "",
        user: str | None = None,
        chat: str | None = None,
    ) -> list[ConversationSummary]:
        grouped = (
            select(
                func.min(runs.c.position).label("first"),
                func.count().label("turns"),
                func.max(runs.c.updated_at).label("updated_at"),
            )
            .where(runs.c.workflow_id == workflow_id, ~runs.c.is_cleared, runs.c.user_id == user if user else true())
            .where(runs.c.subagent.is_(None), true() if chat is None else func.coalesce(runs.c.chat_id, "") == chat)
            .group_by(runs.c.conversation_id)
            .having(func.max(case((_mentions(search), 1), else_=0)) == 1)
            .subquery()
        )
        query = (
            select(
                runs.c.user_id.label("user"),
                runs.c.chat_id.label("chat"),
                _TEXT_START.label("title"),
                grouped.c.turns,
                grouped.c.updated_at,
            )
            .join(grouped, grouped.c.first == runs.c.position)
            .order_by(grouped.c.updated_at.desc(), grouped.c.first)
            .limit(count)
            .offset(offset)
        )
        return [ConversationSummary(**_with_preview(row, "title")) for row in self._database.rows(query)]
