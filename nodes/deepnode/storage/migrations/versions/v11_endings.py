"""Database format 11: a run stores its kind, its ending and its actions, and an access key has a role.

Earlier formats left columns empty in older rows, and told how a run ended only in English. This fills them in.
"""

import hashlib
import json
from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Integer, column, insert, select, table, text, update

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.encoding import pack, unpack

revision = "11"
down_revision = "10"

_RENAMED = {"origin": "kind", "is_passing": "is_one_off", "collected": "sent_to_client", "stop_reason": "stop_request"}
_ADDED: dict[str, Any] = {
    "revision": Integer,
    "owner_decides": Boolean,
    "waits_for": AnyText,
    "ending": AnyText,
    "cause": AnyText,
    "actions": AnyJson,
    "needs_review": Boolean,
}
_REQUIRED = (
    *("kind", "revision", "sender_name", "is_guest", "owner_decides", "payload", "history", "is_one_off"),
    *("has_tasks", "actions", "needs_review", "sent_to_client"),
)
_FILL = """
UPDATE runs SET
    kind = CASE WHEN kind IS NULL THEN 'message' WHEN kind = 'task' AND subagent IS NULL THEN 'report' ELSE kind END,
    revision = 1,
    sender_name = coalesce(sender_name, ''),
    is_guest = coalesce(is_guest, false),
    owner_decides = coalesce(is_guest, false) OR coalesce(kind, '') = 'webhook',
    payload = coalesce(nullif(payload, 'null'), '{}'),
    history = coalesce(nullif(history, 'null'), '[]'),
    is_one_off = coalesce(is_one_off, false),
    has_tasks = coalesce(has_tasks, false),
    sent_to_client = coalesce(nullif(sent_to_client, 'null'), '{}'),
    decisions = coalesce(nullif(nullif(all_decisions, 'null'), '[]'), decisions),
    actions = '[]',
    needs_review = false,
    waits_for = CASE
        WHEN status NOT IN ('running', 'waiting') THEN NULL
        WHEN awaits_owner THEN 'owner'
        WHEN status = 'waiting' OR awaits_owner IS NOT NULL THEN 'user'
    END,
    stop_request = CASE
        WHEN stop_request IS NULL THEN NULL
        WHEN stop_request LIKE 'a newer message%' THEN 'newer_message'
        WHEN stop_request LIKE 'it was cut off%' THEN 'cut_off'
        WHEN stop_request = 'the conversation was cleared' THEN 'cleared'
        WHEN stop_request = 'the agent cancelled it' THEN 'cancelled'
        ELSE 'asked'
    END
"""
_CAUSES = """
UPDATE runs SET cause = CASE
    WHEN output LIKE '%Stopped because the daily limit is reached%' THEN 'daily_limit'
    WHEN output LIKE '%Stopped because it reached the %' THEN 'limit'
    WHEN output LIKE '%Stopped because the cost of a model call is unknown%' THEN 'limit'
    WHEN output LIKE '%Stopped because it called % again and again%' THEN 'limit'
    WHEN output LIKE '%processes in a row died%' THEN 'crashes'
    ELSE coalesce(stop_request, 'asked')
END WHERE status = 'stopped'
"""
_ENDINGS = """
UPDATE runs SET ending = CASE
    WHEN status = 'failed' THEN 'failed'
    WHEN cause IN ('limit', 'daily_limit') THEN 'limit'
    WHEN cause IN ('newer_message', 'cut_off') THEN 'superseded'
    WHEN status = 'stopped' THEN 'stopped'
    WHEN joined_to IS NOT NULL THEN 'joined'
    WHEN output LIKE 'The model gave no answer%' OR output LIKE 'The workflow ended without a reply%' THEN 'no_answer'
    WHEN id IN (SELECT run_id FROM run_events WHERE event LIKE :cut_warning) THEN 'cut_short'
    ELSE 'answered'
END WHERE status IN ('completed', 'stopped', 'failed')
"""
_REVIEWS = """
UPDATE runs SET needs_review = true
WHERE owner_decides AND actions != '[]' AND ending NOT IN ('answered', 'cut_short', 'silent')
"""
_CUT_WARNING = '%"lane":null,"type":"notice","kind":"warning","text":"The answer of % is incomplete.%'

_runs = table("runs", column("id", AnyText), column("ending"), column("decisions", AnyJson), column("actions", AnyJson))
_journal = table(
    "journal",
    column("execution_id", AnyText),
    column("kind", AnyText),
    column("key", AnyText),
    column("value", AnyJson),
)


