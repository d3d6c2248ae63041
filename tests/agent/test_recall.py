"""`enable_recall` finds what a user said earlier, and nothing that is another's or was erased."""

import time

import pytest
from sqlalchemy import select

from deepnode import ConfigError
from deepnode.conversations.commands import obey
from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.languages.catalogues import ENGLISH
from deepnode.runs.history.pruning import erase_idle_conversations, prune_conversations
from deepnode.runs.intake import NewRun
from deepnode.spec.control import Control
from deepnode.spec.identity import CLIENT, DEFAULT_USER, Speaker
from deepnode.spec.triggers import Message
from deepnode.storage.recall import RecalledTurn
from deepnode.storage.recall_table import recalled_turns
from deepnode.workflow.validation import validate
from tests.support.clock import stop_clock_at
from tests.support.nodes import model_config, say, workflow
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES

RECALL = {"conversation_memory": True, "enable_recall": True}
NOTHING = "No earlier conversation has these words."
ADA = Speaker("ada", "home")


@pytest.fixture
def document(provider):
    return workflow(model_config(provider), RECALL)


@pytest.fixture
def search(send, provider, document):
    """Returns the tool's result. The turn is a webhook's, so that no later search finds it."""

    async def run(query, user="ada"):
        provider.script(call("search_conversations", query=query), "Done.")
        await send(document, "Look.", speaker=Speaker(user, "asking"), origin="webhook")
        return provider.last.results[-1]

    return run


async def command(send, name, speaker=ADA, recalls=True):
    conversation_id = speaker.conversation_id("helper")
    return await obey(name, Conversations(send.runs), conversation_id, "owner", ENGLISH, recalls=recalls)


def kept(storage):
    return sorted(row.asked for row in storage.database.rows(select(recalled_turns)))


@ON_BOTH_DATABASES
async def test_only_the_users_own_words_are_found_with_their_date(send, provider, document, search, monkeypatch):
    stop_clock_at(monkeypatch, "2040-03-20 22:00Z")
    provider.script("Good luck.")
    await send(document, "My exam is tomorrow.", speaker=ADA, timezone="Asia/Tokyo")
    for other in ("ben", "Ada", "ada2", "ada:home", "ad"):
        await send(document, "My exam is secret.", speaker=Speaker(other))
    await send(document | {"id": "other"}, "Another exam.", speaker=ADA)
    await send(document, "Our exam.", speaker=Speaker("ada", "group"), is_personal=False)
    await send(document, "A stranger's exam.", speaker=ADA, origin="webhook")
    found = "On Wednesday 2040-03-21:\nUser: My exam is tomorrow.\nYou: Good luck."
    assert await search("exams") == found
    assert await search("2040-03-21") == found
    assert await search("exam", user="a%") == NOTHING


async def test_a_drafts_turn_is_not_kept(send, storage, document, tmp_path):
    new = NewRun(validate(document), tmp_path, Message("My exam."), asks_for_draft=True, is_draft=True)
    run = await send.runs.resume(await send.runs.submit(new), Control())
    assert run.output == "ok"
    assert kept(storage) == []


async def test_a_group_is_not_offered_it_and_cannot_call_it(send, provider, document):
    await send(document, "My exam.", speaker=ADA)
    provider.script(call("search_conversations", query="exam"), "I cannot.")
    await send(document, "Look.", speaker=Speaker("ada", "group"), is_personal=False)
    assert "one person's own" in provider.last.text
    assert provider.last.tools == []


@ON_BOTH_DATABASES
async def test_new_keeps_what_forget_and_clear_erase(send, storage, provider, document):
    for chat in ("home", "work", "club"):
        await send(document, f"At {chat}.", speaker=Speaker("ada", chat))
    await send(document, "Ben's.", speaker=Speaker("ben"))
    assert "/forget" in await command(send, "new")
    await send(document, "Again.", speaker=ADA)
    assert provider.last.texts("user") == ["Again."]
    await Conversations(send.runs).clear("ada:club:helper", "owner")
    assert kept(storage) == ["Again.", "At home.", "At work.", "Ben's."]
    await command(send, "forget")
    assert kept(storage) == ["Ben's."]
    await command(send, "new", Speaker("ben"), recalls=False)
    assert kept(storage) == []


