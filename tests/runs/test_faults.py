"""A database that cannot be used gives a clear error, and loses no acknowledged message."""

import asyncio
import resource
import threading

import pytest
from sqlalchemy import text

from deepnode import Storage, StorageError
from tests.support.cluster import logged
from tests.support.nodes import make_tool, model_config, save, say, workflow
from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, call
from tests.support.server import install_plugin
from tests.support.servers import free_port, wait_until


@pytest.mark.parametrize("command", [["serve", "--no-browser"], ["worker"], ["prune"]], ids=lambda words: words[0])
def test_an_unreachable_database_is_named_without_its_password(cli, monkeypatch, command):
    monkeypatch.setenv("DEEPNODE_DATABASE_URL", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop")
    done = cli(*command)
    assert done.returncode == 1
    assert "hunter2" not in done.stderr
    assert "Cannot use the PostgreSQL database 'shop' on 127.0.0.1" in done.stderr


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@localhost/shop", *(f"postgresql://me:a{mark}hunter2@localhost/shop" for mark in "%@/")]
)
def test_a_wrong_url_is_explained_without_being_repeated(cli, monkeypatch, url):
    monkeypatch.setenv("DEEPNODE_DATABASE_URL", url)
    done = cli("worker")
    assert done.returncode == 2
    assert "should look like" in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(
    "command", [["serve", "--no-worker"], ["worker"], ["migrate"], ["prune"]], ids=lambda words: words[0]
)
def test_a_command_that_has_no_database_to_work_on_says_so(cli, command):
    done = cli(*command)
    assert done.returncode == 2
    assert "DEEPNODE_DATABASE_URL" in done.stderr


@pytest.mark.databases("postgres")
def test_another_programs_database_is_left_alone(storage):
    storage.database.change(text("UPDATE alembic_version SET version_num = '3f2a9c1b7d10'"))
    with pytest.raises(StorageError, match="another program's tables"):
        Storage()


@pytest.mark.databases("postgres")
async def test_a_turn_that_lost_its_lock_calls_no_tool_and_can_be_resumed(build, storage, provider):
    ran, release = [], threading.Event()
    node, state = build([make_tool(ran=ran)], conversation_memory=True), say(execution_id="one")
    provider.script(Reply(calls=call("lookup", query="stale").calls, hold=release), call("lookup", query="fresh"))
    turn = asyncio.create_task(node.ainvoke(state))
    await asyncio.to_thread(provider.wait_for, 1)
    own = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    storage.database.rows(
        text(f"SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE locktype = 'advisory' AND {own}")
    )
    release.set()
    with pytest.raises(StorageError, match="connection to the database was lost"):
        await turn
    assert ((await node.ainvoke(state))["_status"], ran) == ("completed", ["fresh"])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_refuses_new_messages_and_loses_no_acknowledged_one(server, provider):
    server.put(workflow(model_config(provider), {"conversation_memory": True}))
    release = threading.Event()
    provider.script(Reply("never stored", hold=release))
    runs = [server.send(text, wait=False) for text in ("first", "second")]
    provider.wait_for(1)
    # No file can be written past this, which the small log still can be.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))
    refused = server.api.post("/workflows/helper/runs", json={"text": "third"})
    assert refused.status_code == 503
    assert "free disk space" in refused.json()["detail"]
    release.set()
    wait_until(lambda: logged(server.log, level="warning"))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert [server.run(run)["output"] for run in runs] == ["ok", "ok"]
    assert (provider.last.texts("user"), len(provider.requests)) == (["first", "second"], 3)


def test_a_run_that_keeps_killing_its_process_is_stopped(cli, provider, tmp_path, monkeypatch):
    fatal = PAYING_TOOL.replace("time.sleep(seconds)", "import os; os._exit(9)") + 'pay.metadata = {"read_only": True}'
    install_plugin(tmp_path, fatal, {"pay": "my_nodes:PAY"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    provider.script(call("pay", what="all"))
    assert cli("run", save(workflow(model_config(provider), tools=["pay"]), tmp_path), "-m", "hi").returncode == 9
    run_id = cli("runs").stdout.split()[0]
    *died, last = (cli("resume", run_id) for _ in range(4))
    assert [each.returncode for each in (*died, last)] == [9, 9, 9, 4]
    assert "4 processes in a row died" in last.stdout
    assert "110 tokens" in last.stderr
