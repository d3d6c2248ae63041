"""Runs and conversations as people look at them. Blocking; async code uses `Storage.call`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select, true

from deepnode.agent.execution.journal import Journal
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.runs.decisions import Decisions
from deepnode.runs.history.objects import Run, RunFile, RunHandover, RunNode, RunSummary
from deepnode.runs.history.previews import TEXT_START, with_preview
from deepnode.runs.history.searching import newest_matches
from deepnode.runs.journals import journals_of, usage_so_far
from deepnode.runs.node_results import SavedResult
from deepnode.runs.record import RunRecord, origin_of
from deepnode.runs.records import RunRecords, with_tasks
from deepnode.spec.actions import Action, any_effect, is_half_done
from deepnode.spec.endings import ANSWERS
from deepnode.spec.events import Status
from deepnode.spec.feedback import Rating
from deepnode.spec.identity import DEFAULT_USER
from deepnode.spec.pauses import Pause, WaitingCall
from deepnode.spec.usage import Usage
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage
from deepnode.storage.tables import workflow_versions
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.tool_changes import change_of_tool

_CITABLE_TURNS = 100
_EARLIER_ACTIONS = 20
_ONE_OFF_SECONDS = 30 * 24 * 3600
_SUMMARY = select(
    runs.c.id.label("run_id"),
    runs.c.workflow_id,
    runs.c.user_id.label("user"),
    runs.c.chat_id.label("chat"),
    TEXT_START.label("text"),
    runs.c.created_at,
    runs.c.updated_at,
    runs.c.status,
    runs.c.ending,
    runs.c.cause,
    runs.c.kind,
    runs.c.parent_id,
    runs.c.subagent,
    runs.c.is_draft,
    runs.c.retry_at,
    runs.c.rating,
)


def _related_to(record: RunRecord) -> ColumnElement[bool]:
    """The other runs whose actions bear on it. Clearing a conversation does not hide them."""
    is_related = with_tasks(record.users_conversation_id)
    # A message with no conversation has its sender's recent runs instead, if the client says who that is.
    if record.is_one_off and record.user_id.partition("/")[2] != DEFAULT_USER:
        is_senders = (runs.c.workflow_id == record.workflow_id) & (runs.c.user_id == record.user_id)
        is_related = is_senders & (is_related | (runs.c.updated_at > record.created_at - _ONE_OFF_SECONDS))
    return is_related & (runs.c.id != record.id)


class RunHistory:
    def __init__(self, storage: Storage, records: RunRecords, decisions: Decisions) -> None:
        self._decisions = decisions
        self._storage = storage
        self._database = storage.database
        self._records = records

    def get(self, run_id: str) -> Run:
        return self.of(self._records.get(run_id))

    def of(self, record: RunRecord) -> Run:
        results, journals = self._records.results.of_run(record.id), self._at_work(record.id, record.status)
        nodes = {node_id: saved.view() for node_id, saved in results.items()}
        pause, actions = self._decisions.open_in(record), self._actions(record, results, journals)
        usage = {node_id: node.usage for node_id, node in nodes.items()} | usage_so_far(journals)
        report = self._take_from_task(str(record.parent_id), nodes) if record.kind == "report" else ""
        attachments = self._records.attachments(record.id).sizes
        return Run(
            run_id=record.id,
            workflow_id=record.workflow_id,
            user=record.user_id,
            chat=record.chat_id,
            text=redact(record.text),
            attachments=[RunFile(path=name, size=size) for name, size in attachments.items()],
            payload=record.payload,
            created_at=record.created_at,
            updated_at=record.updated_at,
            status=record.status,
            ending=record.ending,
            cause=record.cause,
            revision=record.revision,
            output=redact(record.output),
            error=record.error,
            actions=[*self.actions_reported_by(record), *actions],
            needs_review=record.needs_review,
            rating=record.rating,
            rating_comment=redact(record.rating_comment),
            rating_needs_review=record.rating_review == "open",
            is_draft=record.is_draft,
            retry_at=record.retry_at,
            can_run_again=self._records.can_run_again(record),
            run_again_as=record.run_again_as,
            report=report,
            usage=Usage.sum(usage.values()),
            nodes=nodes,
            approvals=self._waiting_calls(record, pause, actions),
            questions=pause.questions,
            joined_to=record.joined_to,
            is_guest=record.is_guest,
            user_name=record.sender_name,
            decisions=record.decisions,
            author=record.author,
            notice=record.payload["notice"] if record.kind == "notice" else None,
            handover=self._handover(record) if record.kind == "handover" else None,
            replaces=record.replaces,
            kind=record.kind,
            origin=origin_of(record.kind),
            parent_id=record.parent_id,
            subagent=record.subagent,
            tasks=self._tasks_of(record),
            is_silent=record.ending == "silent",
            is_near_untold_action=self._is_near_untold_action(record),
        )

    def _handover(self, record: RunRecord) -> RunHandover:
        latest_first = reversed(self._records.said_during(record.id))
        unanswered = list(takewhile(lambda each: each.kind == "message", latest_first))
        return RunHandover(
            asked_by=record.payload["asked_by"],
            taken_by=record.author,
            expires_at=record.expires_at,
            unanswered=len(unanswered),
            last_message=clip(redact(unanswered[0].text), 200) if unanswered else "",
        )

    def _at_work(self, run_id: str, status: Status) -> dict[str, Journal]:
        return journals_of(self._storage, run_id) if status == "running" else {}

    def _actions(
        self, record: RunRecord, results: Mapping[str, SavedResult], journals: Mapping[str, Journal]
    ) -> list[Action]:
        if record.status != "running":
            return record.actions
        by_node = {node_id: saved.result.actions for node_id, saved in results.items()}
        by_node |= {node_id: journal.actions() for node_id, journal in journals.items()}
        return sorted((action for actions in by_node.values() for action in actions), key=lambda action: action.at)

    def actions_reported_by(self, record: RunRecord) -> list[Action]:
        """For a report, those of its task."""
        if record.kind != "report":
            return []
        tasks = self._records.found_by(select(runs).where(runs.c.id == record.parent_id))
        return [action for task in tasks for action in task.actions]

    def _waiting_calls(self, record: RunRecord, pause: Pause, own_actions: Sequence[Action]) -> list[WaitingCall]:
        if not pause.approvals:
            return []
        earlier = list(own_actions)
        for _, actions in self._with_actions(_related_to(record)):
            earlier += actions
        earlier.sort(key=lambda action: action.at)
        changes = self._tool_changes(record, {call.tool_node for call in pause.approvals})
        return [
            WaitingCall(
                **dict(call),
                earlier_actions=earlier[-_EARLIER_ACTIONS:],
                is_repeat=any(action.is_repeated_by(call.tool, call.without_fixed(call.args)) for action in earlier),
                tool_change=changes.get(call.tool_node, ""),
            )
            for call in pause.approvals
        ]

    def _tool_changes(self, record: RunRecord, node_ids: set[str]) -> dict[str, str]:
        # A run from a file has nothing to do with a stored workflow of the same id.
        if record.base_dir != "." or (draft := Drafts(self._database).find(record.workflow_id)) is None:
            return {}
        (as_run,) = self._database.first(select(workflow_versions.c.document).filter_by(digest=record.workflow_version))
        later = [draft.document] if record.is_draft else draft.documents
        return {node_id: change_of_tool(node_id, as_run, later) for node_id in node_ids}

    def _is_near_untold_action(self, record: RunRecord) -> bool:
        if record.ending in (None, "answered", "silent", "joined", "handed_over"):
            return False
        is_answer = runs.c.ending.in_(ANSWERS) & (runs.c.kind != "task") & (runs.c.updated_at < record.updated_at)
        (answered_at,) = self._database.first(select(func.max(runs.c.updated_at)).where(_related_to(record), is_answer))
        since = (runs.c.updated_at > (answered_at or 0)) | runs.c.ending.is_(None)
        # A task speaks only through its report, and a run that is under way has yet to speak.
        return any(
            any_effect(actions) if other.kind == "task" or not other.ending else is_half_done(other.ending, actions)
            for other, actions in self._with_actions(_related_to(record) & since)
        )

    def _with_actions(self, condition: ColumnElement[bool]) -> Iterator[tuple[RunRecord, list[Action]]]:
        may_have_acted = (runs.c.actions != []) | (runs.c.status == "running")
        for record in self._records.found_by(select(runs).where(condition, may_have_acted)):
            results = self._records.results.of_run(record.id) if record.status == "running" else {}
            yield record, self._actions(record, results, self._at_work(record.id, record.status))

    def _take_from_task(self, task_id: str, nodes: Mapping[str, RunNode]) -> str:
        """A report rests on what its task retrieved. Returns what the task wrote."""
        results = {node_id: saved.view() for node_id, saved in self._records.results.of_run(task_id).items()}
        for node_id in results.keys() & nodes.keys():
            nodes[node_id].sources += results[node_id].sources
            nodes[node_id].remembered += results[node_id].remembered
        return "\n\n".join(node.output for node in results.values())

    def _tasks_of(self, record: RunRecord) -> list[RunSummary]:
        if not record.has_tasks:
            return []
        query = _SUMMARY.where(runs.c.parent_id == record.id).order_by(runs.c.position)
        return self._summaries(self._database.rows(query))

    def _newest(self, query: Select[Any], count: int, before: str | None) -> Sequence[Any]:
        if before:
            query = query.where(runs.c.position < self._records.get(before).position)
        return self._database.rows(query.order_by(runs.c.position.desc()).limit(count))

    def recent(
        self,
        count: int,
        workflow_id: str | None = None,
        before: str | None = None,
        status: str | None = None,
        search: str = "",
        rating: Rating | None = None,
    ) -> list[RunSummary]:
        """The newest first."""
        wanted = {"workflow_id": workflow_id, "status": status, "rating": rating}
        # Few runs are rated. So beside a rating, the status is written in a way that none of its indexes suits.
        columns = {**runs.c, "status": func.coalesce(runs.c.status, "") if rating else runs.c.status}
        among = and_(true(), *(columns[name] == value for name, value in wanted.items() if value))
        below = self._records.get(before).position if before else None
        return self._summaries(list(newest_matches(self._database, _SUMMARY, search, among, count, below=below)))

    def _summaries(self, rows: Sequence[Any]) -> list[RunSummary]:
        usage = self._records.results.usage([row.run_id for row in rows])
        return [
            RunSummary(
                **with_preview(row, "text"),
                origin=origin_of(row.kind),
                usage=Usage.sum((usage[row.run_id] | usage_so_far(self._at_work(row.run_id, row.status))).values()),
            )
            for row in rows
        ]

    def turns(self, conversation_id: str, count: int, before: str | None = None) -> list[Run]:
        """A conversation's latest runs since it was last cleared, the oldest first."""
        query = select(runs).where(runs.c.conversation_id == conversation_id, ~runs.c.is_cleared)
        return [self.of(RunRecord.of(row)) for row in reversed(self._newest(query, count, before))]

    def earlier_with_sources(self, run_id: str) -> list[Run]:
        """The turns before this run whose sources its answer may cite, the oldest first."""
        is_cleared = select(runs.c.is_cleared).where(runs.c.id == run_id).correlate(None).scalar_subquery()
        conversation_id = self._records.get(run_id).conversation_id
        query = select(runs).where(runs.c.conversation_id == conversation_id, runs.c.is_cleared == is_cleared)
        earlier = (self.of(RunRecord.of(row)) for row in reversed(self._newest(query, _CITABLE_TURNS, run_id)))
        return [run for run in earlier if any(node.thread_id and node.sources for node in run.nodes.values())]
