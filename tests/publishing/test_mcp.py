"""The MCP server, through the SDK's own client."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, call
from tests.support.servers import ON_BOTH_DATABASES

IMPATIENT = f"""{PAYING_TOOL}
from deepnode.publishing.mcp import tools

tools._PATIENCE_SECONDS = 0.5
"""
ACCEPT = {"accept": "application/json, text/event-stream"}
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def connected(server, key, mode="auto"):
    return Client(f"{server.url}/mcp", auth=BearerAuth(key["key"]), mode=mode)


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_a_remembered_conversation_with_progress_and_an_approval(server, provider, put, key, mode, revision):
    server.put(put(require_approval=["calculator"], approver="user") | {"id": "other"})
    provider.script("Hello.", call("calculator", expression="6*7"), "It is 42.", "Who?")
    steps = []

    async def note(_progress, _total, message):
        steps.append(message)

    async with connected(server, key, mode) as session, connected(server, server.new_key(), mode) as stranger:
        assert session.protocol_version == revision
        assert [tool.name for tool in (await session.list_tools()).tools] == ["helper", "continue_run"]
        await session.call_tool("helper", {"message": "I am Ada", "chat": "a"})
        paused = await session.call_tool("helper", {"message": "Sum", "chat": "a"})
        assert paused.structured_content["status"] == "waiting"
        assert "6*7" in paused.content[0].text
        approve = {"run_id": paused.structured_content["run_id"], "message": "approve"}
        assert (await stranger.call_tool("continue_run", approve)).is_error
        first, again = [await session.call_tool("continue_run", approve, progress_callback=note) for _ in range(2)]
        assert first.content[0].text == "It is 42."
        assert again.content[0].text == "Too late: this call is already approved.\n\nIt is 42."
        assert (provider.last.texts("user"), steps) == (["I am Ada", "Sum"], ["calculator: 6*7"])
        await session.call_tool("helper", {"message": "Alone"})
        assert provider.last.texts("user") == ["Alone"]
        for name, arguments in [("other", {"message": "hi"}), ("helper", {"text": "hi"})]:
            assert (await session.call_tool(name, arguments)).is_error


async def test_a_question_without_a_chat_and_the_outcome_of_the_owners_approval(server, provider, put, key):
    put(require_approval=["calculator"], approver="owner", enable_questions=True)
    provider.script(call("ask_user", question="Which?"), call("calculator", expression="6*7"), "It is 42.")
    async with connected(server, key) as session:
        run_id = (await session.call_tool("helper", {"message": "Sum"})).structured_content["run_id"]
        held = await session.call_tool("continue_run", {"run_id": run_id, "message": "The usual"})
        assert "from the owner" in held.content[0].text
        server.decide(server.run({"run_id": run_id})).raise_for_status()
        assert (await session.call_tool("continue_run", {"run_id": run_id})).content[0].text == "It is 42."


async def test_a_client_that_hangs_up_stops_its_run(server, provider, key, gate):
    provider.script(Reply("Slow.", hold=gate))
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "helper", "arguments": {"message": "hi"}},
    }
    headers = {"authorization": f"Bearer {key['key']}", "accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=headers) as client, client.stream("POST", f"{server.url}/mcp", json=body):
        await asyncio.to_thread(provider.wait_for, 1)
    assert [run["status"] for run in server.runs(1)] == ["stopped"]


async def test_a_client_of_the_current_revision_cancels_by_hanging_up(server, provider, key, gate):
    provider.script(Reply("Slow.", hold=gate))
    async with connected(server, key) as client:
        calling = asyncio.create_task(client.call_tool("helper", {"message": "hi"}))
        await asyncio.to_thread(provider.wait_for, 1)
        calling.cancel()
        assert [run["status"] for run in await asyncio.to_thread(server.runs, 1)] == ["stopped"]


def rpc(client, method, params, **more):
    return client.post("/mcp", json={"jsonrpc": "2.0", "method": method, "params": params, **more}).raise_for_status()


def result_in(response):
    return json.loads(response.text.rpartition("data: ")[2])["result"]


@ON_BOTH_DATABASES
def test_a_cancellation_stops_that_call_and_not_another_clients_with_the_same_id(
    server, provider, key, client_for, gate
):
    provider.script(*[Reply("At last.", hold=gate)] * 2)
    clients = [client_for("", {"authorization": f"Bearer {key['key']}", **ACCEPT}) for _ in range(2)]
    for client in clients:
        client.headers["mcp-session-id"] = rpc(client, "initialize", GREETING, id=0).headers["mcp-session-id"]
    asked = {"name": "helper", "arguments": {"message": "hi"}}
    with ThreadPoolExecutor(2) as pool:
        try:
            cancelled, kept = [pool.submit(rpc, client, "tools/call", asked, id=1) for client in clients]
            provider.wait_for(2)
            rpc(clients[0], "notifications/cancelled", {"requestId": 1})
            assert "data:" not in cancelled.result().text
            server.runs(1)
        finally:
            gate.set()
        assert result_in(kept.result())["content"][0]["text"] == "At last."
    assert sorted(run["status"] for run in server.runs(2)) == ["completed", "stopped"]


async def test_a_long_run_gives_its_reference_before_the_client_gives_up_and_goes_on(server, provider, key, gate):
    server.install_plugin(IMPATIENT, pay="PAY")
    server.api.get("/node-types")
    provider.script(Reply("At last.", hold=gate))
    async with connected(server, key) as client:
        first = await client.call_tool("helper", {"message": "hi"})
        assert first.structured_content["status"] == "running"
        assert "call continue_run later" in first.content[0].text
        fetch = {"run_id": first.structured_content["run_id"]}
        assert (await client.call_tool("continue_run", fetch)).structured_content == first.structured_content
        gate.set()
        while (outcome := await client.call_tool("continue_run", fetch)).structured_content["status"] == "running":
            pass
    (run,) = server.runs(1)
    assert outcome.content[0].text == "At last."
    assert outcome.structured_content["total_tokens"] == run["usage"]["total_tokens"]
    assert len(provider.requests) == 1
