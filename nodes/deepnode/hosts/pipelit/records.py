"""What the adapter keeps between Pipelit's jobs, which may each run in another process."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from deepnode import Storage, Waiting, ask_in_words
from deepnode.hosts.pipelit import host
from deepnode.hosts.pipelit.exchange import Asked

# A question whose record has expired is asked once more.
_KEPT_SECONDS = 30 * 24 * 3600


def storage() -> Storage:
    return _storage_of(os.getpid())


@cache
def _storage_of(_process: int) -> Storage:
    """A forked worker has to open its own."""
    home = os.environ.get("DEEPNODE_HOME") or host.get_pipelit_dir() / "deepnode"
    return Storage(home, checkpoints=host.BASE_DIR / "checkpoints.db")


def _question_key(approvals: Sequence[Mapping[str, Any]]) -> str:
    return f"deepnode:question:{','.join(approval['id'] for approval in approvals)}"


def note_question(approvals: Sequence[Mapping[str, Any]], execution_id: str, workflow_id: int) -> None:
    """Pipelit does not record when a message arrived, so this records which ones already have."""
    execution = host.WorkflowExecution
    with host.SessionLocal() as database:
        unfinished = database.query(execution.execution_id).filter(
            execution.workflow_id == workflow_id, execution.status.in_(["pending", "running", "interrupted"])
        )
        record = {"format": 1, "asked_by": execution_id, "earlier": [row.execution_id for row in unfinished]}
    host.redis().set(_question_key(approvals), json.dumps(record), ex=_KEPT_SECONDS)


def how_asked(execution_id: str, turn: Waiting) -> Asked:
    record = json.loads(host.redis().get(_question_key(turn.approvals or turn.questions)) or "{}")
    if not record or execution_id in record["earlier"]:
        return Asked.LATER
    with host.SessionLocal() as database:
        asker = database.get(host.WorkflowExecution, record["asked_by"])
        replies = ((asker and asker.final_output) or {}).values()
    return (
        Asked.IN_THE_REPLY
        if any(ask_in_words(turn.approvals, turn.questions) in str(reply) for reply in replies)
        else Asked.INDIRECTLY
    )


def _failure_key(state: Mapping[str, Any], node_id: str) -> str:
    """Pipelit deletes the keys with this prefix when the execution ends."""
    return f"execution:{state['execution_id']}:deepnode:failed:{node_id}:{(state.get('loop') or {}).get('index')}"


def note_failure(state: Mapping[str, Any], node_id: str, error: str, usage: dict[str, Any]) -> None:
    """Pipelit takes usage from a node's result, and a failed node has none."""
    host.redis().set(_failure_key(state, node_id), error, ex=_KEPT_SECONDS)
    saved = host.load_state(state["execution_id"])
    saved["_execution_token_usage"] = host.merge_usage(saved.get("_execution_token_usage", {}), usage)
    host.save_state(state["execution_id"], saved)


def earlier_failure(state: Mapping[str, Any], node_id: str) -> str | None:
    error: str | None = host.redis().get(_failure_key(state, node_id))
    return error
