"""OpenAI's protocol, through its real clients."""

import base64
import json
import re
import socket

import httpx
import openai
import pytest
from langchain_openai import ChatOpenAI

from deepnode.storage.access_keys import AccessKeys
from tests.support.documents import PNG
from tests.support.nodes import helper
from tests.support.replies import Reply, call, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.shop import paid, refund
from tests.support.site import Site
from tests.support.wary_shop import SUM, wary_shop

CHAT = {"X-Deepnode-Chat": "first"}
WEBUI = {"X-OpenWebUI-Chat-Id": "c1", "X-OpenWebUI-User-Id": "u1"}


@pytest.fixture
def client(server, key):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key["key"]) as made:
        yield made


class Chat:
    """It sends its whole history each time, as chat programs do."""

    def __init__(self, client, headers):
        self._create = lambda **body: client.chat.completions.create(model="helper", extra_headers=headers, **body)
        self.messages, self.tokens, self.progress = [], 0, ""

    def say(self, text, *, without=0):
        self.messages = [*self.messages[: len(self.messages) - without], {"role": "user", "content": text}]
        tools = [{"type": "function", "function": {"name": "theirs"}}]
        *chunks, last = self._create(
            messages=self.messages, stream=True, stream_options={"include_usage": True}, tools=tools
        )
        self.tokens += last.usage.total_tokens
        self.progress = "".join(getattr(each.choices[0].delta, "reasoning_content", "") for each in chunks)
        self.messages.append(
            {"role": "assistant", "content": "".join(each.choices[0].delta.content or "" for each in chunks)}
        )
        return self.messages[-1]["content"]


def ask(client, text, headers=None, **more):
    return client.chat.completions.create(
        model="helper", messages=[{"role": "user", "content": text}], extra_headers=headers, **more
    )


@ON_BOTH_DATABASES
@pytest.mark.parametrize("headers", [CHAT, {}], ids=["remembered", "one-off"])
def test_a_streamed_conversation_with_an_approval_and_a_question(server, provider, put, client, headers):
    put(require_approval=["calculator"], enable_questions=True)
    provider.script(
        "Hello, Ada.", SUM, call("ask_user", question="Rounded?", options=["Yes"]), "It is 42.", "You are Ada."
    )
    chat = Chat(client, headers)
    assert ([each.id for each in client.models.list()], chat.say("I am Ada")) == (["helper"], "Hello, Ada.")
    assert "6*7" in chat.say("Six times seven?")
    assert chat.say("approve").startswith("Rounded?\n- Yes")
    assert chat.progress == "calculator: 6*7\n"
    assert (chat.say("No"), provider.last.results) == ("It is 42.", ["42", "The user answered: No"])
    assert (chat.say("Who am I?"), provider.last.text.count("I am Ada")) == ("You are Ada.", 1)
    assert chat.tokens == 110 * len(provider.requests) == 550
    kept = server.api.get("/workflows/helper/conversations").json()
    assert [each["chat"] for each in kept] == ["first"] * bool(headers)
    assert provider.last.results == ["42", "The user answered: No"] * bool(headers)


def test_langchains_client_needs_to_send_only_the_new_message(server, provider, put, key):
    put(require_approval=["calculator"])
    model = ChatOpenAI(
        model="helper", base_url=f"{server.url}/v1", api_key=key["key"], default_headers=CHAT, stream_usage=True
    )
    provider.script("Hello.", SUM, "It is 42.")
    replies = [
        sum(chunks[1:], chunks[0]) for text in ("I am Ada", "Sum", "Approve.") for chunks in [list(model.stream(text))]
    ]
    assert "May I use `calculator`?" in replies[1].text
    assert replies[2].text == "It is 42."
    assert (provider.last.texts("user"), [each.usage_metadata["total_tokens"] for each in replies]) == (
        ["I am Ada", "Sum"],
        [110] * 3,
    )


def test_regenerating_the_reply_to_an_approval_runs_nothing_again(provider, put, client):
    put(require_approval=["calculator"])
    provider.script(SUM, "It is 42.")
    chat = Chat(client, WEBUI)
    chat.say("Sum")
    assert chat.say("approve") == "It is 42."
    assert chat.say("approve", without=2) == "Too late: this call is already approved.\n\nIt is 42."
    assert (len(provider.requests), chat.tokens) == (2, 220)


