"""A real model behind llama-server. Opt-in: set DEEPNODE_TEST_GGUF to a chat model's file."""

import json
import os
import re
import shutil
import urllib.request

import pytest

from tests.support.nodes import save, workflow
from tests.support.servers import free_port, missing, running, wait_until

GGUF = os.environ.get("DEEPNODE_TEST_GGUF")
pytestmark = pytest.mark.skipif(not GGUF, reason="opt-in: set DEEPNODE_TEST_GGUF, and put llama-server on PATH")


def fetch(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.read().decode()
    except OSError:
        return None


@pytest.fixture
def llama(tmp_path):
    program, port = shutil.which("llama-server") or missing("llama-server, from llama.cpp"), free_port()
    # With its prompt cache off, the server's own counter holds every prompt token.
    command = [
        program,
        "-m",
        GGUF,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--jinja",
        "--metrics",
        "--no-cache-prompt",
    ]
    with running(command, port, tmp_path / "llama.log"):
        wait_until(lambda: fetch(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}"


def counters(url):
    metrics = fetch(f"{url}/metrics")
    return [
        int(re.search(rf"^llamacpp:{name} (\d+)", metrics, re.M)[1])
        for name in ("prompt_tokens_total", "tokens_predicted_total")
    ]


def test_a_remembered_streamed_conversation_has_the_servers_token_counts(cli, llama, tmp_path):
    model = {
        "provider": "openai_compatible",
        "model": "local",
        "base_url": f"{llama}/v1",
        "temperature": 0,
        "max_tokens": 40,
    }
    path = save(workflow(model, {"conversation_memory": True}), tmp_path)
    counted = [0, 0]
    for text in ("Write one short sentence about a pelican.", "Which bird was that sentence about?"):
        done = cli("run", path, "-m", text, "--json")
        run = json.loads(done.stdout)
        counted = [counted[0] + run["usage"]["input_tokens"], counted[1] + run["usage"]["output_tokens"]]
        print(text, run["output"], counted, sep="\n")
        assert run["output"] in done.stderr
        assert counted == counters(llama)
    assert "pelican" in run["output"].lower()
