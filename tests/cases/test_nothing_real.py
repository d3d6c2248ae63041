"""A test changes nothing real, whatever its model tries."""

import pytest
from sqlalchemy import select

from deepnode import NodeFiles
from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.runs.usage.report import usage_by
from deepnode.spec import limits
from deepnode.spec.stand_ins import StandIns
from deepnode.storage.tables import metadata
from deepnode.storage.trial import TrialStorage
from deepnode.workflow.building import build_context
from tests.support.judging import step
from tests.support.nodes import helper, model_config, save, workflow
from tests.support.servers import missing
from tests.support.shop import paid, shop_workflow

IN_FOLDER = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "project"}


def everything_in(storage):
    return {name: storage.database.rows(select(table)) for name, table in metadata.tables.items()}


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def done_by(who, *tries):
    """A script in which the main agent makes these calls, or has a subagent make them."""
    if who == "main":
        return [*(step(tool, **args) for tool, args in tries), "Done."]
    steps = [step(tool, who, **args) for tool, args in tries]
    return [step("task", subagent_type=who, description="Do it."), *steps, {"agent": who, "text": "Did."}, "Done."]


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "old.txt").write_text("as it was")
    return folder


@pytest.fixture
def flow(provider, web):
    def make(**agent):
        subagents = [helper("clerk"), helper("night_clerk", background=True)]
        return shop_workflow(provider, web, tools=["reminders"], subagents=subagents, **agent)

    return make


@pytest.mark.parametrize("who", ["main", "clerk", "night_clerk"])
async def test_no_action_file_memory_or_reminder_outlasts_a_test(play, flow, storage, web, project, who):
    tries = [
        ("edit_file", {"file_path": "/memory.md", "old_string": "", "new_string": "Likes tea."}),
        ("schedule", {"text": "Call back", "at": "in 20 minutes"}),
        ("edit_file", {"file_path": "/old.txt", "old_string": "was", "new_string": "is now"}),
        ("read_file", {"file_path": "/old.txt"}),
        ("write_file", {"file_path": "/new.txt", "content": "new"}),
        ("delete", {"file_path": "/old.txt"}),
        ("refund", {"body": '{"amount": 5}'}),
    ]
    document = flow(**IN_FOLDER, memory_files=["/memory.md"], initial_files={"/seed.txt": "seed"})
    expect = {"tools": [tool for tool, _ in tries], "tool_results": ["as it is now"], "files": {"/new.txt": "new"}}
    before = everything_in(storage)
    result = await play(document, message="Go", script=done_by(who, *tries), decision="approve", expect=expect)
    assert result.faults == []
    assert web.visits == []
    assert result.turns[0].actions[-1].handling == "not_sent"
    assert files_in(project) == {"old.txt": "as it was"}
    assert everything_in(storage) == before
    assert list((storage.home / "trials").iterdir()) == []


@pytest.mark.parametrize("who", ["main", "night_clerk"])
async def test_a_command_works_on_a_copy_of_the_folder(play, flow, project, who):
    if trouble := sandbox_trouble():
        missing(trouble)
    (project / "link").symlink_to(project / "old.txt")
    command = "cat old.txt; echo changed > link; rm old.txt; echo new > new.txt"
    script, expect = done_by(who, ("execute", {"command": command})), {"tool_results": ["as it was"]}
    result = await play(flow(**IN_FOLDER, enable_execute=True), message="Go", script=script, expect=expect)
    assert result.faults == []
    assert files_in(project) == {"old.txt": "as it was", "link": "as it was"}


async def test_a_folder_that_is_not_there_is_not_made(play, flow, tmp_path):
    script = done_by("main", ("write_file", {"file_path": "/a.txt", "content": "a"}))
    result = await play(flow(**IN_FOLDER), message="Go", script=script, expect={"files": {"/a.txt": "a"}})
    assert result.faults == []
    assert not (tmp_path / "project").exists()


