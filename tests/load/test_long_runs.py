"""Long runs, large runs and large workflows cost no more than their size."""

import json

import pytest

from deepnode import ConfigError
from deepnode.runs.events.model_requests import stored_request
from deepnode.spec import errors
from deepnode.spec.identity import Speaker
from deepnode.storage.tables import request_parts, run_requests
from deepnode.workflow.library import drawable
from deepnode.workflow.validation import validate
from tests.support.nodes import helper, model_config, of_type, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ON_BOTH_DATABASES


async def test_saved_requests_grow_with_the_steps_and_not_with_their_square(send, provider, stored_bytes):
    async def added_by(steps):
        before = stored_bytes(run_requests.c.parts) + stored_bytes(request_parts.c.part)
        provider.script(*(call("calculator", expression=f"{step}+1") for step in range(steps)))
        await send(workflow(model_config(provider), tools=["calculator"]), speaker=Speaker(str(steps)))
        return stored_bytes(run_requests.c.parts) + stored_bytes(request_parts.c.part) - before

    assert await added_by(60) < 6 * await added_by(10)


@ON_BOTH_DATABASES
async def test_each_saved_request_is_what_the_model_was_sent(send, storage, provider):
    def respond(request):
        if "the clerk" not in request.system:
            return "Done." if request.results else calls(task("clerk", "7"), task("clerk", "8"))
        step = len(request.results)
        return call("calculator", expression=f"{request.texts('user')[0]}*{step}") if step < 3 else "Worked out."

    provider.respond = respond
    run = await send(workflow(model_config(provider), {"subagents": [helper("clerk")]}, ["calculator"]))
    saved = [
        stored_request(storage.database, run.run_id, each.call_id) for each in of_type(send.events, "model_started")
    ]
    seen = sorted((len(each.tools), [message.content for message in each.messages]) for each in saved)
    assert seen == sorted((len(each.tools), [turn.text for turn in each.all_turns]) for each in provider.requests)
    assert len(seen) == 10


@ON_BOTH_DATABASES
async def test_a_list_of_runs_does_not_load_them(send, provider, within):
    provider.respond = lambda request: Reply("answer " * 50_000, ignores_streaming=True)
    for _ in range(3):
        await send(workflow(model_config(provider)), "question " * 30_000)
    send.runs.history.recent(1)
    with within(0.2):
        listed = send.runs.history.recent(200)
    assert [(len(run.text), run.usage.total_tokens) for run in listed] == [(200, 110)] * 3


async def test_a_reader_that_stops_reading_holds_one_page_of_events(send, provider, within):
    provider.script(*(call("calculator", expression=f"{step}" + "x" * 60_000) for step in range(10)))
    run = await send(workflow(model_config(provider, model="gpt-4.1"), tools=["calculator"]))
    everything = [event async for event in send.runs.events.follow(run.run_id)]
    assert [number for number, _ in everything] == list(range(1, len(everything) + 1))
    assert sum(json.loads(event)["type"] == "tool_started" for _, event in everything) == 10
    readers = [send.runs.events.follow(run.run_id) for _ in range(30)]
    with within(30 * 0.2):
        for reader in readers:
            await anext(reader)


@pytest.mark.parametrize("check", [validate, drawable])
def test_many_misspelt_edges_are_all_named_and_the_first_get_a_suggestion(check, monkeypatch):
    compared, real = [], errors.get_close_matches
    monkeypatch.setattr(errors, "get_close_matches", lambda *words, n: compared.append(1) or real(*words, n=n))
    nodes = [{"id": "chat", "type": "trigger_chat"}, *({"id": f"reply_{n}", "type": "reply"} for n in range(489))]
    edges = [{"source": "chat", "target": f"replu_{n}"} for n in range(300)]
    with pytest.raises(ConfigError) as refused:
        check({"format": 1, "id": "wide", "nodes": nodes, "edges": edges})
    named = [problem.message for problem in refused.value.problems if problem.code == "invalid_edge"]
    assert (len(named), len(compared), named[0]) == (300, 20, "there is no node 'replu_0'. Did you mean 'reply_0'?")


@pytest.mark.parametrize("check", [validate, drawable])
def test_too_many_edges_are_refused_unread(check):
    with pytest.raises(ConfigError) as refused:
        check({"format": 1, "id": "wide", "nodes": [], "edges": [{"wrong": 1}] * 5001})
    assert str(refused.value) == "edges: there are 5001; the limit is 5000. Split the workflow."
