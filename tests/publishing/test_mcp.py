"""The MCP server, through the SDK's own client."""

import asyncio
from contextlib import asynccontextmanager

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from tests.support.replies import Reply, call


@asynccontextmanager
async def connected(server, key):
    async with (
        httpx.AsyncClient(headers={"authorization": f"Bearer {key['key']}"}, timeout=60) as client,
        streamable_http_client(f"{server.url}/mcp", http_client=client) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        yield session


async def test_a_remembered_conversation_with_progress_and_an_approval(server, provider, put, key):
    server.put(put(require_approval=["calculator"], approver="user") | {"id": "other"})
    provider.script("Hello.", call("calculator", expression="6*7"), "It is 42.", "Who?")
    steps = []

    async def note(_progress, _total, message):
        steps.append(message)

    async with connected(server, key) as session, connected(server, server.new_key()) as stranger:
        assert [tool.name for tool in (await session.list_tools()).tools] == ["helper", "continue_run"]
        await session.call_tool("helper", {"message": "I am Ada", "chat": "a"})
        paused = await session.call_tool("helper", {"message": "Sum", "chat": "a"})
        assert paused.structuredContent["status"] == "waiting"
        assert "6*7" in paused.content[0].text
        approve = {"run_id": paused.structuredContent["run_id"], "message": "approve"}
        assert (await stranger.call_tool("continue_run", approve)).isError
        first, again = [await session.call_tool("continue_run", approve, progress_callback=note) for _ in range(2)]
        assert first.content[0].text == "It is 42."
        assert again.content[0].text == "Too late: this call is already approved.\n\nIt is 42."
        assert (provider.last.texts("user"), steps) == (["I am Ada", "Sum"], ["calculator: 6*7"])
        await session.call_tool("helper", {"message": "Alone"})
        assert provider.last.texts("user") == ["Alone"]
        for name, arguments in [("other", {"message": "hi"}), ("helper", {"text": "hi"})]:
            assert (await session.call_tool(name, arguments)).isError


async def test_a_question_without_a_chat_and_the_outcome_of_the_owners_approval(server, provider, put, key):
    put(require_approval=["calculator"], approver="owner", enable_questions=True)
    provider.script(call("ask_user", question="Which?"), call("calculator", expression="6*7"), "It is 42.")
    async with connected(server, key) as session:
        run_id = (await session.call_tool("helper", {"message": "Sum"})).structuredContent["run_id"]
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
