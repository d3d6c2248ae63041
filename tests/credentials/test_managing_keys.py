"""Listing, testing and replacing keys, and trying a tool node."""

import pytest

from tests.support.nodes import helper, workflow
from tests.support.site import KEY, Answer, Site


def test_a_key_is_replaced_in_place_for_every_workflow_that_uses_it(server, provider):
    server.api.put("/credentials/work", json={"provider": "openai", "base_url": provider.url, "secret": KEY})
    for name in ("helper", "other"):
        server.put(workflow({"model": "gpt-6-luna", "credential": "work"}, id=name))
    server.put(workflow({"model": "gpt-6-luna"}, id="keyless"))
    assert server.api.patch("/credentials/work", json={"secret": " sk-the-new-key\n"}).status_code == 200
    server.send()
    assert provider.last.headers["authorization"] == "Bearer sk-the-new-key"
    (listed,) = server.api.get("/credentials").json()
    assert (listed["sent_to"], {each["id"] for each in listed["used_by"]}) == (provider.url, {"helper", "other"})
    assert server.api.patch("/credentials/gone", json={"secret": KEY}).status_code == 404


def test_a_key_that_a_subagents_model_falls_back_on_counts_as_used(server):
    server.api.put("/credentials/anthropic", json={"provider": "anthropic", "secret": KEY})
    server.put(workflow({"model": "gpt-6-luna"}, {"subagents": [helper("a", model="anthropic:claude-haiku-4-5")]}))
    (listed,) = server.api.get("/credentials").json()
    assert (listed["sent_to"], listed["used_by"]) == ("https://api.anthropic.com", [{"id": "helper", "name": "helper"}])


def test_a_key_is_tried_without_being_stored_or_shown(server, provider):
    given = {"provider": "openai_compatible", "base_url": provider.url}
    refused = server.api.post("/credential-tests", json=given | {"secret": "sk-wrong-key"})
    assert refused.status_code == 422
    assert "sk-wrong-key" not in refused.text
    assert server.api.post("/credential-tests", json=given | {"secret": KEY}).json()["works"]
    assert server.api.get("/credentials").json() == []


@pytest.mark.parametrize(("status", "verdict"), [(401, "refused it"), (200, "says nothing about the key")])
def test_an_apis_key_is_never_called_good_on_no_evidence(server, status, verdict):
    with Site() as site:
        site.pages["/"] = Answer(status=status)
        tried = server.api.post("/credential-tests", json={"provider": "http", "base_url": site.url, "secret": KEY})
    assert verdict in tried.json()["detail"]
    assert tried.json().get("works", False) is False


def try_tool(server, kind, config=None, **call):
    return server.api.post("/tool-tests", json={"node": {"id": "tool", "type": kind, "config": config or {}}, **call})


def test_a_tool_node_lists_its_tools_and_makes_one_call(server):
    listed = try_tool(server, "calculator").json()
    assert [(tool["name"], tool["parameters"]["required"]) for tool in listed["tools"]] == [
        ("calculator", ["expression"])
    ]
    assert try_tool(server, "calculator", tool="calculator", args={"expression": "6*7"}).json()["result"] == "42"
    for call in ({"tool": "calculator", "args": {"expression": "1/0"}}, {"tool": "calculator"}, {"tool": "calc"}):
        assert try_tool(server, "calculator", **call).json()["ok"] is False
    assert try_tool(server, "deep_agent").status_code == 422


def test_a_server_installed_beside_deepnode_is_found_and_a_wrong_tool_is_named(server):
    server.restart(PATH="/usr/bin:/bin")
    listed = try_tool(server, "mcp_server", {"command": "mcp-server-time"}).json()
    assert {tool["name"] for tool in listed["tools"]} == {"get_current_time", "convert_time"}
    refused = try_tool(server, "mcp_server", {"command": "mcp-server-time", "tools": ["current_time"]})
    assert refused.status_code == 422
    assert "get_current_time" in refused.text