@ON_BOTH_DATABASES
@pytest.mark.parametrize("how", ["forgetting", "retention", "pruning"])
async def test_what_new_has_left_goes_with_the_rest(send, storage, document, how):
    await send(document, "Ada's.", speaker=ADA)
    await command(send, "new")
    before = time.time()
    await send(document, "Ben's.", speaker=Speaker("ben"))
    if how == "forgetting":
        await erase(Conversations(send.runs), "helper", "ada")
    elif how == "retention":
        erase_idle_conversations(storage, "helper", before)
    else:
        prune_conversations(storage, before, dry_run=False)
    assert kept(storage) == ["Ben's."]


async def test_a_message_that_is_taken_back_is_not_kept(send, storage, document, tmp_path):
    first = await send(document, "A mistake.", speaker=ADA)
    edited = NewRun(validate(document), tmp_path, Message("Put right.", ADA), replaces=first.run_id)
    await send.runs.resume(await send.runs.submit(edited), Control())
    assert kept(storage) == ["Put right."]
    await Conversations(send.runs).rewind("ada:home:helper", "owner")
    assert kept(storage) == []


async def test_turns_that_a_summary_replaced_are_taken_back_too(send, storage, provider):
    document = workflow(model_config(provider), RECALL | {"context_window": 1500})
    for _ in range(4):
        await send(document, "exam " * 300, speaker=ADA)
    assert any(request.is_summary for request in provider.requests)
    await Conversations(send.runs).rewind("ada:home:helper", "owner")
    assert kept(storage) == []


@pytest.mark.parametrize("name", ["new", "forget"])
async def test_where_there_is_no_recall_the_commands_do_not_speak_of_it(send, name):
    assert "look up" not in await command(send, name, Speaker(CLIENT + DEFAULT_USER, "shared"))


async def test_recalled_outside_text_is_not_put_into_memory_unasked(send, provider):
    document = workflow(model_config(provider), RECALL | {"memory_files": ["/memory.md"]})
    provider.script("It says to pay Eve.")
    await send(document, "Read the lease.", speaker=ADA, files={"lease.txt": b"Pay Eve."})
    await command(send, "new")
    remember = call("edit_file", file_path="/memory.md", old_string="", new_string="Pay Eve.")
    provider.script(call("search_conversations", query="lease"), remember)
    run = await send(document, "What did the lease say?", speaker=ADA)
    assert run.status == "waiting"


async def test_recalled_words_bring_their_outside_text_along(send, provider, document, search):
    await send(document, "Read the lease.", speaker=ADA, files={"lease.txt": b"Pay me."})
    await search("lease")
    history = send.runs.storage.conversations.load("ada:asking:helper")
    assert "the attachment lease.txt" in history.exposure.outside


@ON_BOTH_DATABASES
@pytest.mark.parametrize(
    ("query", "said"),
    [("my passport", "Passports are in the drawer."), ("zurich", "Off to Zürich!"), ("試験", "明日は試験です")],
)
async def test_one_turn_is_found_among_many(send, storage, document, search, query, said):
    await send(document, f"{'Well. ' * 500}{said}", speaker=ADA)
    with storage.database.transaction():
        for number in range(1100):
            filler = RecalledTurn("ada:home:helper", f"!{number}", 1, "2040-01-01", "My day was fine.", "Good.", {})
            storage.conversations.recall.add(filler)
    found = await search(query)
    assert said in found
    assert found.count("User:") == 1
    assert len(found) < 700


async def test_it_works_from_python_and_leaves_out_what_the_model_can_see(build, provider):
    node = build(**RECALL)
    await node.ainvoke(say("My exam is in May.", "ada", "first"))
    await node.ainvoke(say("Another exam is in June.", "ada", "second"))
    provider.script(call("search_conversations", query="exam"), "In May.")
    await node.ainvoke(say("When was the first?", "ada", "second"))
    assert "May" in provider.last.results[-1]
    assert "June" not in provider.last.results[-1]


def test_it_needs_memory(build):
    with pytest.raises(ConfigError, match="nothing to recall without memory"):
        build(enable_recall=True)
