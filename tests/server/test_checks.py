"""A setting that would have no effect, or not the one meant, is said at its field. So is another program's file."""

import pytest

from tests.support.nodes import workflow
from tests.support.server import Server

DISK = {"enable_filesystem": True, "filesystem_backend": "filesystem"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    server = Server(folder := tmp_path_factory.mktemp("checks"))
    server.environment |= {"DEEPNODE_HOME": str(folder)}
    (folder / "notes.txt").touch()
    with server:
        yield server.api


def deny(*paths):
    return {"enable_filesystem": True, "permissions": [{"paths": [path], "mode": "deny"} for path in paths]}


@pytest.mark.parametrize(
    ("agent", "kind", "setting", "words"),
    [
        ({"output_schema": {"name": "string"}}, "problems", "output_schema", '{"type": "object", "properties"'),
        ({"output_schema": {"$unfinished": '{"type": '}}, "problems", "output_schema", "Check its brackets"),
        ({"max_model_calls": 2.5}, "problems", "max_model_calls", "whole number"),
        (DISK | {"filesystem_root_dir": "notes.txt"}, "problems", "filesystem_root_dir", "is a file"),
        (DISK | {"filesystem_root_dir": "wrok"}, "warnings", "filesystem_root_dir", "Check its spelling"),
        (deny("~/secret/**"), "warnings", "permissions[0].paths", "outside the agent's files"),
        (deny("C:\\secret"), "warnings", "permissions[0].paths", "outside the agent's files"),
        (deny("!/public/**"), "warnings", "permissions[0].paths", "matches nothing"),
        (deny("/**", "/secret"), "warnings", "permissions[1].paths", "never applies"),
        ({"enable_grading": True}, "warnings", "enable_grading", "nothing to grade"),
        ({"enable_tool_search": True}, "warnings", "enable_tool_search", "none to load"),
    ],
)
def test_a_setting_cannot_be_silently_wrong(api, agent, kind, setting, words):
    checked = api.post(
        "/workflow-checks", json=workflow({"script": ["Hi."]}, agent, model_type="scripted_model")
    ).json()
    (found,) = checked["problems"] + checked["warnings"]
    assert (checked[kind], found["node"], found["setting"]) == ([found], "agent", setting)
    assert words in found["message"]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"name": "Mine", "nodes": [], "connections": {}}, "an n8n workflow"),
        ({"id": "1", "data": {"nodes": [], "edges": []}}, "a Langflow flow"),
        ({"kind": "app", "app": {}}, "a Dify app"),
    ],
)
def test_another_programs_workflow_is_recognised(api, document, words):
    assert words in api.post("/workflow-imports", json=document).json()["detail"]


def test_a_list_of_mcp_servers_becomes_nodes_without_its_secrets(api):
    env = {"GITHUB_TOKEN": "ghp_0123456789abcdefghij0123456789abcdef", "MODE": "read"}
    servers = {"git hub": {"command": "/my tools/npx", "args": ["-y", "a b"], "env": env}, "docs": {"url": "http://a/"}}
    imported = api.post("/workflow-imports", json={"mcpServers": servers}).json()
    program = {"command": "'/my tools/npx'", "args": ["-y", "a b"], "env": {"MODE": "read"}}
    assert {node["label"]: node["config"] for node in imported["nodes"]} == {
        "git hub": program | {"credential_env": "GITHUB_TOKEN"},
        "docs": {"url": "http://a/"},
    }
    assert "GITHUB_TOKEN of git hub" in imported["description"]