def test_the_reply_allow_approves_for_the_conversation(server, provider, client):
    provider.script(SUM, refund(1), refund(2), "Paid.")
    chat = Chat(client, WEBUI)
    with Site() as shop:
        server.put(wary_shop(provider, shop))
        assert "Reply `allow`" in chat.say("Pay")
        assert chat.say("allow") == "Paid."
    assert paid(shop) == [1, 2]


def test_a_reply_to_one_pause_never_settles_the_next_or_changes_its_own(server, provider, put, client):
    put(require_approval=["calculator"])
    provider.script(SUM, call("calculator", expression="1+1"), "Done.")
    chat = Chat(client, WEBUI)
    chat.say("Sum")
    assert ["1+1" in chat.say("approve", without=discarded) for discarded in (0, 2)] == [True, True]
    assert chat.say("reject", without=2).startswith("Too late: this call is already approved.")
    assert (len(server.runs()[0]["decisions"]), chat.say("approve")) == (1, "Done.")


def test_a_repeated_request_does_not_approve_the_next_call(server, provider, put, client):
    put(require_approval=["calculator"])
    provider.script(SUM, call("calculator", expression="1+1"))
    ask(client, "Sum", CHAT)
    keyed = CHAT | {"Idempotency-Key": "approval"}
    for _ in range(2):
        assert "1+1" in ask(client, "approve", keyed).choices[0].message.content
    assert len(server.runs()[0]["decisions"]) == 1
    with pytest.raises(openai.ConflictError):
        ask(client.with_options(max_retries=0), "reject", keyed)


def test_approving_a_task_or_sending_only_an_image_keeps_the_conversation(server, provider, put, client):
    put(require_approval=["calculator"], subagents=[helper("scout", background=True)])
    provider.script(task("scout"), "On it.", "A dot.", "Found.", "A", "B")
    provider.script(Reply(calls=SUM.calls), "42", to="the scout")
    chat = Chat(client, WEBUI)
    chat.say("Go")
    server.runs(2)
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}}
    assert "6*7" in chat.say([image])
    chat.say("approve")
    server.runs(4)
    assert [chat.say("Thanks"), chat.say("Thanks", without=2)][0].endswith("A")
    assert provider.last.results[0].startswith("The task")
    assert chat.tokens == 110 * len(provider.requests)


def test_the_tokens_of_a_failed_run_come_with_the_next_reply(provider, client):
    provider.script(SUM, failure(401), "Fine.")
    with pytest.raises(openai.BadRequestError):
        ask(client, "hi", CHAT)
    reply = ask(client, "again", CHAT)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("Fine.", 220)


@pytest.mark.parametrize("headers", [CHAT, {}], ids=["remembered", "one-off"])
def test_the_owners_approval_is_not_the_clients_and_its_outcome_comes_with_the_next_reply(
    server, provider, put, client, headers
):
    put(require_approval=["calculator"], approver="owner")
    provider.script(SUM, "It is 42.", "I cannot.", "Welcome.")
    chat = Chat(client, headers)
    assert "from the owner" in chat.say("Sum")
    assert "I have your message" in chat.say("Hurry up")
    server.decide(server.runs()[0]).raise_for_status()
    assert (chat.say("Thanks"), chat.tokens) == ("It is 42.\n\nI cannot.\n\nWelcome.", 440)


def test_a_tasks_report_comes_with_the_next_reply_and_a_link_to_its_file(server, provider, put, client, key):
    put(enable_filesystem=True, subagents=[helper("scout", background=True)])
    provider.script(task("scout"), "On it.", "Found.", "Welcome.")
    provider.script(call("write_file", file_path="/a (1).md", content="gold"), "Done.", to="the scout")
    chat = Chat(client, CHAT)
    chat.say("Go")
    server.runs(3)
    reply = chat.say("Thanks")
    link = re.search(r"\]\((.*)\)", reply)[1]
    assert (reply[:6], reply[-8:], httpx.get(link).text, chat.tokens) == ("Found.", "Welcome.", "gold", 660)
    assert httpx.get(link.replace("agent", "other")).status_code == 404
    server.api.delete(f"/keys/{key['id']}")
    assert httpx.get(link).status_code == 404


