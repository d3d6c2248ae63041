"""OpenAI's Responses protocol, through its real client."""

import base64
import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from deepnode.languages.catalogues import ENGLISH
from deepnode.publishing.openai.kept_responses import KeptResponses, new_name
from deepnode.publishing.unsent_replies import UnsentReplies
from tests.support.documents import PNG
from tests.support.identity import add_secret, signed, with_sign_in
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, failure
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.wary_shop import SUM


@pytest.fixture
def client(server, key):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key["key"]) as made:
        yield made


def ask(client, said, after=None, **more):
    return client.responses.create(model="helper", input=said, previous_response_id=after and after.id, **more)


@ON_BOTH_DATABASES
@pytest.mark.parametrize("more", [{}, {"conversation": "first"}], ids=["one-off", "remembered"])
def test_a_streamed_conversation_with_an_approval_and_a_failure(server, provider, put, client, more):
    def say(text, after=None, **more):
        with client.responses.stream(model="helper", input=text, previous_response_id=after, **more) as stream:
            streamed = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
            response = stream.get_final_response()
        assert response.output_text == streamed
        return response

    put(require_approval=["calculator"])
    provider.script(SUM, "It is 42.", failure(401, "Incorrect API key"), "Welcome.")
    asked = say("Six times seven?", **more)
    assert "May I use `calculator`?" in asked.output_text
    answered = say("approve", asked.id)
    assert answered.output_text == "It is 42."
    assert answered.output[0].summary[0].text == "calculator: 6*7\n"
    assert asked.usage.total_tokens + answered.usage.total_tokens == 220
    with pytest.raises(openai.APIError, match="Incorrect API key"):
        say("Thanks", answered.id)
    assert say("Thanks again", answered.id).output_text == "Welcome."
    assert provider.last.texts("user").count("Six times seven?") == 1
    assert provider.last.results == ["42"] * bool(more)
    assert len(provider.requests) == 4


def test_each_event_and_response_has_the_fields_that_openai_declares(provider, client):
    provider.script(SUM, "It is 42.", Reply("It is for", finish="length"))
    events = list(ask(client, "Sum", stream=True))
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert events[-1].type == "response.completed"
    cut_short = Response.model_validate(ask(client, "Again").to_dict())
    assert cut_short.status == "incomplete"
    assert cut_short.incomplete_details.reason == "max_output_tokens"


def test_two_responses_can_continue_the_same_one(provider, client):
    provider.script(*"ABCD")
    first = ask(client, "one", instructions="Be brief.")
    assert "Be brief." in provider.last.system
    left, _ = ask(client, "left", first), ask(client, "right", first)
    assert [turn.text for turn in provider.last.turns] == ["one", "A", "right"]
    ask(client, "on", left)
    assert [turn.text for turn in provider.last.turns] == ["one", "A", "left", "B", "on"]
    assert "Be brief." not in provider.last.system


def test_a_picture_and_a_file_are_still_there_in_the_next_response(provider, client):
    parts = [
        {"type": "input_image", "image_url": f"data:image/png;base64,{base64.b64encode(PNG).decode()}"},
        {"type": "input_file", "filename": "a.txt", "file_data": base64.b64encode(b"Gold is here").decode()},
    ]
    ask(client, "And?", ask(client, [{"role": "user", "content": parts}]))
    assert "data:image/" in json.dumps(provider.last.body)
    assert "/uploads/a.txt (12 bytes)" in provider.last.texts("user")[-1]


def test_a_conversation_hears_each_new_message_of_a_request(provider, client):
    def messages(*texts):
        return [{"role": "user", "content": text} for text in texts]

    first = ask(client, messages("The report", "Sum it up"), conversation="first")
    ask(client, messages("Another report", "Compare them"), first)
    assert provider.last.texts("user") == ["The report\n\nSum it up", "Another report\n\nCompare them"]


@pytest.mark.parametrize("more", [{}, {"conversation": "first"}], ids=["one-off", "remembered"])
def test_a_chain_goes_on_after_a_new_start_without_what_came_before(provider, client, more):
    file = {"type": "input_file", "filename": "a.txt", "file_data": base64.b64encode(b"Gold is here").decode()}
    first = ask(client, [{"role": "user", "content": [file]}], **more)
    ask(client, "three", ask(client, "two", ask(client, "/new", first)))
    assert provider.last.texts("user") == ["two", "three"]


@pytest.mark.parametrize("command", ["/stop", "/new"])
@pytest.mark.parametrize("chat", [None, "größe"])
def test_a_chain_can_begin_with_a_command(server, provider, client, command, chat):
    first = ask(client, command, conversation=chat)
    ask(client, "two", ask(client, "one", ask(client, command, first)))
    assert provider.last.texts("user") == ["one", "two"]
    assert [run["chat"] == "größe" for run in server.runs()] == [bool(chat)] * 2


def test_a_chain_goes_on_after_a_stop_that_follows_a_new_start(provider, client):
    first = ask(client, "one", conversation="first")
    ask(client, "two", ask(client, "/stop", ask(client, "/new", first)))
    assert provider.last.texts("user") == ["two"]


