"""Who may use the server, and what it never gives out."""

import json
import re
import signal
import socket

import httpx
import pytest

from tests.support.nodes import workflow
from tests.support.replies import failure
from tests.support.server import TOKEN
from tests.support.servers import ROOT, wait_until

KEY = "sk-write-only-key"


def test_every_route_but_health_and_ready_needs_the_token(server):
    paths = json.loads((ROOT / "schemas/openapi.json").read_text())["paths"]
    routes = [(method, re.sub(r"{\w+}", "x", path)) for path, methods in paths.items() for method in methods]
    with httpx.Client(base_url=server.url) as client:
        for given in (None, "Bearer wrong", "Bearer", TOKEN, "Bearer größe".encode()):
            headers = {"authorization": given} if given else {}
            admitted = [
                path for method, path in routes if client.request(method, path, headers=headers).status_code != 401
            ]
            assert admitted == ["/api/v1/health", "/api/v1/ready"]
        assert client.get(f"/api/v1/workflows?token={TOKEN}", headers={"cookie": f"token={TOKEN}"}).status_code == 401
    assert TOKEN not in server.log.read_text()


def test_other_pages_can_neither_call_nor_frame_it(server):
    foreign = server.api.get("/workflows", headers={"origin": "http://example.test"})
    assert foreign.status_code == 403
    assert "access-control-allow-origin" not in foreign.headers
    assert server.api.get("/workflows", headers={"origin": server.url}).status_code == 200
    policy = httpx.get(server.url).headers["content-security-policy"]
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))


def test_it_listens_on_loopback_alone(server):
    # Had it bound every address, this port would be taken on the rest of the loopback range too.
    with socket.create_server(("127.0.0.2", server.port)) as other:
        assert other.getsockname()[1] == server.port


def test_a_generated_token_is_printed_as_a_link_and_survives_a_restart(server):
    server.restart(DEEPNODE_TOKEN="")
    token = wait_until(lambda: re.search(rf"{server.url}/#token=(\S+)", server.log.read_text()))[1]
    server.restart()
    assert server.api.get("/workflows").status_code == 401
    assert server.api.get("/workflows", headers={"authorization": f"Bearer {token}"}).status_code == 200


def test_a_second_server_and_a_taken_port_are_explained(server, cli, tmp_path, monkeypatch):
    assert "A server is already using" in cli("serve", "--port", "0", "--no-browser").stderr
    monkeypatch.setenv("DEEPNODE_HOME", str(tmp_path / "other"))
    taken = cli("serve", "--port", server.port, "--no-browser")
    assert taken.returncode == 2
    assert "Choose another --port" in taken.stderr


def test_ctrl_c_ends_it_quietly(server):
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0


def test_a_secret_goes_in_and_never_comes_out(server, provider, home):
    server.restart(OPENAI_API_KEY="sk-from-the-environment")
    stored = {"provider": "openai", "base_url": provider.url, "secret": KEY}
    replies = [server.api.put("/credentials/work", json=stored) for _ in range(2)]
    replies.append(server.api.put("/credentials/other", json={"provider": "nope", "secret": KEY}))
    assert [reply.status_code for reply in replies] == [200, 409, 422]
    server.put(workflow({"model": "gpt-4o", "credential": "work"}))
    provider.script(failure(401, f"Incorrect key {KEY}"))
    run = server.send()
    replies += [server.api.get(path) for path in ("/credentials", "/providers", f"/runs/{run['run_id']}/events")]

    assert provider.last.headers["authorization"] == f"Bearer {KEY}"
    listed = {"name": "work", "provider": "openai", "base_url": provider.url, "sent_to": provider.url}
    assert replies[3].json() == [listed | {"used_by": [{"id": "helper", "name": "helper"}]}]
    assert replies[4].json()[0]["environment_key"] == "OPENAI_API_KEY"
    said = str([run, *(reply.text for reply in replies), server.log.read_text()])
    assert KEY not in said
    assert "sk-from-the-environment" not in said
    assert not any(KEY.encode() in file.read_bytes() for file in home.glob("*.*"))
    assert [server.api.delete("/credentials/work").status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize("kind", ["openai", "anthropic", "google", "ollama", "openrouter"])
async def test_a_connection_test_lists_the_chat_models(provider, kind):
    from deepnode.providers.listing import list_models
    from deepnode.spec.services import Endpoint

    assert await list_models(kind, Endpoint(provider.root, KEY), {}) == ["gpt-4o", "gpt-4o-mini"]


def test_a_connection_test_names_what_is_wrong(server, provider):
    def tried(**body):
        return server.api.post("/connection-tests", json={"provider": "openai", **body}).json()

    assert tried(base_url=provider.url, secret=KEY) == ["gpt-4o", "gpt-4o-mini"]
    assert tried(base_url=provider.url, secret="sk-wrong-key")["detail"].endswith("Bearer [secret]. Check the key.")
    assert "cannot be reached" in tried(base_url="http://127.0.0.1:1")["detail"]
    assert "no key for openai" in tried()["detail"]
    assert server.api.get("/credentials").json() == []
