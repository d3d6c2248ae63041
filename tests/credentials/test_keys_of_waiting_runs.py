"""A run that waits goes on with the keys that its workflow had when it began."""

import json

import pytest

from tests.support.nodes import workflow
from tests.support.replies import call
from tests.support.site import KEY


@pytest.fixture
def waiting(server, provider):
    """Its workflow has since swapped the key "old" for "new"."""

    def use_key(name):
        server.api.put(f"/credentials/{name}", json={"provider": "openai", "base_url": provider.url, "secret": KEY})
        model = {"model": "gpt-4o-mini", "credential": name}
        server.put(workflow(model, {"require_approval": ["calculator"]}, ["calculator"]))

    use_key("old")
    provider.script(call("calculator", expression="6*7"))
    run = server.send()
    use_key("new")
    return run


def users_of_old_key(server):
    keys = {each["name"]: each for each in server.api.get("/credentials").json()}
    return [user["id"] for user in keys["old"]["used_by"]]


def decisions_in(server, run):
    return [event["decision"]["decision"] for _, event in server.events(run) if event["type"] == "decision"]


def test_a_run_counts_as_a_user_of_its_key_while_it_waits(server, waiting):
    assert users_of_old_key(server) == ["helper"]
    server.decide(waiting, "reject").raise_for_status()
    server.run(waiting)
    assert users_of_old_key(server) == []


def test_a_call_whose_key_is_gone_can_be_rejected_over_http(server, waiting):
    server.api.delete("/credentials/old").raise_for_status()
    assert server.decide(waiting, "approve").status_code == 422
    server.decide(waiting, "reject").raise_for_status()
    assert server.run(waiting)["status"] == "failed"
    assert decisions_in(server, waiting) == ["reject"]


def test_a_call_whose_key_is_gone_can_be_rejected_in_the_terminal(server, waiting, cli):
    server.api.delete("/credentials/old").raise_for_status()
    server.kill()
    ended = json.loads(cli("resume", waiting["run_id"], "--reject", "--json").stdout)
    server.start()
    assert ended["status"] == "failed"
    assert decisions_in(server, waiting) == ["reject"]
