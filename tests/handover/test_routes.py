"""Replies and hand-overs over HTTP: in the Inbox, with bad input, from several people at once, and when erased."""

import asyncio
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import httpx
import pytest

from deepnode.conversations.erasing import erase
from deepnode.conversations.handovers import reply_as_person
from deepnode.conversations.service import Conversations
from deepnode.runs.handovers import PersonsReply
from deepnode.runs.history.pruning import erase_idle_conversations, prune_runs
from deepnode.runs.intake import NewRun
from deepnode.spec import limits
from deepnode.spec.errors import LimitError, NotFoundError, TooLargeError
from deepnode.spec.identity import Speaker
from deepnode.spec.triggers import Message
from deepnode.workflow import daily_limits
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.validation import validate
from tests.support.handover import HAND_OVER, PERSON_ASKED, Staff
from tests.support.nodes import made_public
from tests.support.replies import call, failure
from tests.support.servers import ON_BOTH_DATABASES


@pytest.fixture
def visitor(server):
    with httpx.Client(
        base_url=f"{server.url}/c/helper", headers={"x-visitor": secrets.token_hex(20)}, timeout=60
    ) as made:
        yield made


def inbox_count(server):
    return server.api.get("/inbox").json()["count"]


def test_the_inbox_says_who_has_it_and_when_the_customer_has_written_again(server, staff):
    with server.api.stream("GET", "/inbox/changes") as stream:
        changes = (line for line in stream.iter_lines() if line.startswith("data:"))
        next(changes)
        for step in (lambda: server.send("/person"), lambda: staff.reply("Yes?"), lambda: server.send("My order")):
            step()
            next(changes)
    assert inbox_count(server) == 1
    about = staff.handover()["handover"]
    assert (about["taken_by"], about["unanswered"], about["last_message"]) == ("owner", 1, "My order")
    staff.give_back()
    staff.give_back()
    assert inbox_count(server) == 0
    assert staff.notices() == ["asked", "given_back"]


@ON_BOTH_DATABASES
def test_many_at_once_make_one_hand_over_and_lose_nothing(server, provider, staff):
    provider.script("Hello.")
    server.send("Hi")
    steps = [lambda: server.send("/person"), lambda: staff.reply("Here."), lambda: staff.reply("Once.", key="same")] * 4
    with ThreadPoolExecutor(len(steps)) as threads:
        list(threads.map(lambda step: step(), steps))
    kinds = [run["kind"] for run in staff.conversation()]
    assert (kinds.count("handover"), kinds.count("reply"), kinds.count("message")) == (1, 5, 5)


def test_a_bad_reply_takes_nothing(server, provider, staff):
    assert staff.try_reply("Anyone?").status_code == 404
    provider.script("Hello.")
    server.send("Hi")
    assert "empty" in staff.try_reply("  ").json()["detail"]
    unknown_file = {"text": "Here", "files": ["nothing"]}
    assert server.api.post("/workflows/helper/conversation/replies", json=unknown_file).is_client_error
    assert staff.handover() is None
    staff.reply("One.", key="same")
    assert staff.try_reply("Another.", key="same").status_code == 409
    assert server.api.post(f"/runs/{staff.handover()['run_id']}/stop").status_code == 409


def test_a_guest_asks_while_a_call_waits_and_cannot_take_it_out_of_the_inbox(server, provider, support, visitor):
    server.put(made_public(support()))
    provider.script(call("refund", body="{}"))
    assert visitor.get("/conversation").json()["can_ask_for_person"] is True
    visitor.post("/messages", json={"text": "Refund me"}).raise_for_status()
    (refund,) = server.runs(1)
    for _ in range(2):
        visitor.post("/handover").raise_for_status()
    shown = visitor.get("/conversation").json()
    assert shown["is_with_person"] is True
    assert [turn["text"] for turn in shown["turns"]] == ["Refund me", ""]
    assert PERSON_ASKED in shown["turns"][-1]["remark"]
    assert server.run(refund)["approvals"] == refund["approvals"]

    staff = Staff.of(server, refund)
    before = [run["run_id"] for run in staff.conversation()]
    visitor.post(f"/runs/{refund['run_id']}/stop").raise_for_status()
    assert visitor.post(f"/runs/{staff.handover()['run_id']}/stop").status_code == 409
    assert visitor.delete("/conversation").status_code == 409
    assert [run["run_id"] for run in staff.conversation()] == before
    assert len(provider.requests) == 1


def test_a_message_from_before_it_is_not_stored_again_by_a_retry(server, provider, support, visitor):
    server.put(made_public(support()))
    provider.script(failure(400))
    visitor.post("/messages", json={"text": "Book it"})
    (failed,) = server.runs(1)
    Staff.of(server, failed).reply("I am on it.")
    assert visitor.post(f"/runs/{failed['run_id']}/retry").status_code == 409
    assert [run["text"] for run in server.runs()].count("Book it") == 1


def test_a_guest_cannot_ask_where_nobody_is_offered(server, support, visitor):
    server.put(made_public(support(enable_handover=False)))
    assert visitor.get("/conversation").json()["can_ask_for_person"] is False
    assert visitor.post("/handover").status_code == 409
    assert server.runs() == []


