"""The example workflow in the real n8n. Set DEEPNODE_TEST_N8N to its program, and put its Node on the PATH."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.refunds import REFUND, refunding
from tests.support.replies import failure
from tests.support.servers import ROOT, free_port, wait_until
from tests.support.site import Answer, Site

PROGRAM = os.environ.get("DEEPNODE_TEST_N8N")
OWNER = {"email": "ada@example.test", "firstName": "Ada", "lastName": "Byron", "password": "A-password-1"}
SWITCHED_OFF = ("DIAGNOSTICS", "VERSION_NOTIFICATIONS", "TEMPLATES", "DYNAMIC_BANNERS", "COMMUNITY_PACKAGES")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(not PROGRAM, reason="DEEPNODE_TEST_N8N is not set"),
]


@contextmanager
def n8n(folder):
    """Yields a client that is signed in as its owner."""
    port = free_port()
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "N8N_LISTEN_ADDRESS": "127.0.0.1",
        "N8N_PORT": str(port),
        "N8N_RUNNERS_BROKER_PORT": str(free_port()),
        "N8N_SECURE_COOKIE": "false",
        **{f"N8N_{name}_ENABLED": "false" for name in SWITCHED_OFF},
        "N8N_DISABLED_MODULES": "mcp-registry",  # It would fetch a list from n8n's site.
        "N8N_EXPRESSION_ENGINE": "legacy",  # The default needs a large native module.
    }

    def is_ready():
        assert process.poll() is None, (folder / "n8n.log").read_text()
        with suppress(httpx.TransportError):
            return "Editor is now accessible" in (folder / "n8n.log").read_text() and api.get("/healthz").is_success

    with (
        (folder / "n8n.log").open("w") as log,
        subprocess.Popen([PROGRAM, "start"], cwd=folder, env=settings, stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600) as api,
    ):
        try:
            wait_until(is_ready, 900)
            api.post("/rest/owner/setup", json=OWNER).raise_for_status()
            yield api
        finally:
            process.terminate()  # It then ends its own task runner.


def publish_example(api, server):
    """Takes the steps of its note, and returns the chat's path."""
    data = {"apiKey": server.new_key()["key"], "url": f"{server.url}/v1"}
    credential = {"name": "deepnode", "type": "openAiApi", "data": data}
    credential_id = api.post("/rest/credentials", json=credential).raise_for_status().json()["data"]["id"]
    example = json.loads((ROOT / "examples/n8n/chat.json").read_text())
    nodes = {node["id"]: node for node in example["nodes"]}
    nodes["model"]["credentials"] = {"openAiApi": {"id": credential_id, "name": "deepnode"}}
    nodes["model"]["parameters"]["model"]["value"] = "helper"
    nodes["chat"]["parameters"]["public"] = True
    saved = api.post("/rest/workflows", json=example).raise_for_status().json()["data"]
    api.post(f"/rest/workflows/{saved['id']}/activate", json={"versionId": saved["versionId"]}).raise_for_status()
    return f"/webhook/{nodes['chat']['webhookId']}/chat"


def test_the_example_holds_a_conversation_with_an_approval_and_a_failure(server, provider, tmp_path):
    def say(text):
        return api.post(chat, json={"action": "sendMessage", "sessionId": "first", "chatInput": text})

    (folder := tmp_path / "n8n").mkdir()
    provider.script("Hello, Ada.", REFUND, "It is paid.", failure(401), "You are Ada.")
    with Site() as shop, n8n(folder) as api:
        shop.pages["/refunds"] = Answer("paid")
        server.put(refunding(provider, shop))
        chat = publish_example(api, server)
        # n8n publishes a workflow in the background.
        greeting = wait_until(lambda: (answer := say("I am Ada")).status_code != 404 and answer, 300)
        assert greeting.json()["output"] == "Hello, Ada."
        assert "May I use `refund`?" in say("Refund me").json()["output"]
        assert say("approve").json()["output"] == "It is paid."
        assert say("Thanks").is_error
        assert say("Who am I?").json()["output"] == "You are Ada."
    assert provider.last.texts("user") == ["I am Ada", "Refund me", "approve", "Who am I?"]
    assert len(shop.visits) == 1
    assert len(provider.requests) == 5
