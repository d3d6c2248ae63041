"""Memory files exist only in a conversation that is one known person's."""

import httpx
import pytest

from tests.support.nodes import add_trigger, model_config, workflow
from tests.support.replies import call

REMEMBERS = {"memory_files": ["/memories/user.md"]}
SECRET = "a-secret-for-the-hook"


@pytest.fixture
def remembers(provider):
    """Whether a fact from one message is in the prompt of the next."""

    def check(send):
        provider.script(call("edit_file", file_path="/memories/user.md", old_string="", new_string="Owns an owl."))
        send()
        send()
        has_fact = "Owns an owl." in provider.last.text
        assert ("You have no memory files here" in provider.last.system) is not has_fact
        return has_fact

    return check


def completion(server, key, **more):
    body = {"model": "helper", "messages": [{"role": "user", "content": "hi"}], **more}
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return lambda: server.api.post(f"{server.url}/v1/chat/completions", json=body, headers=headers).raise_for_status()


@pytest.mark.databases("sqlite", "postgres")
def test_a_caller_who_names_no_user_has_none_unless_the_key_is_one_persons(server, provider, remembers):
    server.put(workflow(model_config(provider), REMEMBERS))
    shared = server.new_key()
    personal = server.api.post("/keys", json={"name": "Ada", "workflow_id": "helper", "is_personal": True}).json()
    assert not remembers(completion(server, shared["key"]))
    assert not remembers(completion(server, key=None))
    assert remembers(completion(server, shared["key"], user="ada"))
    assert remembers(completion(server, personal["key"]))
    assert remembers(server.send)

    assert server.api.patch(f"/keys/{shared['id']}", json={"is_personal": True}).json()["is_personal"] is True
    assert remembers(completion(server, shared["key"]))
    assert server.api.patch("/keys/unknown", json={"is_personal": True}).status_code == 404


def test_a_webhook_has_memory_files_only_for_a_user_that_it_names(server, provider, remembers):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()

    def deliver():
        sent = httpx.post(f"{server.url}/hooks/helper/webhook", headers={"authorization": f"Bearer {SECRET}"})
        server.run(sent.json())

    hook = {"credential": "hook", "trusted": True}
    server.put(add_trigger(workflow(model_config(provider), REMEMBERS), "webhook", **hook))
    assert not remembers(deliver)
    server.put(add_trigger(workflow(model_config(provider), REMEMBERS), "webhook", **hook, user="ada"))
    assert remembers(deliver)