def upgrade() -> None:
    for old, new in _RENAMED.items():
        op.alter_column("runs", old, new_column_name=new)
    for name, column_type in _ADDED.items():
        op.add_column("runs", Column(name, column_type))
    connection = op.get_bind()
    connection.execute(text(_FILL))
    connection.execute(text(_CAUSES))
    connection.execute(text(_ENDINGS), {"cut_warning": _CUT_WARNING})
    _mark_silent_runs()
    _list_approved_calls()
    with op.batch_alter_table("runs", table_kwargs={"sqlite_autoincrement": True}) as altered:
        altered.drop_column("all_decisions")
        altered.drop_column("awaits_owner")
        for name in _REQUIRED:
            altered.alter_column(name, nullable=False)
    op.create_index("ix_runs_needs_review", "runs", ["needs_review"])
    _give_keys_a_role()
    _fill_executions()


def _is_marker(output: object) -> bool:
    return str(output).strip("*`\"'. \n").upper().replace(" ", "_") == "NOTHING_TO_REPORT"


def _mark_silent_runs() -> None:
    connection = op.get_bind()
    unattended = text("SELECT id, output FROM runs WHERE kind IN ('schedule', 'webhook') AND status = 'completed'")
    for run_id, output in connection.execute(unattended).all():
        stored = connection.scalars(text("SELECT result FROM node_results WHERE run_id = :id"), {"id": run_id})
        results = [unpack(bytes(result)) for result in stored]
        if any("usage" in result and _is_marker(result.get("output")) for result in results):  # Only agents have usage.
            connection.execute(
                text("UPDATE runs SET ending = 'silent', output = :output WHERE id = :id"),
                {"id": run_id, "output": "" if _is_marker(output) else output},
            )


def _as_action(approval: dict[str, Any], decision: dict[str, Any]) -> dict[str, Any]:
    return {
        "tool": approval["tool"],
        "args": decision["args"] if decision["decision"] == "edit" else approval["args"],
        "outcome": "unknown",
        "approved_by": decision.get("by") or "user",
        "at": decision.get("at") or 0,
    }


def _list_approved_calls() -> None:
    """Of the earlier actions, only these are known. Listing them keeps a person from being asked to repeat one."""
    connection = op.get_bind()
    decided = select(_runs.c.id, _runs.c.ending, _runs.c.decisions).where(_runs.c.decisions != [])
    asking = text("""SELECT event FROM run_events WHERE run_id = :id AND event LIKE '%"type":"approval"%'""")
    for run_id, ending, decisions in connection.execute(decided).all():
        events = map(json.loads, connection.scalars(asking, {"id": run_id}))
        asked = {event["approval"]["id"]: event["approval"] for event in events if event["type"] == "approval"}
        actions = {
            each["approval_id"]: _as_action(asked[each["approval_id"]], each)
            for each in decisions
            if each["decision"] in ("approve", "edit") and each["approval_id"] in asked
        }
        listed = actions.values() if ending else _note_in_journals(run_id, actions)
        connection.execute(update(_runs).where(_runs.c.id == run_id).values(actions=list(listed)))
    connection.execute(text(_REVIEWS))


def _note_in_journals(run_id: str, actions: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """For a run that has yet to end. Returns those of its approved calls that have begun."""
    connection, noted = op.get_bind(), []
    begun = text(
        "SELECT execution_id, key FROM journal JOIN executions ON executions.id = execution_id "
        "WHERE host_id = :id AND kind = 'tool_call'"
    )
    for execution_id, key in connection.execute(begun, {"id": run_id}).all():
        approval_id = hashlib.sha256(f"{execution_id}/{key}".encode()).hexdigest()[:16]
        if approval_id in actions:
            noting = insert(_journal).values(execution_id=execution_id)
            connection.execute(noting.values(kind="action", key=key, value=actions[approval_id]))
            connection.execute(noting.values(kind="carried_out", key=approval_id, value=True))
            noted.append(actions[approval_id])
    return noted


def _give_keys_a_role() -> None:
    op.add_column("access_keys", Column("role", AnyText))
    op.execute("UPDATE access_keys SET role = 'member'")
    with op.batch_alter_table("access_keys") as altered:
        altered.alter_column("role", nullable=False)


def _fill_executions() -> None:
    connection = op.get_bind()
    for execution_id, host_id in connection.execute(text("SELECT id, host_id FROM executions")).all():
        stored = connection.scalar(text("SELECT data FROM executions WHERE id = :id"), {"id": execution_id})
        data: dict[str, Any] = unpack(bytes(stored))
        data = {"files_thread": data["thread_id"], "subagent": None, "middleware_state": {}, **data}
        if "result" in data:
            data["result"] = {"_reflections": [], "_execution_id": host_id, **data["result"]}
        connection.execute(
            text("UPDATE executions SET data = :data WHERE id = :id"), {"id": execution_id, "data": pack(data)}
        )
