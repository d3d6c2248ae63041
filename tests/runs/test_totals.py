"""Totals hold however many users a stranger poses as, and the owner hears when one is reached."""

import asyncio
import secrets

import httpx
import pytest
from sqlalchemy import update

from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.runs.usage.reached_totals import ReachedTotals
from deepnode.spec.errors import LimitError
from deepnode.spec.identity import Speaker
from deepnode.storage.tables import spending
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters, with_model
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.telegram import Bot, Person
from tests.support.telegram_api import BotApi


def at_four_dollars_a_call(provider, **limits):
    model = model_config(provider, prices={"gpt-4o-mini": {"input": 40_000, "output": 0}})
    return workflow(model, tools=["calculator"], limits=limits)


def count_as(storage, messages):
    """The only message so far stands for that many."""
    storage.database.change(update(spending).filter_by(model="").values(messages=messages))


@pytest.fixture
def stranger(send):
    return lambda document: send(document, speaker=Speaker(secrets.token_hex(4)), is_guest=True)


@ON_BOTH_DATABASES
async def test_guests_together_get_ten_dollars_and_the_others_go_on(send, stranger, provider, storage):
    document = at_four_dollars_a_call(provider, user_daily_messages=30)
    await send(document)
    guests = [await stranger(document) for _ in range(3)]
    await erase(Conversations(send.runs), "helper", guests[0].user)
    for _ in range(2):
        with pytest.raises(LimitError, match="Today's limit is reached"):
            await stranger(document)
    assert (await send(document)).ending == "answered"
    assert [row.amount for row in ReachedTotals(storage.database).untold()] == ["$10"]


async def test_one_guests_run_stops_at_the_total(stranger, provider, storage):
    provider.respond = lambda request: call("calculator", expression=f"{len(request.results)}+1")
    run = await stranger(at_four_dollars_a_call(provider))
    assert run.ending == "limit"
    assert run.usage.cost_usd == 12
    assert [row.amount for row in ReachedTotals(storage.database).untold()] == ["$10"]


async def test_the_default_makes_no_guest_wait_for_the_days_first_call(stranger, provider, gate):
    provider.script(Reply("Slow.", hold=gate))
    slow = asyncio.create_task(stranger(workflow(model_config(provider))))
    await asyncio.to_thread(provider.wait_for, 1)
    assert (await stranger(workflow(model_config(provider)))).output == "ok"
    assert not slow.done()
    gate.set()
    await slow


async def test_a_total_that_is_set_counts_everyone_and_replaces_the_defaults(send, stranger, provider):
    document = at_four_dollars_a_call(provider, daily_messages=5)
    await send(document)
    for _ in range(4):
        assert (await stranger(document)).ending == "answered"
    with pytest.raises(LimitError):
        await send(document)


def test_new_visitor_secrets_do_not_get_past_the_support_starters_total(server, provider, storage):
    unpriced = model_config(provider, "openai_compatible", model="mine")
    document = parse_document(with_model(starters()["support"], unpriced).encode())
    document["nodes"][0]["config"] = {"public": True}
    server.put(document)

    def visit():
        headers = {"x-visitor": secrets.token_hex(20)}
        return httpx.post(f"{server.url}/c/support/messages", json={"text": "hi"}, headers=headers)

    assert visit().is_success
    count_as(storage, 999)
    assert visit().is_success
    assert visit().status_code == 429
    used = {each["name"]: each["used"] for each in server.api.get("/usage/limits").json()}
    assert used["guests_daily_messages"] == 1000
    wait_until(lambda: "has reached its daily total of 1,000 messages" in server.log.read_text())


@pytest.mark.slow
def test_a_bot_that_is_open_to_everyone_has_a_total_and_its_owner_is_told_once(server, provider, storage):
    api = BotApi()
    try:
        owner = Bot(server, api, provider).start(allowed_users=[], owners=[7], allow_everyone=True)
        assert Person(api, 101).ask("hi") == "ok"
        count_as(storage, 1000)
        assert Person(api, 102).ask("hi").startswith("Today's limit is reached")
        assert "has reached its daily total of 1,000 messages" in owner.next().text
        assert Person(api, 103).ask("hi").startswith("Today's limit is reached")
        assert ReachedTotals(storage.database).untold() == []
        assert owner.ask("hi") == "ok"
    finally:
        api.close()