def test_a_guests_daily_limit_holds_and_replies_do_not_count(server, support, visitor):
    server.put(made_public(support()) | {"limits": {"user_daily_messages": 2}})
    visitor.post("/handover").raise_for_status()
    staff = Staff.of(server, server.runs()[0])
    for _ in range(3):
        staff.reply("Yes?")
    assert [visitor.post("/messages", json={"text": "Hello"}).status_code for _ in range(2)] == [202, 429]
    assert staff.handover()["handover"]["unanswered"] == 1


async def test_a_limit_in_dollars_neither_stops_messages_for_a_person_nor_lifts_their_cap(
    send, support, tmp_path, monkeypatch
):
    lowered = replace(daily_limits._GUESTS_MESSAGES_FOR_A_PERSON, most=2)
    monkeypatch.setattr(daily_limits, "_GUESTS_MESSAGES_FOR_A_PERSON", lowered)
    document = support() | {"limits": {"daily_cost_usd": 0}}
    conversations, workflow = Conversations(send.runs), validate(document)

    async def write(text, user):
        await conversations.send(NewRun(workflow, tmp_path, Message(text, Speaker(user), is_guest=True)))

    await write("/person", "ann")
    await write("Is anybody there?", "ann")
    with pytest.raises(LimitError):
        await write("/person", "bob")


@ON_BOTH_DATABASES
@pytest.mark.parametrize(
    "path", ["/workflows/helper/conversation", "/workflows/helper/user?user=local", "/workflows/helper"]
)
def test_clearing_forgetting_and_deleting_end_it_with_no_model_call(server, provider, staff, path):
    provider.script(call("refund", body="{}"))
    refund = server.send("Refund me")
    staff.reply("Let me see.")
    server.decide(refund, "reject").raise_for_status()
    staff.until_held(refund)
    server.api.delete(path).raise_for_status()
    assert inbox_count(server) == 0
    assert [run["kind"] for run in server.runs() if not run["ending"]] == []
    assert len(provider.requests) == 1


@pytest.mark.parametrize("role", ["member", "guest"])
def test_a_keys_program_is_told_of_the_hand_over_and_fetches_the_replies(server, provider, staff, role):
    def client():
        key = server.api.post("/keys", json={"name": "App", "workflow_id": "helper", "role": role}).json()["key"]
        return httpx.Client(base_url=server.api.base_url, headers={"authorization": f"Bearer {key}"}, timeout=60)

    provider.script(HAND_OVER)
    with client() as app, client() as another:
        run = app.post("/workflows/helper/runs?wait=true", json={"text": "A person, please"}).json()
        assert "passed on to a person" in run.get("view", run)["output"]
        Staff.of(server, server.runs()[0]).reply("Print this.", {"label.txt": b"a label"})
        notice, reply = app.get(f"/runs/{run['run_id']}/replies").json()
        assert PERSON_ASKED in notice["output"]
        assert reply["is_from_person"] is True
        assert reply["answer"] == "Print this."
        assert app.get(f"/runs/{reply['run_id']}/files", params={"path": "label.txt"}).content == b"a label"
        assert another.get(f"/runs/{run['run_id']}/replies").status_code == 404
        assert app.post("/workflows/helper/conversation/replies", json={"text": "I am staff"}).status_code == 403


@ON_BOTH_DATABASES
def test_pruning_and_retention_spare_it_only_while_it_stands(server, storage, staff):
    server.send("/person")
    staff.reply("Yes?")
    server.send("My order")
    said = [run["run_id"] for run in staff.conversation()[1:]]
    assert erase_idle_conversations(storage, "helper", time.time()) == 0
    prune_runs(storage, time.time(), dry_run=False)
    assert [run["run_id"] for run in staff.conversation()] == said
    staff.give_back()
    assert erase_idle_conversations(storage, "helper", time.time()) == 1
    assert server.runs() == []


async def test_a_guests_stored_bytes_are_limited_as_before(send, support, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_BYTES", 1000)
    asking = NewRun(validate(support()), tmp_path, Message("/person", is_guest=True))
    await Conversations(send.runs).send(asking)
    assert (await send(support(), files={"a.bin": b"a" * 600}, is_guest=True)).ending == "handed_over"
    with pytest.raises(TooLargeError):
        await send(support(), files={"b.bin": b"b" * 600}, is_guest=True)


@ON_BOTH_DATABASES
async def test_replies_that_race_forgetting_leave_nothing_of_the_user(send, storage, support):
    WorkflowLibrary(storage.database).save(support())
    await send(support())
    forgetting = asyncio.create_task(erase(Conversations(send.runs), "helper", "local"))
    with suppress(NotFoundError):
        while not forgetting.done():
            await reply_as_person(send.runs, "helper", Speaker(), PersonsReply("Grace", "Hello."))
            await asyncio.wait([forgetting], timeout=0.005)
    await forgetting
    assert send.runs.records.conversations_by_run("helper", "local") == {}


@ON_BOTH_DATABASES
async def test_a_reply_is_refused_if_its_workflow_has_just_been_deleted(send, storage, support):
    (library := WorkflowLibrary(storage.database)).save(support())
    latest = await send.runs.record((await send(support())).run_id)
    library.delete("helper")
    with pytest.raises(NotFoundError):
        await send.runs.reply(latest, PersonsReply("Grace", "Hello."), 24)
