"""With memory off, checkpoints are in Redis when it can hold them."""

import json
import sqlite3

import pytest
import redis

from deepnode import Storage, StorageError, build_deep_agent
from tests.support.nodes import decide, helper, make_tool, model_config, save, say, workflow
from tests.support.replies import call, task
from tests.support.servers import free_port, redis_server


def local_checkpoints(home):
    with sqlite3.connect(home / "deepnode.db") as database:
        return database.execute("SELECT count(*) FROM checkpoints").fetchone()[0]


@pytest.fixture
def pause(cli, provider, tmp_path):
    def run():
        agent = {"require_approval": ["calculator"], "subagents": [helper("intern")]}
        provider.script(task("intern"), "It is 42.")
        provider.script(call("calculator", expression="6*7"), to="the intern")
        done = cli("run", save(workflow(model_config(provider), agent, ["calculator"]), tmp_path), "-m", "hi", "--json")
        assert done.returncode == 3, done.stderr
        return done

    return run


def approve(cli, provider, paused):
    done = cli("resume", json.loads(paused.stdout)["run_id"], "--approve", "--json")
    run = json.loads(done.stdout)
    assert (run["output"], run["usage"]["llm_calls"], len(provider.requests)) == ("It is 42.", 4, 4)
    assert provider.sent_to("the intern")[-1].results == ["42"]


def test_a_pause_lives_in_redis_with_a_ttl_and_is_gone_at_the_end(
    cli, provider, pause, home, monkeypatch, redis_with_modules
):
    monkeypatch.setenv("DEEPNODE_REDIS_URL", redis_with_modules)
    client = redis.from_url(redis_with_modules)
    client.flushall()
    paused = pause()
    assert "Warning" not in paused.stderr
    assert local_checkpoints(home) == 0
    assert client.keys("checkpoint:*")
    assert all(client.ttl(key) > 0 for key in client.scan_iter())
    approve(cli, provider, paused)
    assert client.keys("checkpoint*") == []


def test_a_plain_redis_gets_one_warning_and_the_local_database_serves(
    cli, provider, pause, home, monkeypatch, plain_redis
):
    monkeypatch.setenv("DEEPNODE_REDIS_URL", plain_redis)
    paused = pause()
    (warning,) = [line for line in paused.stderr.splitlines() if line.startswith("Warning")]
    assert "Search" in warning
    assert "JSON" in warning
    assert local_checkpoints(home) > 0
    approve(cli, provider, paused)


@pytest.fixture
def gated(chat_model, home):
    def make(url, **config):
        config = {"require_approval": ["lookup"], **config}
        return build_deep_agent(config, model=chat_model(), tools=[make_tool()], storage=Storage(home, redis_url=url))

    return make


def test_a_redis_that_is_down_warns_once_without_its_password(gated, caplog):
    node = gated(f"redis://:hunter2hunter2@127.0.0.1:{free_port()}")
    assert [node(say())["_status"] for _ in range(2)] == ["completed"] * 2
    assert caplog.text.count("cannot be used") == 1
    assert "hunter2" not in caplog.text


def test_memory_on_stays_in_sqlite(gated, provider, home, redis_with_modules):
    provider.script(call("lookup"))
    gated(redis_with_modules, conversation_memory=True)(say())
    assert local_checkpoints(home) > 0


def test_resuming_without_the_redis_says_so_and_loses_nothing(gated, provider, redis_with_modules):
    provider.script(call("lookup"))
    waiting = gated(redis_with_modules)(say())
    with pytest.raises(StorageError, match="Set DEEPNODE_REDIS_URL"):
        gated(None).resume(say(), decide(waiting))
    assert gated(redis_with_modules).resume(say(), decide(waiting))["_status"] == "completed"


def test_an_expired_checkpoint_fails_and_does_not_start_again(gated, provider, redis_with_modules):
    provider.script(call("lookup"))
    node = gated(redis_with_modules)
    waiting = node(say())
    client = redis.from_url(redis_with_modules)
    client.delete(*client.keys())
    assert "checkpoint is gone" in node.resume(say(), decide(waiting))["_error"]
    assert len(provider.requests) == 1


def test_a_long_execution_resumes_whole_from_redis(gated, provider, redis_with_modules):
    provider.script(*[call("write_file", file_path=f"/{n}", content="größe") for n in range(30)], call("lookup"))
    waiting = gated(redis_with_modules, enable_filesystem=True)(say())
    done = gated(redis_with_modules, enable_filesystem=True).resume(say(), decide(waiting))
    assert (len(done["_messages"]), len(done["files"]), len(provider.last.results)) == (63, 30, 31)


def test_a_redis_that_dies_is_named_and_later_executions_go_on_without_it(chat_model, provider, home, tmp_path):
    with redis_server(tmp_path, modules=True) as url:
        shut_down = make_tool(result=lambda _: redis.from_url(url).shutdown(nosave=True))
        node = build_deep_agent({}, model=chat_model(), tools=[shut_down], storage=Storage(home, redis_url=url))
        provider.script(call("lookup"))
        with pytest.raises(StorageError, match="The Redis at DEEPNODE_REDIS_URL failed"):
            node(say())
    assert node(say())["_status"] == "completed"


def test_another_database_than_0_gets_the_warning_too(cli, provider, pause, monkeypatch, redis_with_modules):
    monkeypatch.setenv("DEEPNODE_REDIS_URL", f"{redis_with_modules}/1")
    paused = pause()
    assert "has to use database 0" in paused.stderr
    approve(cli, provider, paused)
