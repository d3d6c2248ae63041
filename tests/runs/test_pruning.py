"""`deepnode prune` removes what is old, and nothing that a live conversation needs."""

import time

import pytest
from sqlalchemy import func, select

from deepnode.runs.events.model_requests import stored_request
from deepnode.runs.history.pruning import prune_conversations, prune_runs
from deepnode.spec.control import Control
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision
from deepnode.storage.tables import metadata
from tests.support.nodes import model_config, of_type, save, workflow
from tests.support.replies import PREFACE, call
from tests.support.servers import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


@pytest.fixture
def document(provider):
    agent = {"conversation_memory": True, "enable_filesystem": True, "require_approval": ["calculator"]}
    return workflow(model_config(provider), agent, ["calculator"])


def tables_in_use(storage):
    count = select(func.count())
    return {name for name, table in metadata.tables.items() if storage.database.first(count.select_from(table))[0]}


async def test_old_runs_go_and_their_conversation_is_still_remembered(send, storage, provider, document):
    await send(document, "old", files={"a.txt": b"attached"})
    moment = time.time()
    kept = await send(document, "new")
    assert prune_runs(storage, moment, dry_run=False) == 1
    assert prune_conversations(storage, moment, dry_run=False) == 0
    assert [run.run_id for run in send.runs.history.recent(10)] == [kept.run_id]
    request = stored_request(storage.database, kept.run_id, of_type(send.events, "model_started")[-1].call_id)
    assert [PREFACE.sub("", message.content)[:3] for message in request.messages[1:]] == ["old", "ok", "new"]
    provider.script(call("read_file", file_path="/uploads/a.txt"))
    await send(document, "again")
    assert "attached" in provider.last.results[0]
    assert len(provider.last.texts("user")) == 3


async def test_an_idle_conversation_goes_and_one_that_waits_stays_however_old(send, storage, provider, document):
    await send(document, "idle", speaker=Speaker("idle"))
    await send(document, "earlier")
    provider.script(call("calculator", expression="6*7"))
    waiting = await send(document, "sum")
    assert prune_conversations(storage, time.time(), dry_run=False) == 1
    assert send.runs.history.turns("idle:helper", 10) == []
    assert prune_runs(storage, time.time(), dry_run=False) == 2

    approve = Control(decisions=[Decision(approval_id=waiting.approvals[0].id, decision="approve")])
    assert (await send.runs.resume(waiting.run_id, approve)).status == "completed"
    assert (provider.last.texts("user"), provider.last.results) == (["earlier", "sum"], ["42"])
    await send(document, "back", speaker=Speaker("idle"))
    assert provider.last.texts("user") == ["back"]


async def test_the_command_keeps_what_is_recent_and_can_leave_nothing_behind(send, storage, provider, document, cli):
    provider.script(call("write_file", file_path="/a.md", content="a"))
    await send(document, files={"a.txt": b"attached"})
    assert cli("prune").stdout == f"Removed 0 runs and 0 conversations from {storage.database.name}.\n"
    everything = ["prune", "--runs", "0", "--conversations", "0"]
    assert cli(*everything, "--dry-run").stdout.startswith("Would remove 1 run and 1 conversation ")
    assert cli(*everything).stdout.startswith("Removed 1 run and 1 conversation ")
    assert tables_in_use(storage) - {"announcements"} == {"threads", "spending"}
    assert storage.conversations.load("local:helper").messages == []


def test_what_the_terminal_saved_is_never_pruned(provider, document, cli, tmp_path, home):
    provider.script(call("write_file", file_path="/report.md", content="Mine to keep."))
    assert cli("run", save(document, tmp_path), "-m", "Write it.").returncode == 0
    assert cli("prune", "--runs", "0", "--conversations", "0").stdout.startswith("Removed 1 run ")
    assert [file.read_text() for file in home.glob("outputs/*/report.md")] == ["Mine to keep."]
