"""A guest on OpenAI's protocol hears of a payment, whatever their client does to its history."""

import uuid

import pytest

from tests.support.refunds import REFUND, refunding
from tests.support.replies import failure
from tests.support.site import Answer, Site

PAID = "Your money is on its way."


@pytest.fixture
def ask(server, provider, client_for):
    """It takes the user's and the assistant's messages in turn."""

    def send(*texts, headers=None):
        if headers is None:
            headers = {"x-openwebui-chat-id": "chat", "x-openwebui-message-id": uuid.uuid4().hex}
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        response = client.post("/chat/completions", json={"model": "helper", "messages": messages}, headers=headers)
        return response.json()["choices"][0]["message"]["content"] if response.is_success else response.text

    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid")
        server.put(refunding(provider, shop, conversation_memory=True))
        key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": "guest"}).json()["key"]
        client = client_for("/v1", {"authorization": f"Bearer {key}"})
        yield send


def approve_the_last(server):
    return server.run(server.decide(server.runs()[-1]).json())


def test_an_outcome_comes_first_however_often_its_message_is_regenerated(ask, server, provider):
    provider.script(REFUND, PAID, REFUND, "Anything else?")
    ask("Refund me")
    approve_the_last(server)
    assert ask("Refund me").startswith(f"{PAID}\n\nThis needs an approval")
    assert ask("Refund me") == f"{PAID}\n\nYou have withdrawn your request.\n\nAnything else?"


def test_an_outcome_comes_first_when_an_earlier_message_is_edited(ask, server, provider):
    provider.script("Hello.", REFUND, PAID, "Good evening.")
    ask("Hi", ask("Hi"), "Refund me")
    approve_the_last(server)
    assert ask("Evening") == f"{PAID}\n\nGood evening."


def test_a_withdrawal_leaves_the_remembered_conversation_whole(ask, server, provider):
    provider.script(REFUND, "Goodbye.")
    waits = ask("Refund me")
    assert "write /stop" in waits
    withdrawn = ask("Refund me", waits, "/stop")
    assert ask("Refund me", waits, "/stop", withdrawn, "Thanks") == "Goodbye."
    assert provider.last.texts("user") == ["Refund me", "Thanks"]


def test_with_no_chat_the_actions_of_a_named_user_count(ask, server, provider):
    ada = {"x-deepnode-user": "ada"}
    provider.script(REFUND, failure(401), REFUND, PAID, failure(401), REFUND, REFUND, REFUND)
    for headers in (ada, {}):
        ask("Refund me", headers=headers)
        approve_the_last(server)
    assert "try again" not in ask("Hello?", headers=ada)
    for headers in (ada, {"x-deepnode-user": "bob"}, {}):
        ask("Refund me", headers=headers)
    assert [call["is_repeat"] for call in server.api.get("/approvals").json()] == [True, False, False]
