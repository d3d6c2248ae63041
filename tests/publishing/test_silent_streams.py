"""An open request costs no statement while nothing happens, and still hears of every change."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from deepnode.storage.access_keys import AccessKeys
from tests.support.replies import Reply, call
from tests.support.servers import wait_until
from tests.support.statements import Statements

pytestmark = pytest.mark.databases("sqlite", "postgres")

COMPLETION = {"model": "helper", "messages": [{"role": "user", "content": "hi"}], "stream": True}
TOOL_CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "helper", "arguments": {"message": "hi"}},
}


def test_silent_requests_of_every_kind_read_nothing_and_get_their_answers(server, provider, key, client_for, gate):
    statements = Statements(server)
    headers = {"authorization": f"Bearer {key['key']}", "accept": "application/json, text/event-stream"}
    client, in_one_chat = client_for("", headers), {"x-deepnode-chat": "one"}
    provider.script(*[Reply("At last.", hold=gate)] * 6)
    started = client.post("/api/v1/workflows/helper/runs", json={"text": "hi"}).json()["run_id"]
    with ThreadPoolExecutor(10) as pool, ExitStack() as leaving:
        leaving.callback(gate.set)
        replies = [
            pool.submit(client.post, "/v1/chat/completions", json=COMPLETION, headers=in_one_chat),
            pool.submit(client.post, "/v1/chat/completions", json=COMPLETION | {"stream": False}),
            pool.submit(client.post, "/mcp", json=TOOL_CALL),
            pool.submit(client.post, "/api/v1/workflows/helper/runs?wait=true", json={"text": "hi", "user": "2"}),
            pool.submit(client.get, f"/api/v1/runs/{started}/events"),
            pool.submit(client.get, f"/api/v1/runs/{started}?wait=true"),
        ]
        provider.wait_for(5)
        replies.append(pool.submit(client.post, "/v1/chat/completions", json=COMPLETION, headers=in_one_chat))
        wait_until(lambda: len(server.runs()) == 6)
        run_ids = [run["run_id"] for run in server.runs()]
        statements.wait_for_silence_about(*run_ids, "FROM access_keys", "stop_request IS NOT NULL")
    assert all("last." in reply.result().text for reply in replies)


def test_a_revocation_by_another_process_ends_all_streams_of_that_key_alone(
    server, provider, key, client_for, gate, storage
):
    statements = Statements(server)
    provider.script(*[Reply("At last.", hold=gate)] * 3)
    with ExitStack() as stack:
        *revoked, kept = (
            stack.enter_context(
                client_for("/v1", {"authorization": f"Bearer {each['key']}"}).stream(
                    "POST", "/chat/completions", json=COMPLETION
                )
            )
            for each in (key, key, server.new_key())
        )
        statements.wait_for_silence_about("FROM access_keys")
        AccessKeys(storage.database).remove(id=key["id"])
        assert all(b"invalid_api_key" in stream.read() for stream in revoked)
        gate.set()
        assert b"[DONE]" in kept.read()


def test_a_reader_follows_a_run_that_a_command_executes(server, provider, put, cli, gate, tmp_path):
    (file := tmp_path / "helper.json").write_text(server.api.get("/workflows/helper").text)
    provider.script(call("calculator", expression="1"), Reply("At last.", hold=gate))
    with cli("run", str(file), "-m", "hi", wait=False) as command:
        provider.wait_for(2)
        (run,) = server.runs()
        events = (event for _, event in server.events(run))
        assert "tool_finished" in (event["type"] for event in events)
        gate.set()
        assert list(events)[-1]["status"] == "completed"
        command.communicate()
