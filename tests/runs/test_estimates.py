"""Model calls that are cut off are booked at an estimate."""

import csv
import threading

import httpx
import pytest

from deepnode.runs.usage.report import usage_by
from deepnode.spec.usage import Usage
from tests.support.nodes import model_config, say, workflow
from tests.support.replies import Reply, call, failure
from tests.support.servers import ON_BOTH_DATABASES, wait_until

LONG = "seven, " * 5000
"""10,000 tokens, by the estimate. At the prices below that is a dollar as input, and ten as output."""
A_DOLLAR = pytest.approx(1, abs=0.05)
BROKEN = Reply("Half", cut="abruptly", usage=None)


def priced(provider, agent=None, model=None, **limits):
    prices = {"gpt-4o-mini": {"input": 100, "output": 1000}}
    return workflow(model_config(provider, prices=prices, **(model or {})), agent, limits=limits)


def today(server):
    (row,) = server.api.get("/usage").json()
    return row


@pytest.fixture
def stopped(server, provider, gate):
    """A long request that was stopped before its reply, under a daily limit of 50 cents."""
    server.put(priced(provider, daily_cost_usd=0.5))
    provider.script(Reply("lost", hold=gate))
    run = server.send(LONG, wait=False)
    provider.wait_for(1)
    return server.api.post(f"/runs/{run['run_id']}/stop").json()


@ON_BOTH_DATABASES
def test_a_stopped_call_counts_for_the_daily_limit(server, stopped):
    assert server.api.post("/workflows/helper/runs", json={"text": "hi"}).status_code == 429


def test_the_estimate_is_shown_everywhere_and_apart_from_what_was_measured(server, stopped):
    exported = server.api.get("/usage", params={"format": "csv"}).content.decode("utf-8-sig")
    (limit,) = server.api.get("/usage/limits").json()
    for shown in (stopped["usage"], today(server), *csv.DictReader(exported.splitlines())):
        assert float(shown["estimated_cost_usd"]) == A_DOLLAR
        assert int(shown["estimated_tokens"]) == pytest.approx(10_000, abs=500)
        assert [float(shown[measured]) for measured in ("llm_calls", "total_tokens", "cost_usd")] == [0, 0, 0]
    assert limit["used"] == A_DOLLAR
    assert limit["estimated"] == limit["used"]


def test_the_line_for_people_says_what_is_an_estimate():
    usage = Usage(llm_calls=1, cost_usd=1, interrupted_calls=1, estimated_tokens=2000, estimated_cost_usd=2)
    assert usage.describe().endswith("1 cut off and estimated at 2,000 tokens · $1.00 plus an estimated $2.00")


def test_a_client_that_hangs_up_is_booked(server, provider, gate):
    server.put(priced(provider))
    provider.script(Reply("lost", hold=gate))
    body = {"model": "helper", "stream": True, "messages": [{"role": "user", "content": LONG}]}
    with httpx.stream("POST", f"{server.url}/v1/chat/completions", json=body, headers=server.api.headers):
        provider.wait_for(1)
    server.runs(1)
    assert today(server)["estimated_cost_usd"] == A_DOLLAR


async def test_the_time_limit_books_what_was_streamed(send, provider, gate):
    provider.script(Reply("seven, " * 50, stall=gate, usage=None))
    run = await send(priced(provider, {"max_seconds": 3}, {"timeout_seconds": 60}), LONG)
    assert run.usage.estimated_cost_usd == pytest.approx(1.1, abs=0.05)


@pytest.mark.parametrize(
    ("agent", "limits"),
    [({"max_cost_usd": 0.5}, {}), ({"max_total_tokens": 5000}, {}), ({}, {"daily_cost_usd": 0.5})],
)
async def test_a_broken_stream_is_not_retried_past_a_limit(send, provider, agent, limits):
    provider.script(BROKEN)
    assert (await send(priced(provider, agent, **limits), LONG)).ending == "limit"


async def test_a_silent_call_is_booked_and_does_not_hold_up_its_retry(send, provider, storage, gate):
    provider.script(Reply("lost", hold=gate), "Whole.")
    run = await send(priced(provider, {"max_seconds": 30}, {"timeout_seconds": 2}, daily_cost_usd=5), LONG)
    (day,) = usage_by(storage.database, "day", None, None, None)
    assert run.output == "Whole."
    assert day.estimated_cost_usd == A_DOLLAR
    assert day.total_tokens == 110


async def test_a_request_that_was_turned_down_costs_nothing(send, provider):
    provider.script(failure(429), failure(400))
    assert (await send(priced(provider), LONG)).usage.estimated_tokens == 0


@ON_BOTH_DATABASES
def test_a_call_that_a_kill_cut_off_is_booked_before_it_is_made_again(server, provider, gate):
    server.put(priced(provider, daily_cost_usd=1.5))
    provider.script(Reply("seven, " * 500, stall=gate, usage=None))
    run = server.send(LONG, wait=False)
    streamed = ""
    for _, event in server.events(run):
        if len(streamed := streamed + event.get("text", "")) >= 3400:
            break
    server.restart()
    assert server.run(run)["ending"] == "limit"
    assert 1.7 < today(server)["estimated_cost_usd"] < 2.05


def test_a_killed_call_is_booked_though_its_run_cannot_go_on(server, provider, gate):
    server.restart(OPENAI_API_KEY="sk-soon-to-be-gone", OPENAI_BASE_URL=provider.url)
    server.put(workflow({"model": "gpt-4o"}))
    provider.script(Reply("lost", hold=gate))
    run = server.send(LONG, wait=False)
    provider.wait_for(1)
    server.restart(OPENAI_API_KEY="", OPENAI_BASE_URL="")
    assert server.run(run)["status"] == "failed"
    assert today(server)["estimated_tokens"] == pytest.approx(10_000, abs=500)


def hold_route(provider, path, gate):
    """Returns an event that is set once the request has arrived."""
    arrived, answer = threading.Event(), provider.routes[path]

    def held(*request):
        arrived.set()
        gate.wait(60)
        return answer(*request)

    provider.routes[path] = held
    return arrived


@pytest.mark.parametrize("model", ["whisper-1", "gpt-4o-transcribe"])
def test_a_transcription_is_estimated_from_its_recording(build, provider, gate, model):
    hold_route(provider, "/v1/audio/transcriptions", gate)
    a_minute = b"OggS".ljust(240_000, b"\0")
    result = build(transcription_model=model, max_seconds=2)(say(files={"voice.ogg": a_minute}))
    assert result["usage"]["estimated_cost_usd"] == pytest.approx(0.006)


def test_an_embedding_is_estimated_from_its_texts(server, provider, gate):
    arrived, document = (
        hold_route(provider, "/v1/embeddings", gate),
        workflow(model_config(provider), {}, ["knowledge"]),
    )
    embedding = {"embedding_model": "text-embedding-3-small", "base_url": provider.url}
    document["nodes"][-1]["config"] = {"texts": {"/a.md": "seven, " * 100}, **embedding}
    server.put(document)
    provider.script(call("search_knowledge", query="seven"))
    run = server.send(wait=False)
    wait_until(arrived.is_set)
    server.api.post(f"/runs/{run['run_id']}/stop")
    assert today(server)["estimated_tokens"] == pytest.approx(200, abs=20)
