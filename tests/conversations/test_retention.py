"""With `retention_days`, the server erases idle conversations by itself, and nothing else."""

import time

import pytest
from sqlalchemy import update

from deepnode import ConfigError
from deepnode.conversations.erasing import speakers_of
from deepnode.conversations.retention import Retention
from deepnode.publishing.terms import terms_of
from deepnode.spec.identity import Speaker
from deepnode.storage.run_table import runs
from deepnode.storage.tables import workflows
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters
from deepnode.workflow.validation import validate
from tests.support.nodes import model_config, workflow
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES, wait_until

DAY = 24 * 3600


def users_of(send, workflow_id="helper"):
    return {speaker.user for speaker in speakers_of(send.runs, workflow_id)}


@ON_BOTH_DATABASES
@pytest.mark.parametrize("has_memory", [True, False])
async def test_only_idle_conversations_of_that_workflow_go(send, storage, provider, has_memory):
    agent = {"conversation_memory": has_memory, "require_approval": ["calculator"]}
    document = workflow(model_config(provider), agent, ["calculator"], retention_days=90)
    for_ever = workflow(model_config(provider), agent, ["calculator"], id="other")
    for each in (document, for_ever):
        WorkflowLibrary(storage.database).save(each)
        await send(each, "Long ago", speaker=Speaker("idle"), files={"a.txt": b"attached"})
    await send(document, "Long ago", speaker=Speaker("regular"))
    provider.script(call("calculator", expression="6*7"))
    await send(document, speaker=Speaker("waiting"))
    moment = time.time()
    await send(document, "Lately", speaker=Speaker("regular"))

    await Retention(storage).enforce(moment + 89 * DAY)
    assert users_of(send) == {"idle", "regular", "waiting"}
    await Retention(storage).enforce(moment + 90 * DAY)
    assert users_of(send) == {"regular", "waiting"}
    assert len(send.runs.history.turns("regular:helper", 10)) == 2
    assert users_of(send, "other") == {"idle"}
    await send(document, "Back", speaker=Speaker("idle"))
    assert provider.last.texts("user") == ["Back"]


async def test_a_number_that_was_just_saved_erases_nothing_yet(send, storage, provider):
    await send(document := workflow(model_config(provider), retention_days=1))
    storage.database.change(update(runs).values(updated_at=time.time() - 2 * DAY))
    WorkflowLibrary(storage.database).save(document)
    await Retention(storage).enforce(time.time())
    assert users_of(send) == {"local"}


def test_the_server_does_it_unasked_and_keeps_the_totals(server, storage, provider):
    server.put(workflow(model_config(provider), retention_days=90))
    server.send()
    usage = server.api.get("/usage").json()
    storage.database.change(*(update(table).values(updated_at=time.time() - 91 * DAY) for table in (runs, workflows)))
    server.restart()
    wait_until(lambda: server.api.get("/runs").json() == [])
    assert server.api.get("/usage").json() == usage


@pytest.mark.parametrize("days", [0, -1, 0.5, "soon"])
def test_a_time_that_would_erase_everything_is_refused(days):
    with pytest.raises(ConfigError, match="retention_days"):
        validate(workflow({"model": "gpt-4o"}, retention_days=days))


def test_publish_says_what_applies_to_the_support_starter():
    assert terms_of(validate(parse_document(starters()["support"].encode()))) == [
        "Each user can send 30 messages a day.",
        "All guests together can send 1,000 messages a day.",
        "All guests together can spend about $10 a day on models that have a price.",
        "Nothing caps what members, schedules and webhooks spend together.",
        "A conversation is erased once it has been idle for 90 days. A user's memory and own files stay, and so do "
        "tests that you made from it.",
        "A link to a file in a program's reply lasts 90 days.",
    ]
