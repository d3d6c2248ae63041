"""Visitors and users of guest keys are told deepnode's notices in the language of their Accept-Language."""

import secrets

import httpx
import pytest

from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import call, failure

NOT_FINISHED = {
    "en": "Sorry, I could not finish that. Please try again.",
    "de": "Das konnte ich leider nicht abschließen. Bitte versuchen Sie es noch einmal.",
    "ja": "申し訳ありません。最後まで処理できませんでした。もう一度お試しください。",
}


@pytest.fixture
def visitor(server):
    headers = {"x-visitor": secrets.token_hex(20), "accept-language": "de-AT,en;q=0.5"}
    with httpx.Client(base_url=f"{server.url}/c/helper", headers=headers, timeout=60) as client:
        yield client


def with_key(server, role):
    key = server.api.post("/keys", json={"name": role, "workflow_id": "helper", "role": role}).json()["key"]
    headers = {"authorization": f"Bearer {key}", "accept-language": "de"}
    return httpx.Client(base_url=server.url, headers=headers, timeout=60)


def complete(client, text):
    body = {"model": "helper", "messages": [{"role": "user", "content": text}]}
    return client.post("/v1/chat/completions", json=body, headers={"x-deepnode-chat": "1"}).json()


def test_one_run_is_told_in_the_language_of_whoever_reads_it(server, provider, visitor):
    server.put(made_public(workflow(model_config(provider))))
    provider.script(failure(400))
    run = server.run({"run_id": visitor.post("/messages", json={"text": "hi"}).json()["id"]})
    for language, remark in NOT_FINISHED.items():
        (turn,) = visitor.get("/conversation", headers={"accept-language": language}).json()["turns"]
        assert turn["remark"] == remark
    for_owner = server.api.get(f"/runs/{run['run_id']}", headers={"accept-language": "de"}).json()
    assert for_owner["view"]["remark"].startswith(NOT_FINISHED["en"])


def test_a_visitor_is_refused_in_their_language(server, provider, visitor):
    document = made_public(workflow(model_config(provider)))
    server.put(document | {"limits": {"user_daily_messages": 1}})
    provider.script("Hello.")

    def refusal(text):
        return visitor.post("/messages", json={"text": text}).json()["detail"]

    assert refusal(" ") == "Die Nachricht ist leer. Senden Sie einen Text oder eine Datei."
    server.run({"run_id": visitor.post("/messages", json={"text": "hi"}).json()["id"]})
    assert refusal("more") == "Sie haben das heutige Limit von 1 Nachricht erreicht. Bitte schreiben Sie morgen wieder."
    assert visitor.post("/runs/none/stop").json()["detail"] == "Diese Nachricht gibt es in diesem Gespräch nicht."
    too_large = visitor.post("/messages", content=b" " * 16 * 1024 * 1024)
    assert too_large.json()["detail"] == "Die Nachricht ist größer als die erlaubten 15 MB."
    assert [refusal("more") for _ in range(12)][-1] == "Das ist zu viel auf einmal. Bitte warten Sie eine Minute."
    server.put(workflow(model_config(provider)))
    assert "Unter dieser Adresse gibt es keinen Chat." in visitor.get("/conversation").json()["detail"]


@pytest.mark.parametrize(("role", "language"), [("guest", "de"), ("member", "en")])
def test_only_a_guest_key_follows_the_header(server, provider, role, language):
    server.put(workflow(model_config(provider)))
    provider.script(failure(400), failure(400))
    with with_key(server, role) as client:
        run = client.post("/api/v1/workflows/helper/runs?wait=true", json={"text": "hi"}).json()
        assert run.get("view", run)["remark"].startswith(NOT_FINISHED[language])
        assert complete(client, "hi")["error"]["message"].startswith(NOT_FINISHED[language])


def test_a_guest_without_buttons_is_asked_in_their_language_and_can_decide(server, provider):
    agent = {"require_approval": ["calculator"], "approver": "user"}
    server.put(workflow(model_config(provider), agent, ["calculator"]))
    provider.script(call("calculator", expression="6*7"), "42")
    with with_key(server, "guest") as client:
        asked = complete(client, "Rechne")["choices"][0]["message"]
        assert asked["content"].startswith("Darf ich `calculator` verwenden?")
        assert "Antworten Sie mit `approve` zum Genehmigen" in asked["content"]
        assert asked["reasoning_content"] == "Wird bearbeitet…\n"
        body = {"model": "helper", "messages": [asked, {"role": "user", "content": "approve"}]}
        decided = client.post("/v1/chat/completions", json=body, headers={"x-deepnode-chat": "1"}).json()
        assert decided["choices"][0]["message"]["content"] == "42"
