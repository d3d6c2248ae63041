"""A frozen or damaged part gives a prompt error, and the rest goes on."""

import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from deepnode import InputError, Storage
from tests.support.cluster import Cluster, logged
from tests.support.nodes import model_config, save, workflow
from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, call
from tests.support.server import install_plugin
from tests.support.servers import pgbouncer, wait_until

MEMORY = {"conversation_memory": True}
ON_POSTGRES = pytest.mark.databases("postgres")


def ready(server):
    answer = server.api.get("/ready", headers={"authorization": ""})
    return answer.status_code, answer.json()


def test_a_server_with_nothing_to_do_is_ready(server):
    assert ready(server) == (200, {"database": True, "worker": True, "queued": 0, "postponed": 0, "oldest_seconds": 0})


@ON_POSTGRES
def test_messages_that_wait_for_a_worker_are_counted(provider, tmp_path):
    with Cluster(tmp_path) as cluster:
        server = cluster.server
        server.put(workflow(model_config(provider)))
        runs = [server.send(wait=False) for _ in range(2)]
        wait_until(lambda: ready(server)[1]["oldest_seconds"] > 0)
        status, told = ready(server)
        assert status == 503
        assert told["database"] is True
        assert told["worker"] is False
        assert told["queued"] == 2
        cluster.add_workers(1)
        assert server.run(runs[1])["status"] == "completed"
        assert ready(server) == (
            200,
            {"database": True, "worker": True, "queued": 0, "postponed": 0, "oldest_seconds": 0},
        )


@ON_POSTGRES
def test_every_request_is_refused_while_the_database_is_frozen(server, provider, postgres):
    server.put(workflow(model_config(provider)))
    with ThreadPoolExecutor(40) as pool, postgres.frozen():
        readiness = pool.submit(ready, server)
        # More than the server has threads and connections. The client gives up after 90 s.
        answers = list(pool.map(server.api.get, ["/runs"] * 39))
        assert {(each.status_code, "Check that it is up" in each.text) for each in answers} == {(503, True)}
        assert readiness.result()[0] == 503
        assert readiness.result()[1]["database"] is False
        assert server.api.get("/health").status_code == 200
    wait_until(lambda: ready(server)[0] == 200)
    assert server.send()["status"] == "completed"


@ON_POSTGRES
def test_a_locked_run_is_refused_and_others_are_served_meanwhile(server, provider, database_url):
    server.put(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"]))
    provider.script(call("calculator", expression="6*7"))
    run = server.send()
    with ThreadPoolExecutor(20) as pool, psycopg.connect(database_url) as other:
        other.execute("SELECT FROM runs FOR UPDATE")
        stops = [pool.submit(server.api.post, f"/runs/{run['run_id']}/stop") for _ in range(20)]
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        assert wait_until(lambda: other.execute(waiting).fetchone()[0]) == 1
        assert server.send(user="someone else")["status"] == "completed"
        assert {(each.result().status_code, "has locked" in each.result().text) for each in stops} == {(503, True)}
    assert server.api.post(f"/runs/{run['run_id']}/stop").json()["status"] == "stopped"


@ON_POSTGRES
def test_a_frozen_worker_loses_its_runs_and_does_nothing_more_with_them(provider, tmp_path):
    release = threading.Event()
    provider.respond = lambda request: "Paid." if request.results else call("pay", what="fresh")
    provider.script(*[Reply(calls=call("pay", what="stale").calls, hold=release)] * 2)
    with Cluster(tmp_path) as cluster:
        server = cluster.server
        server.put(workflow(model_config(provider), MEMORY, ["pay"]))
        (frozen,) = cluster.add_workers(1)
        kept, cleared = (server.send(user=user, wait=False) for user in ("kept", "cleared"))
        provider.wait_for(2)
        frozen.send_signal(signal.SIGSTOP)
        release.set()
        cluster.add_workers(1)
        wait_until(lambda: server.api.delete("/workflows/helper/conversation?user=cleared").status_code == 204)
        done = [server.run(run) for run in (kept, cleared)]
        frozen.send_signal(signal.SIGCONT)
        wait_until(lambda: logged(frozen.log, level="warning"))
        frozen.terminate()
        assert frozen.wait(60) == 0
        assert ([run["status"] for run in done], cluster.paid()) == (["completed", "stopped"], ["fresh"])
        assert [server.run(run) for run in (kept, cleared)] == done


@ON_POSTGRES
async def test_a_pooler_is_refused_unless_it_keeps_sessions(database_url):
    with pgbouncer(database_url, "transaction") as url, pytest.raises(InputError, match="Use session mode"):
        Storage(database_url=url)
    with (
        pgbouncer(database_url, "session") as url,
        closing(Storage(database_url=url)) as one,
        await one.lock("a"),
        closing(Storage(database_url=url)) as other,
    ):
        assert await other.try_lock("a") is None


def test_a_damaged_page_fails_the_run_with_its_cause(server, provider, home):
    server.put(workflow(model_config(provider), MEMORY))
    server.send()
    server.kill()
    with closing(sqlite3.connect(file := home / "checkpoints.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        where = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'checkpoints'"
        (start,) = connection.execute(where).fetchone()
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(b"\xff" * 100)
    server.start()
    for run in (server.send(), server.send()):
        assert run["status"] == "failed"
        assert "checkpoints.db is damaged" in run["error"]
        assert server.api.post(f"/runs/{run['run_id']}/stop").status_code == 200


def test_a_run_that_kills_whatever_loads_it_is_ended_unloaded(cli, provider, tmp_path, monkeypatch):
    fatal = PAYING_TOOL.replace("time.sleep(seconds)", "os._exit(9)").replace("import time", "import os")
    fatal = fatal.replace("context: pay", "context: os._exit(9) if os.path.exists('paid.log') else pay")
    install_plugin(tmp_path, fatal, {"pay": "my_nodes:PAY"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    provider.script(call("pay", what="all"))
    file = save(workflow(model_config(provider), MEMORY, ["pay"]), tmp_path)
    assert cli("run", file, "-m", "fatal").returncode == 9
    run_id = cli("runs").stdout.split()[0]
    *died, last = (cli("resume", run_id) for _ in range(5))
    assert [each.returncode for each in (*died, last)] == [9, 9, 9, 9, 4]
    assert "5 processes in a row died" in last.stdout
    assert "110 tokens" in last.stderr
    (tmp_path / "paid.log").unlink()
    assert (cli("run", file, "-m", "next").returncode, provider.last.texts("user")) == (0, ["next"])


def test_a_stopped_call_has_an_end_in_the_timeline(server, provider):
    server.install_plugin(PAYING_TOOL, pay="PAY")
    server.put(workflow(model_config(provider), tools=["pay"]))
    provider.script(call("pay", what="slow", seconds=600))
    run = server.send(wait=False)
    wait_until((server.folder / "paid.log").exists)
    server.api.post(f"/runs/{run['run_id']}/stop")
    *_, started, finished, node, ended = (event for _, event in server.events(run))
    assert [each["type"] for each in (started, finished, node, ended)] == [
        "tool_started",
        "tool_finished",
        "node_finished",
        "run",
    ]
    assert finished["call_id"] == started["call_id"]
    assert finished["ok"] is False