def referring(*turns):
    """The input of a client that sends its own messages again, and refers to their responses."""
    return [
        {"role": "user", "content": each}
        if isinstance(each, str)
        else {"type": "item_reference", "id": each.output[0].id}
        for each in turns
    ]


def test_a_reference_to_a_cleared_response_brings_no_text(provider, client):
    provider.script("The code is 4711.")
    first = ask(client, "one", conversation="first")
    ask(client, "/forget", conversation="first")
    ask(client, referring("one", first, "Again?"))
    assert "4711" not in provider.last.text


def test_a_reference_to_a_new_start_leaves_out_what_came_before(provider, client):
    first = ask(client, "one")
    start = ask(client, referring("one", first, "/new"))
    ask(client, referring("one", first, "/new", start, "two"))
    assert provider.last.texts("user") == ["two"]


@pytest.mark.parametrize(("given", "user"), [("new", "new"), ("null", "local"), ("None", "local"), ("{{ID}}", "local")])
def test_a_header_names_a_user_unless_its_program_had_nobody_to_name(server, client, key, given, user):
    ask(client, "hi", extra_headers={"x-deepnode-user": given, "x-librechat-conversation-id": "new"})
    (run,) = server.runs()
    assert run["user"] == f"key-{key['id']}/{user}"
    assert run["chat"].startswith("one-off-")


def test_an_approval_that_is_sent_twice_runs_its_call_once(provider, put, client):
    put(require_approval=["calculator"])
    provider.script(SUM, "It is 42.")
    asked = ask(client, "Sum")
    ask(client, "approve", asked)
    assert ask(client, "approve", asked).output_text.startswith("Too late: this call is already approved.")
    assert len(provider.requests) == 2


@pytest.mark.parametrize("more", [{}, {"conversation": "first"}], ids=["one-off", "remembered"])
def test_no_other_key_or_user_reaches_a_response(server, provider, put, client, more):
    add_secret(server)
    server.put(with_sign_in(put()))
    plain = ask(client, "My secret", user="ada", **more)
    signed_in = ask(client, "My secret", extra_headers=signed("ada"), **more)
    others = [
        (plain, client, {"user": "bob"}),
        (plain, client, {}),
        (plain, client, {"extra_headers": signed("ada")}),
        (plain, client.with_options(api_key=server.new_key()["key"]), {"user": "ada"}),
        (plain, client.with_options(api_key=server.environment["DEEPNODE_TOKEN"]), {"user": "ada"}),
        (signed_in, client, {"user": "ada"}),
        (signed_in, client, {"extra_headers": signed("bob")}),
    ]
    for response, other, who in others:
        with pytest.raises(openai.NotFoundError):
            ask(other, "Tell me", response, **who)
        reference = {"type": "item_reference", "id": response.output[0].id}
        with pytest.raises(openai.NotFoundError):
            ask(other, [reference, {"role": "user", "content": "Tell me"}], **who)
    assert len(provider.requests) == 2
    ask(client, "Tell me", plain, user="ada")
    assert provider.last.texts("user") == ["My secret", "Tell me"]


def test_a_response_that_was_not_stored_or_is_erased_cannot_be_continued(server, client, key):
    unstored, erased = ask(client, "one", store=False), ask(client, "two", user="ada")
    server.api.delete("/workflows/helper/user", params={"user": f"key-{key['id']}/ada"}).raise_for_status()
    for response, who in [(unstored, {}), (erased, {"user": "ada"})]:
        with pytest.raises(openai.NotFoundError, match="Send the earlier messages"):
            ask(client, "And?", response, **who)


def test_what_cannot_be_followed_is_refused_before_any_run(server, client):
    first = ask(client, "one", conversation="first")
    for said, more, cause in [
        ([], {}, "no message"),
        ([{"role": "king", "content": "hi"}], {}, "input.0.role"),
        ([{"content": "hi"}], {}, "needs a role"),
        ([{"type": "function_call_output", "call_id": "1", "output": "42"}], {}, "has to be the user's"),
        ([{"role": "user", "content": [{"type": "input_file", "file_id": "file-1"}]}], {}, "a file's own data"),
        ("hi", {"background": True}, "background"),
        ("hi", {"tool_choice": "required"}, "tool_choice"),
        ("hi", {"text": {"format": {"type": "json_object"}}}, "Output schema"),
        ("hi", {"after": first, "conversation": "second"}, "another conversation"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            ask(client, said, **more)
    assert len(server.runs()) == 1


@ON_BOTH_DATABASES
async def test_a_slow_reply_that_tells_of_a_run_does_not_erase_that_runs_response(provider, send):
    run = await send(workflow(model_config(provider)))
    record = send.runs.records.get(run.run_id)
    slow = UnsentReplies(send.runs, record.conversation_id, "member", ENGLISH, lambda view: view.output)
    slow.take(run)
    name = new_name(run.run_id)
    kept = KeptResponses(send.runs, record.workflow_id, record.user_id)
    kept.keep(name, {"previous": None, "input": [("user", "hi")], "text": "ok"})
    slow.note_sent("a-later-run")
    assert kept.history_up_to(f"resp_{name}") == [("user", "hi"), ("assistant", "ok")]