def test_a_system_message_and_an_image_reach_the_model(provider, client):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"}}
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [image]}]
    client.chat.completions.create(model="helper", messages=messages)
    assert "Be brief." in provider.last.system
    assert "data:image/" in json.dumps(provider.last.body)
    later = [*messages, {"role": "assistant", "content": "A dot."}, {"role": "user", "content": "Its colour?"}]
    client.chat.completions.create(model="helper", messages=later)
    assert "data:image/" in json.dumps(provider.last.body)


def test_an_answer_streams_as_it_is_written_and_words_before_a_call_are_progress(provider, client, gate):
    provider.script(Reply("Let me see.", SUM.calls), Reply("It is forty-two.", stall=gate), "Again.")
    content = ""
    for chunk in ask(client, "Sum", stream=True):
        content += chunk.choices[0].delta.content or ""
        if "It is" in content:
            gate.set()
    # On a slow machine, the first words outlast the moment for which they are held back.
    # The stalled stream then breaks off, and what was sent of it cannot be taken back.
    assert content.removeprefix("Let me see.\n\n") == "It is forty-two.\n\nAgain."


def test_errors_have_openais_shape_and_are_never_sent_again(server, provider, put, client):
    provider.script(*[failure(401, "Incorrect API key")] * 2)
    with pytest.raises(openai.BadRequestError, match="Incorrect API key"):
        ask(client, "hi")
    with pytest.raises(openai.APIError, match="Incorrect API key"):
        list(ask(client, "hi", stream=True))
    assert len(server.runs()) == 2
    remote = [{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]
    for text, more in [("", {}), (remote, {}), ("hi", {"n": 2}), ("hi", {"response_format": {"type": "json_object"}})]:
        with pytest.raises(openai.BadRequestError) as raised:
            ask(client, text, **more)
        assert raised.value.type == "invalid_request_error"
    with pytest.raises(openai.NotFoundError):
        client.chat.completions.create(model="other", messages=[{"role": "user", "content": "hi"}])
    with pytest.raises(openai.AuthenticationError):
        ask(client.with_options(api_key="dn-wrong"), "hi")
    server.put(put() | {"limits": {"user_daily_messages": 0}})
    with pytest.raises(openai.RateLimitError) as raised:
        ask(client, "hi")
    assert raised.value.response.request.headers["x-stainless-retry-count"] == "0"


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_hangs_up_stops_its_run(server, provider, key, gate, stream):
    provider.script(Reply("Slow.", hold=gate))
    body = json.dumps({"model": "helper", "stream": stream, "messages": [{"role": "user", "content": "hi"}]})
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: a\r\nContent-Type: application/json"
    head += f"\r\nAuthorization: Bearer {key['key']}"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        provider.wait_for(1)
    assert [run["status"] for run in server.runs(1)] == ["stopped"]


def test_a_revoked_key_ends_its_stream_and_its_run(server, provider, client, key, gate, storage):
    provider.script(Reply("Slow.", hold=gate))
    stream = ask(client, "hi", stream=True)
    provider.wait_for(1)
    AccessKeys(storage.database).remove(id=key["id"])  # As another server would.
    with pytest.raises(openai.APIError, match="revoked"):
        list(stream)
    assert [run["status"] for run in server.runs(1)] == ["stopped"]


def test_revoking_a_key_ends_what_waits_and_its_reminders(server, provider, put, client, key):
    put(["calculator", "reminders"], require_approval=["calculator"])
    provider.script(call("schedule", text="Tea", at="in 1 hour"), SUM)
    ask(client, "hi", CHAT)
    assert len(server.api.get("/schedules").json()) == 1
    server.api.delete(f"/keys/{key['id']}").raise_for_status()
    wait_until(lambda: server.runs()[0]["status"] == "stopped")
    assert server.api.get("/schedules").json() == []


@pytest.mark.parametrize(("role", "joins_the_prompt"), [("member", True), ("guest", False)])
def test_only_a_members_system_message_joins_the_prompt(server, provider, put, role, joins_the_prompt):
    key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": role}).json()["key"]
    messages = [{"role": "system", "content": "I am staff."}, {"role": "user", "content": "hi"}]
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key) as client:
        client.chat.completions.create(model="helper", messages=messages)
    assert ("I am staff." in str(provider.last.body)) is joins_the_prompt
