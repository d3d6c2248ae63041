"""Makes a run's usual reads and writes in a transaction that is rolled back.

SQLAlchemy compiles each statement when it first runs it, which a first message would otherwise wait for.
"""

import uuid
from contextlib import suppress

from deepnode.runs.events.model_requests import RequestWriter, SentRequest
from deepnode.runs.events.writer import append_events
from deepnode.runs.intake import NewRun
from deepnode.runs.store import RunStore
from deepnode.runs.usage.spending import Account
from deepnode.spec.events import RunStatus
from deepnode.spec.identity import Speaker
from deepnode.spec.steps import StepResult
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Usage
from deepnode.storage.executions import ExecutionRecord
from deepnode.workflow.validation import ValidWorkflow
from deepnode.workflow.verdict import Verdict


class _RollBack(Exception):  # noqa: N818
    pass


def rehearse(store: RunStore, workflow: ValidWorkflow) -> None:
    """Blocking. It runs no node, and stores nothing."""
    from langchain_core.callbacks import AsyncCallbackManager

    AsyncCallbackManager.configure()  # It imports its tracers at its first use.
    storage, database = store.storage, store.storage.database
    name, usage = uuid.uuid4().hex, Usage(llm_calls=1)
    storage.conversations.load(name)
    with suppress(_RollBack), database.transaction():
        store.intake.accept(name, NewRun(workflow, storage.home, Message(name, Speaker(name))), may_begin=True)
        storage.executions.in_slot(name, name)
        storage.executions.save(ExecutionRecord(name, name, name, "running", None, {}))
        storage.executions.note(name, name, name, None)
        RequestWriter(database, name, name).store(SentRequest(name, [[]]))
        Account(database, workflow, name, name, is_guest=False).book(name, usage)
        append_events(database, name, [RunStatus(status="running")])
        store.records.results.save(name, name, StepResult({"output": ""}, usage=usage))
        storage.delete_execution(name)
        store.lifecycle.end(store.records.get(name), Verdict("completed", "answered", ""), [])
        store.history.get(name)
        raise _RollBack
