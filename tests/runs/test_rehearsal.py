"""A server compiles a run's statements ahead of its first message."""

from sqlalchemy import func, select

from deepnode.runs.dispatch.rehearsal import rehearse
from deepnode.runs.store import RunStore
from deepnode.storage.tables import metadata
from deepnode.workflow.validation import validate
from tests.support.nodes import model_config, workflow
from tests.support.servers import ON_BOTH_DATABASES


@ON_BOTH_DATABASES
def test_a_rehearsal_stores_nothing_and_calls_no_model(storage, provider):
    def counts():
        tables = metadata.tables.items()
        return {name: storage.database.first(select(func.count()).select_from(table))[0] for name, table in tables}

    before = counts()
    rehearse(RunStore(storage), validate(workflow(model_config(provider), {"conversation_memory": True})))
    assert (counts(), provider.requests) == (before, [])
