"""A real model behind a real Ollama. Opt-in: set DEEPNODE_TEST_OLLAMA to its URL, and name the model."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.support.loopback import Quiet
from tests.support.nodes import save, workflow

URL, MODEL = os.environ.get("DEEPNODE_TEST_OLLAMA"), os.environ.get("DEEPNODE_TEST_OLLAMA_MODEL")
pytestmark = [
    pytest.mark.skipif(not (URL and MODEL), reason="opt-in: set DEEPNODE_TEST_OLLAMA and DEEPNODE_TEST_OLLAMA_MODEL"),
    pytest.mark.parametrize("kind", ["ollama", "openai_compatible"]),
]


class Relay(Quiet, BaseHTTPRequestHandler):
    """Passes everything on unchanged, and adds up the token counts in Ollama's own replies."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = httpx.request(self.command, URL + self.path, content=body, timeout=280)
        for side, names in enumerate(("prompt_eval_count|prompt_tokens", "eval_count|completion_tokens")):
            self.server.counted[side] += sum(map(int, re.findall(rf'"(?:{names})":(\d+)', reply.text)))
        self.send_response(reply.status_code)
        self.send_header("content-type", reply.headers.get("content-type", "text/plain"))
        self.send_header("content-length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST  # noqa: N815


@pytest.fixture
def relay():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    server.counted = [0, 0]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def model(relay, kind):
    url = f"http://127.0.0.1:{relay.server_port}{'' if kind == 'ollama' else '/v1'}"
    return {"provider": kind, "model": MODEL, "base_url": url, "temperature": 0, "max_tokens": 200}


def test_an_attachment_a_tool_an_approval_and_memory_with_the_servers_token_counts(cli, relay, model, tmp_path):
    agent = {"conversation_memory": True, "require_approval": ["calculator"]}
    path, note = save(workflow(model, agent, ["calculator"]), tmp_path), tmp_path / "note.txt"
    note.write_text("The name of the boat is Pelican.\n")

    def run(*arguments):
        ended = json.loads(cli(*arguments, "--json").stdout)
        print(ended["status"], ended["output"], ended["usage"]["total_tokens"])
        return ended

    read = run("run", path, "-m", "Read the attached file. What is the name of the boat?", "--file", note)
    assert "Pelican" in read["output"]
    waiting = run("run", path, "-m", "Use the calculator to work out 17 * 23.")
    assert (waiting["status"], waiting["approvals"][0]["tool"]) == ("waiting", "calculator")
    approved = run("resume", waiting["run_id"], "--approve")
    assert "391" in approved["output"]
    recalled = run("run", path, "-m", "What was the name of the boat?")
    assert "Pelican" in recalled["output"]
    usages = [each["usage"] for each in (read, approved, recalled)]
    assert [sum(usage[side] for usage in usages) for side in ("input_tokens", "output_tokens")] == relay.counted


def test_the_doctor_finds_nothing_that_fails(cli, model, tmp_path):
    done = cli("doctor", save(workflow(model), tmp_path))
    print(done.stdout)
    assert done.returncode == 0
    assert "not known, so" not in done.stdout
