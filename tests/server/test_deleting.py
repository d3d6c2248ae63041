"""A deleted workflow's work ends. What it left can be erased, and is not inherited."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from deepnode import Conversation
from deepnode.conversations.deleting import Deleting
from deepnode.conversations.service import Conversations
from deepnode.runs.intake import NewRun
from deepnode.spec.background import Assignment
from deepnode.spec.control import Control
from deepnode.spec.errors import NotFoundError
from deepnode.spec.triggers import Message
from deepnode.storage import tables
from deepnode.storage.trigger_tables import addresses
from deepnode.workflow.deletions import Deletions
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.validation import validate
from tests.support.nodes import helper, model_config, save, say, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ON_BOTH_DATABASES

AGENT = {
    "conversation_memory": True,
    "enable_filesystem": True,
    "filesystem_backend": "filesystem",
    "memory_files": ["/memories/user.md"],
}
GATED = {"require_approval": ["calculator"]}
SUM = call("calculator", expression="6*7")
DOCUMENT = {"params": {"path": "/manual.md"}, "url": "/workflows/helper/nodes/knowledge/file"}


@pytest.fixture
def document(provider):
    return workflow(model_config(provider), AGENT, ["knowledge"], limits={"user_daily_messages": 1})


def send_with_key(server, text):
    sent = {"json": {"text": text}, "params": {"wait": True}, "headers": {"idempotency-key": "first"}}
    return server.api.post("/workflows/helper/runs", **sent).raise_for_status().json()


@pytest.fixture
def old_run(server, provider, storage, document):
    """Its workflow is deleted, and has left something of every kind."""
    server.put(document)
    server.api.put(**DOCUMENT, content=b"a secret").raise_for_status()
    paths = ("/a.md", "/memories/user.md")
    provider.script(calls(*(call("write_file", file_path=path, content="a secret") for path in paths)))
    run = send_with_key(server, "a secret")
    known = {"sender": "1", "handle": "", "address": "1", "is_guest": False, "at": 2e9}
    storage.database.put(addresses, {"source": "bot", "conversation_id": "local:helper", **known})
    server.api.delete("/workflows/helper").raise_for_status()
    return run


def kept_ids(server):
    return [each["id"] for each in server.api.get("/deleted-workflows").json()]


def stored_rows(storage):
    kept = (tables.threads, tables.files, tables.request_parts, tables.run_events, addresses)
    return sum(storage.database.first(select(func.count()).select_from(table))[0] for table in kept)


def erase(server, workflow_id="helper"):
    return server.api.delete(f"/workflows/{workflow_id}", params={"conversations": True})


@ON_BOTH_DATABASES
def test_a_workflow_that_takes_the_id_inherits_nothing(server, provider, storage, document, old_run):
    server.put(document)
    assert server.api.get("/workflows/helper/conversation").json() == []
    assert server.api.get(**DOCUMENT).status_code == 404
    assert storage.database.first(select(addresses).filter_by(conversation_id="local:helper")) is None
    assert Conversation(say(), workflow_id="helper", storage=storage).messages() == []
    provider.script(call("read_file", file_path="/a.md"))
    assert send_with_key(server, "hi")["run_id"] != old_run["run_id"]
    assert "a secret" not in provider.last.text


@ON_BOTH_DATABASES
def test_what_was_kept_is_whole_under_an_id_of_its_own(server, home, document, old_run):
    server.put(document)
    (kept_id,) = kept_ids(server)
    assert [run["run_id"] for run in server.runs(workflow=kept_id)] == [old_run["run_id"]]
    assert "a secret" in server.api.get(f"/workflows/{kept_id}/conversation/memory").text
    assert (home / "workspaces" / kept_id / "agent/a.md").read_text() == "a secret"


@ON_BOTH_DATABASES
@pytest.mark.parametrize("is_taken", [False, True])
def test_what_was_kept_can_be_erased_later(server, storage, home, document, old_run, is_taken):
    if is_taken:
        server.put(document)
    erase(server, *kept_ids(server)).raise_for_status()
    assert stored_rows(storage) == 0
    assert list(home.glob("workspaces/*")) == []
    assert kept_ids(server) == []


def test_erasing_what_was_kept_leaves_the_successor_alone(server, document, old_run):
    server.put(document)
    server.send("I am new")
    assert server.api.delete("/deleted-workflows/helper").status_code == 404
    server.api.delete(f"/deleted-workflows/{kept_ids(server)[0]}").raise_for_status()
    assert "I am new" in server.api.get("/workflows/helper/conversation/memory").text


def test_each_of_several_workflows_with_one_id_has_its_own_memory(server, provider):
    for number in range(4):
        server.put(workflow(model_config(provider), {"conversation_memory": True}))
        for _ in range(2):
            server.send(f"life {number}")
        assert provider.last.texts("user") == [f"life {number}"] * 2
        server.api.delete("/workflows/helper").raise_for_status()


def test_a_move_that_was_cut_off_after_the_folder_is_finished(server, storage, home, document, old_run):
    spare = home / "workspaces" / Deletions(storage.database).find("helper").spare_id
    (home / "workspaces/helper").rename(spare)
    server.put(document)
    assert kept_ids(server) == [spare.name]
    assert (spare / "agent/a.md").exists()


def test_a_user_is_forgotten_with_their_folder_after_the_deletion(server, provider, tmp_path):
    server.put(workflow(model_config(provider), AGENT | {"filesystem_root_dir": f"{tmp_path}/users/{{{{ user }}}}"}))
    server.send(user="ada")
    server.api.delete("/workflows/helper").raise_for_status()
    forgotten = server.api.delete("/workflows/helper/user", params={"user": "ada"}).json()
    assert forgotten["runs"] == 1
    assert forgotten["folders"] == [str(tmp_path / "users/ada")]


def test_what_an_earlier_version_deleted_can_be_erased(server, storage, old_run):
    Deletions(storage.database).remove("helper")
    erase(server).raise_for_status()
    assert stored_rows(storage) == 0


def test_the_terminals_conversation_under_an_id_that_was_never_deleted_stays(server, provider, cli, tmp_path):
    document = workflow(model_config(provider), {"conversation_memory": True})
    cli("run", save(document, tmp_path), "-m", "from the terminal")
    assert erase(server).status_code == 404
    server.put(document)
    server.send()
    assert provider.last.texts("user") == ["from the terminal", "hi"]


@ON_BOTH_DATABASES
def test_tasks_end_without_a_report_and_their_calls_cannot_be_approved(server, provider, gate):
    subagents = [helper(name, background=True) for name in ("payer", "scout")]
    server.put(workflow(model_config(provider), GATED | {"subagents": subagents}, ["calculator"]))
    provider.script(calls(task("payer"), task("scout")))
    provider.script(SUM, to="the payer")
    provider.script(Reply("late", hold=gate), to="the scout")
    server.send()
    (waiting,) = [run for run in server.runs(2) if run["approvals"]]
    server.api.delete("/workflows/helper").raise_for_status()
    assert server.decide(waiting).status_code == 409
    assert [run["status"] for run in server.runs(3)] == ["completed", "stopped", "stopped"]


@ON_BOTH_DATABASES
def test_an_approval_that_races_the_deletion_is_refused_or_came_first(server, provider):
    server.put(workflow(model_config(provider), GATED, ["calculator"]))
    provider.respond = lambda _: SUM
    runs = [server.send(user=number) for number in range(4)]
    with ThreadPoolExecutor(5) as pool:
        deleting = pool.submit(server.api.delete, "/workflows/helper")
        accepted = [reply.is_success for reply in pool.map(server.decide, runs)]
    deleting.result().raise_for_status()
    for run, was_accepted in zip(map(server.run, runs), accepted, strict=True):
        assert run["status"] == "stopped"
        assert run["usage"]["tool_invocations"] <= was_accepted


async def test_a_task_that_starts_as_its_workflow_is_deleted_is_stopped(send, provider):
    provider.script(SUM)
    run = await send(workflow(model_config(provider), GATED, ["calculator"]))
    send.runs.lifecycle.request_stop(run.run_id, "deleted")
    task_id, _ = send.runs.tasks.start(run.run_id, "key", Assignment("agent", "scout", "Find it", {}, {}))
    assert (await send.runs.resume(task_id, Control())).status == "stopped"


async def test_a_message_that_was_on_its_way_is_refused(send, storage, home, document):
    conversations = Conversations(send.runs)
    WorkflowLibrary(storage.database).save(document)
    await Deleting(conversations).delete("helper")
    with pytest.raises(NotFoundError):
        await conversations.send(NewRun(validate(document), home, Message("hi")))


def test_its_reminders_end(server, provider):
    server.put(workflow(model_config(provider), {}, ["reminders"]))
    provider.script(call("schedule", text="Stretch", cron="0 9 * * *"))
    server.send()
    assert len(server.api.get("/schedules").json()) == 1
    server.api.delete("/workflows/helper").raise_for_status()
    assert server.api.get("/schedules").json() == []