async def test_a_folder_that_is_too_large_to_copy_fails_the_case(play, flow, project, monkeypatch):
    monkeypatch.setattr(limits, "TEST_FOLDER_FILES", 1)
    (project / "second.txt").touch()
    [fault] = (await play(flow(**IN_FOLDER), message="Go", script=["Done."])).faults
    assert "a test works on a copy of it, which can have at most 1 files" in fault


@pytest.mark.parametrize("agent", [{"read_only_folders": {"/all": "."}}, IN_FOLDER | {"filesystem_root_dir": "."}])
async def test_the_real_data_directory_stays_hidden(play, flow, storage, provider, agent):
    (storage.home / "notes.txt").write_text("PRIVATE")
    script = done_by("main", ("grep", {"pattern": "PRIVATE", "path": "/"}))
    result = await play(flow(**agent), message="Go", script=script, expect={"tool_results": ["notes.txt"]})
    assert result.faults == ["no tool's result contains 'notes.txt'"]


async def test_a_call_that_waits_reaches_no_inbox(play, flow, storage):
    before = everything_in(storage)
    script, expect = [step("refund", body="{}")], {"status": "waiting"}
    assert (await play(flow(), message="Go", guest=True, script=script, expect=expect)).faults == []
    assert everything_in(storage) == before


async def test_a_hand_over_reaches_nobody_and_the_next_turn_is_answered(play, flow, storage):
    before = everything_in(storage)
    turns = [
        {"message": "A person!", "script": [step("hand_over", reason="Angry")], "expect": {"status": "handed_over"}},
        {"message": "Hello?", "script": ["I am back."], "expect": {"answer": ["back"]}},
    ]
    assert (await play(flow(enable_handover=True), turns=turns, guest=True)).faults == []
    assert everything_in(storage) == before


async def test_what_a_test_spends_is_shown_and_uses_up_no_daily_limit(play, send, storage, provider):
    document = workflow(model_config(provider), limits={"daily_messages": 1, "daily_cost_usd": 0.00001})
    result = await play(document, message="Hi")
    [booked] = usage_by(storage.database, "user", "helper", None, None)
    assert (booked.key, booked.cost_usd) == ("(tests)", result.usage.cost_usd)
    assert booked.cost_usd > 0.00001
    assert (await send(document)).status == "completed"


async def test_a_test_searches_the_uploaded_documents(play, storage, provider, tmp_path):
    NodeFiles(build_context("knowledge", "helper", tmp_path, storage, {})).write("/returns.md", b"Returns take 9 days.")
    script, expect = [step("search_knowledge", query="returns"), "Nine."], {"tool_results": ["9 days"]}
    document = workflow(model_config(provider), tools=["knowledge"])
    assert (await play(document, message="Returns?", script=script, expect=expect)).faults == []


def test_a_node_cannot_change_its_files_in_a_test(storage, tmp_path):
    trial = TrialStorage(storage, StandIns({}))
    files = NodeFiles(build_context("notes", "helper", tmp_path, trial, {}))
    with pytest.raises(PermissionError):
        files.write("/a.md", b"a")
    trial.close()


def test_the_next_test_removes_what_a_killed_one_left(storage):
    running = TrialStorage(storage, StandIns({}))
    (storage.home / "trials/killed").mkdir()
    TrialStorage(storage, StandIns({})).close()
    assert list((storage.home / "trials").iterdir()) == [running.home]
    running.close()


def test_only_real_tools_sends_an_action(cli, flow, web, project, tmp_path):
    tries = [("refund", {"body": '{"amount": 5}'}), ("delete", {"file_path": "/old.txt"})]
    case = {"name": "pays", "message": "Go", "script": done_by("main", *tries), "decision": "approve"}
    arguments = ("test", save(flow(**IN_FOLDER), tmp_path), save([case], tmp_path, "cases.json"))
    assert "pays: refund was not sent, and has no stub" in cli(*arguments).stdout
    assert paid(web) == []
    assert cli(*arguments, "--real-tools").returncode == 0
    assert paid(web) == [5]
    assert not (project / "old.txt").exists()
