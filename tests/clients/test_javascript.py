"""The real JavaScript clients, with their default settings."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.refunds import REFUND, refunding
from tests.support.replies import failure
from tests.support.servers import missing
from tests.support.site import Answer, Site

HERE = Path(__file__).parent


def replies_to(texts, client, mode, server):
    if not (HERE / "node_modules").exists():
        missing("The JavaScript clients")
    settings = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": server.new_key()["key"]}
    command = ["node", HERE / "chat.js", client, mode, *texts]
    done = subprocess.run(command, env={"PATH": os.environ["PATH"], **settings}, capture_output=True, timeout=240)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.mark.parametrize("mode", ["streamed", "whole"])
@pytest.mark.parametrize("client", ["langchain", "langchain as in n8n", "ai sdk", "openai"])
def test_a_conversation_with_an_approval_and_a_failure_repeats_nothing(server, provider, client, mode):
    provider.script("Hello, Ada.", REFUND, "It is paid.", failure(401, "Incorrect API key"), "You are Ada.")
    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid")
        server.put(refunding(provider, shop))
        texts = ["I am Ada", "Refund me", "approve", "Thanks", "Who am I?"]
        greeting, question, outcome, error, last = replies_to(texts, client, mode, server)
    assert greeting == "Hello, Ada."
    assert "May I use `refund`?" in question
    assert outcome == "It is paid."
    assert error.startswith("Error: ")
    assert "Incorrect API key" in error
    assert last == "You are Ada."
    assert provider.last.texts("user") == ["I am Ada", "Refund me", "approve", "Who am I?"]
    assert provider.last.texts("assistant") == [greeting, question, outcome]
    assert len(shop.visits) == 1
    assert len(provider.requests) == 5
