"""Runs and conversations as people look at them. Blocking; async code uses `Storage.call`."""

from typing import Any

from sqlalchemy import func, select

from deepnode.runs.records import RunRecords
from deepnode.runs.view import ConversationSummary, Run, RunFile, RunSummary
from deepnode.spec.secrets import redact
from deepnode.spec.usage import Usage
from deepnode.storage.database import Database
from deepnode.storage.tables import runs

_PREVIEW = 200


class RunHistory:
    def __init__(self, database: Database, records: RunRecords) -> None:
        self._database = database
        self._records = records

    def get(self, run_id: str) -> Run:
        return self._view(self._records.row(run_id))

    def _view(self, row: Any) -> Run:
        results = self._records.results.of_run(row.id)
        nodes = {node_id: saved.view() for node_id, saved in results.items()}
        decided = {decision["approval_id"] for decision in row.decisions}
        asked = [approval for saved in results.values() for approval in saved.result.approvals]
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
            usage=Usage.sum(node.usage for node in nodes.values()),
            nodes=nodes,
            approvals=[each for each in asked if each.id not in decided] if row.status == "waiting" else [],
        )

    def _newest(self, count: int, before: str | None, *conditions: Any) -> list[Run]:
        if before:
            conditions = (*conditions, runs.c.position < self._records.row(before).position)
        query = select(runs).where(*conditions).order_by(runs.c.position.desc()).limit(count)
        return [self._view(row) for row in self._database.rows(query)]

    def recent(self, count: int, workflow_id: str | None = None, before: str | None = None) -> list[RunSummary]:
        """The newest first."""
        found = self._newest(count, before, *([runs.c.workflow_id == workflow_id] if workflow_id else []))
        return [RunSummary(**{**dict(run), "text": run.text[:_PREVIEW]}) for run in found]

    def turns(self, conversation_id: str, count: int, before: str | None = None) -> list[Run]:
        """A conversation's latest runs since it was last cleared, the oldest first."""
        return self._newest(count, before, runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)[::-1]

    def conversations(self, workflow_id: str, count: int) -> list[ConversationSummary]:
        grouped = (
            select(
                func.min(runs.c.position).label("first"),
                func.count().label("turns"),
                func.max(runs.c.updated_at).label("updated_at"),
            )
            .where(runs.c.workflow_id == workflow_id, ~runs.c.is_cleared)
            .group_by(runs.c.conversation_id)
            .subquery()
        )
        query = (
            select(
                runs.c.user_id.label("user"),
                runs.c.chat_id.label("chat"),
                func.substr(runs.c.text, 1, _PREVIEW, type_=runs.c.text.type).label("title"),
                grouped.c.turns,
                grouped.c.updated_at,
            )
            .join(grouped, grouped.c.first == runs.c.position)
            .order_by(grouped.c.updated_at.desc())
            .limit(count)
        )
        return [ConversationSummary(**row._asdict()) for row in self._database.rows(query)]
