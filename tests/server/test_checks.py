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
        ({"output_schema": {"$unfinished": '{"type": '}}, "problems", "output_schema", "is unfinished"),
        ({"max_model_calls": 2.5}, "problems", "max_model_calls", "whole number"),
        (DISK | {"filesystem_root_dir": "notes.txt"}, "problems", "filesystem_root_dir", "is a file"),
        (DISK | {"filesystem_root_dir": "wrok"}, "warnings", "filesystem_root_dir", "Check its spelling"),
        (DISK | {"filesystem_root_dir": "."}, "problems", "filesystem_root_dir", "Enter the full path"),
        ({"read_only_folders": {"/src": "."}}, "problems", "read_only_folders", "Enter the full path"),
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


def test_an_unfinished_rule_leaves_the_agents_own_tools_to_choose_from(api):
    agent = {"enable_filesystem": True, "tool_rules": [{"action": "ask"}]}
    document = workflow({"script": ["Hi."]}, agent, model_type="scripted_model")
    checked = api.post("/workflow-checks", json=document).json()
    assert [each["setting"] for each in checked["problems"]] == ["tool_rules[0].tool"]
    assert "delete" in checked["tools"]["agent"]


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


SECRET = "sk-0123456789abcdefghij"
WITH_SECRETS = [
    {"command": "server", "args": ["--verbose", "--api-key", "0123456789"]},
    {"command": "docker", "args": ["run", "--env", "TOKEN=0123456789"]},
    {"command": "server", "args": ["--api-key", "0123456789"]},
    {"command": "server", "env": {"GITHUB_PAT": "0123456789", "APIKEY_PROD": "0123456789", "ANY": SECRET}},
    {"command": "server", "args": ["postgres://me:0123456789@localhost/shop"]},
]
REFUSED = [
    {"url": "http://localhost/mcp?apiKey=0123456789"},
    {"url": "http://localhost/mcp", "headers": {"Authorization": "Bearer 0123456789"}},
    {"url": "http://localhost/mcp", "headers": {"$unfinished": [["", SECRET]]}},
]


def with_server(config):
    return {"format": 1, "id": "mcp", "nodes": [{"id": "mcp", "type": "mcp_server", "config": config}]}


@pytest.mark.parametrize("config", WITH_SECRETS + REFUSED)
def test_no_pasted_secret_is_imported_or_kept_in_a_version(api, config):
    imported = api.post("/workflow-imports", json={"mcpServers": {"one": config}})
    assert "0123456789" not in imported.text
    assert "Secrets are not imported" in imported.text
    assert api.put("/workflows/mcp_servers", json=imported.json()).status_code == 200

    assert api.put("/workflows/mcp", json=with_server(config)).status_code == (422 if config in REFUSED else 200)
    api.post("/workflows/mcp/versions")
    for version in api.get("/workflows/mcp/versions").json():
        assert "0123456789" not in api.get(f"/workflows/mcp/versions/{version['revision']}").text


@pytest.mark.parametrize(
    ("node_type", "config"),
    [
        *(("mcp_server", config) for config in WITH_SECRETS + REFUSED),
        ("http_request", {"base_url": "https://shop.example.com/?api_key=0123456789"}),
        ("http_request", {"base_url": "https://abcdef0123456789@shop.example.com"}),
        ("http_request", {"base_url": "https://api.telegram.org/bot123456:AAE-0123456789-abcdefghij/sendMessage"}),
        ("http_request", {"headers": {"X-Shop": "Bearer abcdef0123456789"}}),
        ("ai_model", {"credential": "sk-abcdef0123456789"}),
        ("trigger_telegram", {"allowed_users": ["7", "123456:AAE-0123456789-abcdefghij"]}),
    ],
)
def test_no_pasted_secret_is_exported(api, node_type, config):
    document = {"format": 1, "id": "shared", "nodes": [{"id": "node", "type": node_type, "config": config}]}
    exported = api.post("/workflow-exports", json=document)
    assert "0123456789" not in exported.text
    assert "[secret]" in exported.text


def test_an_export_changes_nothing_else(api):
    for starter in api.get("/templates").json():
        assert api.post("/workflow-exports", json=starter).json() == starter


def test_a_path_to_a_key_is_no_secret(api):
    config = {"command": "python --key /etc/keys/shop.pem", "env": {"MAX_TOKENS": "1000000000"}}
    assert api.post("/workflow-checks", json=with_server(config)).json()["warnings"] == []


@pytest.mark.parametrize(("name", "is_warned"), [("My-Model", True), ("openai:my-model", True), ("another", False)])
def test_a_price_that_just_misses_its_model_is_warned_about(api, name, is_warned):
    document = workflow({"model": "my-model", "prices": {name: {"input": 1, "output": 2}}})
    warnings = api.post("/workflow-checks", json=document).json()["warnings"]
    assert [each["setting"] for each in warnings] == ["prices"] * is_warned
