"""Which of a run's events a guest gets while it is at work."""

import httpx
import pytest

from tests.support.nodes import add_step, helper, model_config, workflow
from tests.support.replies import call, task


@pytest.fixture
def guests_events(server):
    def send(document):
        server.put(document)
        key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": "guest"}).json()["key"]
        with httpx.Client(base_url=f"{server.url}/api/v1", headers={"authorization": f"Bearer {key}"}) as client:
            run = client.post("/workflows/helper/runs", json={"text": "Hello"}).raise_for_status().json()
            return client.get(f"/runs/{run['run_id']}/events", timeout=60).text

    return send


def test_an_agent_beside_a_reply_is_not_streamed(guests_events, provider):
    provider.script("Classified.")
    document = add_step(workflow(model_config(provider)), "reply", ["chat"], {"text": "Thank you."}, kind="reply")
    events = guests_events(document)
    assert "completed" in events
    assert "Classified" not in events


def test_a_question_does_not_name_the_subagent(guests_events, provider):
    provider.script(task("planner"))
    provider.script(call("ask_user", question="Which day?"), to="the planner")
    events = guests_events(
        workflow(model_config(provider), {"enable_questions": True, "subagents": [helper("planner")]})
    )
    assert "Which day?" in events
    assert "planner" not in events
