"""The Webhook node."""

import hmac

import httpx
import pytest

from tests.support.nodes import add_trigger, model_config, workflow
from tests.support.replies import call

SECRET = "a-secret-for-the-hook"
BEARER = {"authorization": f"Bearer {SECRET}"}


def signed(body, secret=SECRET):
    return {"x-hub-signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"}


@pytest.fixture
def hook(server, provider):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()

    def make(agent=None, tools=(), **config):
        server.put(add_trigger(workflow(model_config(provider), agent, tools), "webhook", credential="hook", **config))
        return lambda headers=BEARER, **body: httpx.post(f"{server.url}/hooks/helper/webhook", headers=headers, **body)

    return make


def test_json_a_form_and_text_become_the_body(server, hook):
    post = hook()
    for body, sent in [
        ({"a": [1]}, {"json": {"a": [1]}}),
        ({"a": "é", "b": ["1", "2"]}, {"data": {"a": "é", "b": ["1", "2"]}}),
        ("a=b, in words", {"content": "a=b, in words"}),
        ({"a": 1}, {"content": '{"a": 1}', "headers": BEARER | {"content-type": "application/x-www-form-urlencoded"}}),
        ("", {}),
    ]:
        answer = post(**sent)
        run = server.run(answer.json())
        assert (answer.status_code, run["payload"]["body"], run["origin"], run["status"]) == (
            202,
            body,
            "webhook",
            "completed",
        )


def test_a_signed_delivery_runs_once_and_its_body_is_never_a_template(server, provider, hook):
    post = hook(
        text="{{ trigger.payload.event }}: {{ trigger.payload.body.title }}", chat="{{ trigger.payload.body.number }}"
    )
    body = b'{"title": "{{ 6 * 7 }} {% raw %}", "number": 12}'
    headers = signed(body) | {"content-type": "application/json", "x-github-event": "issues", "x-github-delivery": "d1"}
    first, again = (post(headers, content=body).json() for _ in range(2))
    (run,) = server.runs(1)
    assert (first, run["user"], run["chat"]) == (again, "webhook", "12")
    assert provider.last.texts("user") == ["issues: {{ 6 * 7 }} {% raw %}"]
    assert server.api.get("/workflows/helper/triggers").json()[0]["facts"]["last_delivery"]["run_id"] == run["run_id"]


def test_a_stranger_or_an_oversized_body_stores_nothing(server, hook):
    post, large = hook(), b"x" * (2**20 + 1)
    strangers = [
        {},
        {"authorization": "Bearer wrong"},
        signed(b"hi", "wrong"),
        signed(b"other"),
        dict(server.api.headers),
    ]
    assert {post(headers, content=b"hi").status_code for headers in strangers} == {401}
    assert {post(headers, content=large).status_code for headers in (BEARER, signed(large))} == {413}
    assert (server.runs(), server.api.get("/workflows/helper/triggers").json()[0]["facts"]) == (
        [],
        {"last_delivery": None},
    )


def test_a_body_that_does_not_fit_is_refused_and_shown_on_the_node(server, hook):
    post = hook(text="{{ trigger.payload.body.title }}", user="{{ trigger.payload.body.who }}")
    as_json = BEARER | {"content-type": "application/json"}
    wrong = {
        "not valid JSON": "{",
        "nested": "[" * 100 + "]" * 100,
        "came out empty": '{"title": "a", "who": ""}',
        "title": "{}",
    }
    for words, body in wrong.items():
        answer = post(as_json, content=body)
        assert answer.status_code == 422
        assert words in answer.text
    assert "title" in server.api.get("/workflows/helper/triggers").json()[0]["facts"]["last_delivery"]["error"]


def test_a_delivery_does_not_cancel_the_approval_of_the_one_before(server, provider, hook):
    post = hook({"require_approval": ["calculator"]}, ["calculator"])
    provider.script(call("calculator", expression="1"))
    waiting = server.run(post(content="first").json())
    post(content="second")
    server.decide(waiting).raise_for_status()
    assert [run["status"] for run in server.runs(2)] == ["completed"] * 2
