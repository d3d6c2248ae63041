"""Servers and workers that share one PostgreSQL."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text as sql

from tests.support.cluster import Cluster, logged
from tests.support.nodes import model_config, save, workflow
from tests.support.replies import Reply, call, calls
from tests.support.servers import wait_until

pytestmark = pytest.mark.databases("postgres")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


@pytest.fixture
def put(cluster, provider):
    def put_agent(**agent):
        cluster.server.put(workflow(model_config(provider), {"conversation_memory": True, **agent}, ["pay"]))

    return put_agent


@pytest.mark.slow
def test_a_killed_workers_turns_complete_in_order_and_nothing_is_repeated(cluster, put, provider, gate):
    """The worker dies with runs inside a tool, inside a model call, and wherever the others happen to be."""
    server, turns = cluster.server, [f"{user}-{turn}" for turn in range(8) for user in range(20)]

    def respond(request):
        asked = request.texts("user")[-1]
        if request.turns[-1].role == "user":
            return call("pay", what=asked, seconds=600 if asked == "0-0" else 0)
        return Reply(f"Paid {asked}", hold=gate if asked == "1-0" else None)

    provider.respond = respond
    put()
    (doomed,) = cluster.add_workers(1, "--concurrency", "6")
    runs = {text: server.send(text, user=text.split("-")[0], wait=False) for text in turns}
    (survivor,) = cluster.add_workers(1, "--concurrency", "6")
    wait_until(lambda: "0-0" in cluster.paid() and logged(survivor.log, status="completed"))
    wait_until(lambda: sum(request.texts("user") == ["1-0"] for request in provider.requests) == 2)
    doomed.kill()
    doomed.wait()
    gate.set()

    done = {text: server.run(run) for text, run in runs.items()}
    assert {text: run["output"] for text, run in done.items()} == {text: f"Paid {text}" for text in turns}
    unknown = {text for text, run in done.items() if run["nodes"]["agent"]["messages"][1]["is_error"]}
    assert "0-0" in unknown
    assert max(Counter(cluster.paid()).values()) == 1
    assert set(turns) - unknown <= set(cluster.paid())
    for user in range(20):
        (thread,) = server.api.get("/workflows/helper/conversation/memory", params={"user": user}).json()
        assert [each["content"] for each in thread["messages"][::4]] == [f"{user}-{turn}" for turn in range(8)]

    sent = Counter(request.texts("user")[-1] for request in provider.requests)
    for text, run in done.items():
        # A reply that was counted, and lost before its checkpoint, is asked for again. Both were paid for.
        finished, cut_off = run["usage"]["llm_calls"], run["usage"]["interrupted_calls"]
        assert 2 <= finished <= sent[text] <= finished + cut_off <= 3
        assert run["usage"]["total_tokens"] == 110 * finished
    assert (sent["1-0"], done["1-0"]["usage"]["interrupted_calls"]) == (3, 1)
    assert logged(survivor.log, run_id=runs["0-0"]["run_id"], status="completed", total_tokens=220)


def test_streaming_approvals_and_stops_cross_processes(cluster, put, provider, gate):
    server, other = cluster.server, cluster.add_server()
    put(require_approval=["pay"])
    provider.script(calls(call("pay", what="a"), call("pay", what="b")), Reply("Paid both.", hold=gate))
    run = server.send(wait=False)
    assert server.run(run, wait=False)["status"] == "queued"
    cluster.add_workers(2)

    waiting = other.run(run)
    with ThreadPoolExecutor() as pool:
        decided = pool.map(lambda asked, index: asked.decide(waiting, index=index), [server, other], [0, 1])
        assert [answer.status_code for answer in decided] == [200, 200]
    started, text = 0, ""
    for _, event in other.events(run):
        started += event["type"] == "model_started"
        text += event.get("text", "")
        if started == 2:
            gate.set()  # So the event arrived while the run was still under way.
    assert (text, sorted(cluster.paid())) == ("Paid both.", ["a", "b"])

    put()
    provider.script(call("pay", what="slow", seconds=600))
    run = server.send(wait=False)
    wait_until(lambda: "slow" in cluster.paid())
    other.api.post(f"/runs/{run['run_id']}/stop").raise_for_status()
    assert (server.run(run)["status"], server.send()["status"]) == ("stopped", "completed")


def test_a_queued_run_is_stopped_with_no_worker_up_and_one_key_makes_one_run(cluster, put):
    put()

    def send(server):
        return server.api.post("/workflows/helper/runs", json={"text": "hi"}, headers={"idempotency-key": "k"}).json()

    with ThreadPoolExecutor(8) as pool:
        (run_id,) = {run["run_id"] for run in pool.map(send, [cluster.server, cluster.add_server()] * 4)}
    assert cluster.server.api.post(f"/runs/{run_id}/stop").json()["status"] == "stopped"


def test_sigterm_lets_a_worker_finish_its_run_and_take_no_other(cluster, put, provider, gate):
    put()
    (worker,) = cluster.add_workers(1)
    provider.script(Reply("Finished.", hold=gate))
    first, second = (cluster.server.send(wait=False) for _ in range(2))
    provider.wait_for(1)
    worker.send_signal(signal.SIGTERM)
    wait_until(lambda: "Worker draining" in worker.log.read_text())
    gate.set()
    assert worker.wait(60) == 0
    assert (cluster.server.run(first)["output"], cluster.server.run(second, False)["status"]) == ("Finished.", "queued")
    cluster.add_workers(1)
    assert (cluster.server.run(second)["output"], len(provider.requests)) == ("ok", 2)


def test_a_run_that_outlasts_the_drain_moves_to_another_worker(cluster, put, provider):
    put()
    (worker,) = cluster.add_workers(1, "--drain-seconds", "0")
    provider.script(call("pay", what="slow", seconds=600), "Recovered.")
    run = cluster.server.send(wait=False)
    wait_until(cluster.paid)
    worker.terminate()
    assert worker.wait(60) == 0
    cluster.add_workers(1)
    assert cluster.server.run(run)["output"] == "Recovered."
    assert (cluster.paid(), provider.last.results[0][:15]) == (["slow"], "Outcome unknown")


@pytest.mark.parametrize(
    "change", ["DELETE ON procrastinate_jobs", "UPDATE ON procrastinate_jobs", "UPDATE ON procrastinate_workers"]
)
def test_a_worker_outlasts_a_failed_query_of_the_queue(cluster, put, storage, change):
    fail_once = f"""
        CREATE SEQUENCE tries;
        CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('tries') = 1 THEN RAISE disk_full; END IF; RETURN NULL;
        END $$;
        CREATE TRIGGER fail_once AFTER {change} FOR EACH ROW EXECUTE FUNCTION fail_once()"""
    storage.database.change(sql(fail_once))
    put()
    (worker,) = cluster.add_workers(1)
    assert cluster.server.send()["status"] == "completed"
    wait_until(lambda: logged(worker.log, level="warning"))
    assert cluster.server.send()["status"] == "completed"
    now = storage.database.first(sql("SELECT now()"))[0]
    wait_until(lambda: storage.database.first(sql("SELECT last_heartbeat FROM procrastinate_workers"))[0] > now)


def test_a_stopped_run_keeps_the_files_on_its_workers_disk(cluster, put, provider):
    put(enable_filesystem=True, filesystem_backend="filesystem", require_approval=["pay"])
    cluster.add_workers(1)
    provider.script(call("write_file", file_path="/report.md", content="Done."), call("pay", what="never"))
    run = cluster.server.send()
    cluster.server.api.post(f"/runs/{run['run_id']}/stop")
    stopped = cluster.server.run(run)
    assert (stopped["status"], stopped["nodes"]["agent"]["files"]) == ("stopped", [{"path": "/report.md", "size": 5}])


def test_the_command_line_queues_behind_a_message_that_waits_for_a_worker(cluster, provider, cli, tmp_path):
    document = workflow(model_config(provider), {"conversation_memory": True})
    cluster.server.put(document)
    run = cluster.server.send("first", wait=False)
    with cli("run", save(document, tmp_path), "-m", "second", wait=False) as terminal:
        assert "Queued behind" in terminal.stderr.readline()
        cluster.add_workers(1)
    assert (cluster.server.run(run)["status"], provider.last.texts("user")) == ("completed", ["first", "second"])


def test_a_database_restart_loses_no_message_and_repeats_no_side_effect(cluster, put, provider, postgres, gate):
    server = cluster.server
    put()
    cluster.add_workers(2)
    provider.script(call("pay", what="once"), Reply("lost", hold=gate))
    runs = [server.send(text, wait=False) for text in ("first", "second")]
    provider.wait_for(2)
    postgres.crash()
    try:
        refused = server.api.post("/workflows/helper/runs", json={"text": "third"})
        gate.set()
        wait_until(lambda: all(logged(worker.log, level="warning") for worker in cluster.workers))
    finally:
        postgres.start()
    assert refused.status_code == 503
    assert "Check that it is up" in refused.json()["detail"]
    assert [server.run(run)["output"] for run in runs] == ["ok", "ok"]
    assert (cluster.paid(), provider.last.texts("user")) == (["once"], ["first", "second"])
    assert server.send()["status"] == "completed"
