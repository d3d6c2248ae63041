"""The senders that a Webhook node knows. Where a sender's SDK can sign, it does."""

import base64
import hmac
import json
import threading
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

import httpx
import pytest
import standardwebhooks
from slack_sdk.signature import SignatureVerifier

from tests.support.nodes import add_trigger, model_config, workflow
from tests.support.replies import Reply

SECRET = "whsec_" + base64.b64encode(b"the secret of this webhook").decode()
OTHER_SECRET = "whsec_" + base64.b64encode(b"that of another").decode()
FORM = {"content-type": "application/x-www-form-urlencoded"}


def standard(body, number, secret, at, prefix="webhook"):
    signer, name = standardwebhooks.Webhook(secret), f"msg_{number}"
    signature = signer.sign(name, datetime.fromtimestamp(at, UTC), body)
    return {f"{prefix}-id": name, f"{prefix}-timestamp": str(at), f"{prefix}-signature": f"v1,b2xk {signature}"}


def svix(body, number, secret, at):
    return standard(body, number, secret, at, "svix")


def stripe(body, _number, secret, at):
    signature = hmac.new(secret.encode(), f"{at}.{body}".encode(), "sha256").hexdigest()
    return {"stripe-signature": f"t={at},v1={'0' * 64},v1={signature},v0=abc"}


def slack(body, _number, secret, at):
    signature = SignatureVerifier(secret).generate_signature(timestamp=str(at), body=body)
    return {"x-slack-request-timestamp": str(at), "x-slack-signature": signature}


def shopify(body, number, secret, _at, prefix="x-shopify"):
    signature = base64.b64encode(hmac.digest(secret.encode(), body.encode(), "sha256")).decode()
    named = {"hmac-sha256": signature, "topic": "paid", "webhook-id": f"w{number}", "event-id": "one action"}
    return {f"{prefix}-{name}": value for name, value in named.items()}


def shopify_events(body, number, secret, at):
    return shopify(body, number, secret, at, "shopify")


def github(body, number, secret, _at):
    signature = hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
    return {"x-hub-signature-256": f"sha256={signature}", "x-github-event": "paid", "x-github-delivery": str(number)}


def gitlab(_body, number, secret, _at):
    return {"x-gitlab-token": secret, "x-gitlab-event": "paid", "idempotency-key": str(number)}


WITH_TIME = [standard, svix, stripe, slack]
SENDERS = [*WITH_TIME, shopify, shopify_events, github, gitlab]


def event(number):
    return json.dumps({"id": f"evt_{number}", "event_id": f"Ev{number}", "type": "paid", "note": f"Grüße {number}"})


@pytest.fixture
def post(server, provider):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()
    server.put(add_trigger(workflow(model_config(provider)), "webhook", credential="hook"))

    def send(sender, body, number=1, secret=SECRET, age=0, headers=None, sent=None):
        signed = sender(body, number, secret, int(time.time()) - age) if sender else {}
        all_headers = {"content-type": "application/json"} | signed | (headers or {})
        return httpx.post(f"{server.url}/hooks/helper/webhook", headers=all_headers, content=sent or body, timeout=60)

    return send


def last_delivery(server):
    return server.api.get("/workflows/helper/triggers").json()[0]["facts"]["last_delivery"]


def test_each_senders_delivery_runs_once_even_if_it_is_signed_anew(server, post):
    for place, sender in enumerate(SENDERS):
        first, second = 2 * place, 2 * place + 1
        for number, age in [(first, 60), (first, 0), (second, 0)]:
            post(sender, event(number), number, age=age).raise_for_status()
    payloads = [run["payload"] for run in server.runs(2 * len(SENDERS))]
    assert sorted(each["body"]["note"] for each in payloads) == sorted(f"Grüße {n}" for n in range(2 * len(SENDERS)))
    assert {each["event"] for each in payloads} == {"paid"}


def test_a_wrong_signature_or_an_old_one_stores_nothing(server, post):
    for sender in SENDERS:
        assert post(sender, event(1), secret=OTHER_SECRET).status_code == 401
    for sender in set(SENDERS) - {gitlab}:
        assert post(sender, event(1), sent=event(2)).status_code == 401
    for sender in WITH_TIME:
        for age in (600, -600):
            answer = post(sender, event(1), age=age)
            assert answer.status_code == 401
            assert "5 minutes" in answer.text
    for name in ("stripe-signature", "x-slack-signature", "webhook-signature", "x-shopify-hmac-sha256"):
        assert post(None, event(1), headers={name: "t=,v1=,é".encode()}).status_code == 401
    assert server.runs() == []
    assert last_delivery(server) is None


def test_an_old_signature_does_not_pass_as_that_of_a_sender_who_signs_no_time(post):
    at, body = int(time.time()) - 600, event(1)
    for signed in (f"{at}.{body}", f"v0:{at}:{body}"):
        assert post(github, signed, headers={"content-type": "text/plain"}).status_code == 401


def test_a_copy_of_a_signed_request_runs_once_whatever_is_added_to_it(server, post):
    for body in (event(1), '{"has": "no id"}'):
        signed = stripe(body, 1, SECRET, int(time.time()))
        answers = [post(None, body, headers=signed | {"idempotency-key": key}).json() for key in "ab"]
        assert answers[0] == answers[1]
    assert len(server.runs(2)) == 2


def test_the_check_of_a_new_url_is_answered_and_starts_no_run(server, post):
    answer = post(None, "", headers={"webhook-challenge": "c29tZXRoaW5n"}).raise_for_status()
    proof = answer.headers["webhook-challenge-response"]
    standardwebhooks.Webhook(SECRET).verify_endpoint_verification_response("c29tZXRoaW5n", proof)
    assert post(None, "ssl_check=1&token=abc", headers=FORM).status_code == 200
    check = json.dumps({"type": "url_verification", "challenge": "3eZbrw1a", "token": "abc"})
    assert post(slack, check, secret=OTHER_SECRET).status_code == 401
    assert last_delivery(server) is None
    answer = post(slack, check)
    assert (answer.status_code, answer.json()) == (200, {"challenge": "3eZbrw1a"})
    assert post(github, '{"zen": "Keep it simple."}', headers={"x-github-event": "ping"}).status_code == 200
    assert list(last_delivery(server)) == ["at"]
    assert server.runs() == []


def test_slack_gets_an_empty_200_before_the_model_has_answered(server, provider, post):
    may_answer = threading.Event()
    provider.script(Reply("Sunny.", hold=may_answer))
    command = urlencode({"token": "legacy-token", "command": "/weather", "text": "in Köln", "trigger_id": "1.2"})
    answer = post(slack, command, headers=FORM)
    may_answer.set()
    assert (answer.status_code, answer.content) == (200, b"")
    (run,) = server.runs(1)
    assert run["payload"]["event"] == "/weather"
    assert "in Köln" in provider.last.texts("user")[-1]
    assert "legacy-token" not in json.dumps(run)


def test_what_the_slack_app_itself_has_posted_starts_no_run(server, post):
    for app in ("ours", "another"):
        message = {"api_app_id": "ours", "event_id": app, "event": {"type": "message", "app_id": app}}
        assert post(slack, json.dumps(message)).status_code == 200
    assert [run["payload"]["body"]["event_id"] for run in server.runs(1)] == ["another"]


def test_githubs_form_gives_what_its_json_does(server, provider, post):
    run = server.run(post(github, urlencode({"payload": event(1)}), headers=FORM).json())
    assert run["payload"]["body"] == json.loads(event(1))
    assert provider.last.texts("user") == [event(1)]
