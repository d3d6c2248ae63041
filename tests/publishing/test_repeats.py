"""Clients send a request again after a 5xx or a long silence, so neither may follow a message that was accepted."""

import json

import pytest

from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, failure

REQUESTS = {
    "/chat/completions": {"model": "helper", "messages": [{"role": "user", "content": "hi"}]},
    "/responses": {"model": "helper", "input": "hi"},
}
EARLY_STATUS = f"""{PAYING_TOOL}
from deepnode.publishing.openai import delivery

delivery._STATUS_SECONDS = 0
"""
UNCERTAIN_COMMIT = f"""{PAYING_TOOL}
from deepnode.conversations.service import Conversations
from deepnode.spec.errors import StorageError

send = Conversations.send


async def send_and_lose_the_connection(self, new):
    await send(self, new)
    raise StorageError("The connection is lost.")


Conversations.send = send_and_lose_the_connection
"""


@pytest.fixture
def client(client_for, key):
    return client_for("/v1", {"authorization": f"Bearer {key['key']}"})


@pytest.mark.parametrize("path", REQUESTS)
def test_a_slow_reply_has_its_status_early_and_its_answer_or_its_error_in_the_body(
    server, provider, client, gate, path
):
    server.install_plugin(EARLY_STATUS, pay="PAY")
    provider.script(Reply("At last.", hold=gate), failure(401, "Incorrect API key"))
    with client.stream("POST", path, json=REQUESTS[path]) as answer:
        assert answer.status_code == 200
        gate.set()
        assert "At last." in json.dumps(json.loads(answer.read()))
    failed = client.post(path, json=REQUESTS[path]).raise_for_status()
    assert "Incorrect API key" in failed.json()["error"]["message"]


def test_hanging_up_on_a_slow_reply_stops_its_run(server, provider, client, gate):
    server.install_plugin(EARLY_STATUS, pay="PAY")
    provider.script(Reply("Slow.", hold=gate))
    with client.stream("POST", "/responses", json=REQUESTS["/responses"]):
        provider.wait_for(1)
    assert [run["status"] for run in server.runs(1)] == ["stopped"]


def test_a_fault_of_the_database_while_a_message_is_saved_is_no_5xx(server, client):
    server.install_plugin(UNCERTAIN_COMMIT, pay="PAY")
    for path, body in REQUESTS.items():
        refusal = client.post(path, json=body)
        assert refusal.status_code == 400
        assert "The connection is lost." in refusal.text
