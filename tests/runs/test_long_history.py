"""What indexes and sums make quick stays right."""

import sqlite3
import sys
import threading
import time
from contextlib import closing, contextmanager
from itertools import islice

import pytest
from sqlalchemy import select, update

from benchmarks import seeding
from benchmarks.seeding import LEAVERS, RARE_WORD, WORKFLOW
from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.runs.history import search_index
from deepnode.runs.history.conversation_list import ConversationList
from deepnode.runs.history.inbox import Inbox
from deepnode.runs.history.moving import move_runs
from deepnode.runs.history.pruning import delete_runs, prune_runs
from deepnode.runs.history.search_index import SEGMENT, SearchIndex, folded
from deepnode.runs.history.searching import mentions
from deepnode.runs.history.upkeep import catch_up
from deepnode.runs.history.user_list import UserList
from deepnode.runs.usage.report import usage_by
from deepnode.spec.identity import Speaker
from deepnode.storage.database import driver_of
from deepnode.storage.run_table import runs
from deepnode.storage.tables import search_bands, spending_sums, threads
from tests.support.servers import ON_BOTH_DATABASES, wait_until

RUNS = 3200
TEXTS = {7: "Die Straße nach ŁÓDŹ", 999: "我想退款，订单有问题", 1000: "ΟΔΟΣ مرحبا", 1001: f"{'long ' * 3000}pelican"}
SEARCHES = ["traß", "łódź STRAßE", "退款", "单", "订单有问", "οδος", "رحب", "ELICA", RARE_WORD[2:], "aver-3", "he", "%"]


@pytest.fixture
def database(storage):
    seeding.seed(storage, RUNS)
    return storage.database


def rewrite(database, position, **columns):
    database.change(update(runs).filter_by(position=position).values(columns))


def newest_first(database, *conditions):
    return database.rows(select(runs).where(*conditions).order_by(runs.c.position.desc()))


@contextmanager
def counting_steps(database):
    """Those of SQLite's virtual machine, which takes several for each row that it passes."""
    steps = []
    with database.connection() as connection:
        driver_of(connection).set_progress_handler(lambda: steps.append(1), 1)
        try:
            yield steps
        finally:
            driver_of(connection).set_progress_handler(None, 1)


def has_signature(database, position):
    own = select(search_bands.c.bits).filter_by(segment=position // SEGMENT)
    slices = (row.bits[start : start + 125] for row in database.rows(own) for start in range(0, 1000, 125))
    return any(int.from_bytes(each) >> position % SEGMENT & 1 for each in slices)


@ON_BOTH_DATABASES
async def test_a_search_finds_what_reading_every_run_finds(storage, database, send):
    for position, text in TEXTS.items():
        rewrite(database, position, text=text)
    rewrite(database, 500, status="waiting")
    await catch_up(storage)
    rewrite(database, 500, status="completed", output="A late pelican")
    assert len(SearchIndex(database).candidates(["pelican"])) == 3

    for search in SEARCHES:
        expected = [row.id for row in newest_first(database, mentions(search))]
        assert expected, search
        found = send.runs.history.recent(3, WORKFLOW, search=search)
        found += send.runs.history.recent(30, WORKFLOW, found[-1].run_id, search=search)
        assert [run.run_id for run in found] == expected[:33], search


@pytest.mark.parametrize("wanted", [{}, {"workflow_id": WORKFLOW}, {"workflow_id": WORKFLOW, "status": "completed"}])
async def test_finding_rated_runs_passes_over_no_others(database, send, wanted):
    rewrite(database, 5, rating="down", status="completed")
    with counting_steps(database) as steps:
        found = send.runs.history.recent(50, rating="down", **wanted)
    assert [run.rating for run in found] == ["down"]
    assert 0 < len(steps) < RUNS


@pytest.mark.parametrize("staff_of", [None, WORKFLOW])
async def test_the_inbox_passes_over_no_other_runs(database, send, staff_of):
    database.change(update(runs).values(status="completed", needs_review=False))
    rewrite(database, 5, rating="down", rating_review="open")
    inbox = Inbox(send.runs, staff_of)
    with counting_steps(database) as steps:
        assert inbox.version().startswith("1-")
        assert inbox.count() == 1
        [entry] = inbox.page(10, None)
        assert inbox.needs_of(WORKFLOW, Speaker(entry.user, entry.chat)).count == 1
    assert 0 < len(steps) < RUNS


def test_every_way_to_capitalise_a_letter_is_folded_alike():
    letters = [letter for letter in map(chr, range(sys.maxunicode)) if letter.swapcase() != letter or letter.istitle()]
    assert [
        each for each in letters if len(set(map(folded, (each, each.lower(), each.upper(), each.title())))) > 1
    ] == []


@ON_BOTH_DATABASES
@pytest.mark.parametrize("search", ["", "the", "generator"])
async def test_pages_of_conversations_add_up_to_all_of_them(storage, database, search):
    await catch_up(storage)
    rewrite(database, 3200, is_cleared=True)
    rewrite(database, 1, updated_at=time.time())
    shown = sorted(newest_first(database, ~runs.c.is_cleared), key=lambda row: -row.updated_at)
    matching = {row.conversation_id for row in newest_first(database, ~runs.c.is_cleared, mentions(search))}
    turns = {}
    for row in shown:
        if row.conversation_id in matching:
            turns[row.user_id, row.chat_id] = turns.get((row.user_id, row.chat_id), 0) + 1

    listed = ConversationList(database, WORKFLOW)
    pages = [each for offset in range(0, 1200, 400) for each in listed.page(400, offset, search)]
    assert [((each.user, each.chat), each.turns) for each in pages] == list(turns.items())


@ON_BOTH_DATABASES
async def test_users_come_latest_first_and_outlast_their_runs(storage, database):
    everyone = list(dict.fromkeys(row.user_id for row in newest_first(database)))
    assert prune_runs(storage, time.time() - 5 * 24 * 3600, dry_run=False)
    await catch_up(storage)
    known = UserList(storage, WORKFLOW)
    assert list(islice(known.users(), 300)) == everyone[:300]
    assert sorted(known.users()) == sorted(everyone)
    assert list(known.users(everyone[-1][-8:].upper())) == [everyone[-1]]
    assert sorted(known.users("eaver")) == LEAVERS
    assert [each.chat for each in known.speakers(LEAVERS[0])] == [f"visit-{number}" for number in range(4)]


@ON_BOTH_DATABASES
async def test_forgetting_and_pruning_leave_no_signature(storage, database, send):
    await catch_up(storage)
    theirs = [row.position for row in newest_first(database, runs.c.user_id == LEAVERS[0], runs.c.position > SEGMENT)]
    assert all(has_signature(database, position) for position in [1, *theirs])
    await erase(Conversations(send.runs), WORKFLOW, LEAVERS[0])
    assert not any(has_signature(database, position) for position in theirs)
    await catch_up(storage)
    assert not any(has_signature(database, position) for position in theirs)
    assert has_signature(database, 1)
    prune_runs(storage, time.time() - 5 * 24 * 3600, dry_run=False)
    assert not has_signature(database, 1)


@ON_BOTH_DATABASES
def test_a_run_that_is_erased_while_it_is_indexed_leaves_no_signature(storage, database, monkeypatch):
    (first,), bands = newest_first(database, runs.c.position == 1), search_index._bands

    def erase_meanwhile(rows):
        delete_runs(storage, {first.id: first.conversation_id})
        return bands(rows)

    monkeypatch.setattr(search_index, "_bands", erase_meanwhile)
    SearchIndex(database).add(0)
    assert not has_signature(database, 1)


@ON_BOTH_DATABASES
async def test_usage_is_the_same_once_it_is_summed_and_moves_with_its_workflow(storage, database):
    def report(workflow_id):
        return [usage_by(database, by, workflow_id, None, None) for by in ("day", "model", "user")]

    before = report(WORKFLOW)
    await catch_up(storage)
    assert database.rows(select(spending_sums))
    assert report(WORKFLOW) == report(None) == before
    assert usage_by(database, "user", None, None, None, count=5, offset=2) == before[2][2:7]
    with database.unhurried():
        move_runs(database, WORKFLOW, "moved")
    assert (report("moved"), report(WORKFLOW)) == (before, [[], [], []])


def test_a_server_indexes_what_it_finds(storage, database, server):
    wait_until(lambda: len(SearchIndex(database).candidates(["pelican"])) == 3)
    wait_until(lambda: database.rows(select(spending_sums)))
    users = server.api.get(f"/workflows/{WORKFLOW}/users", params={"search": "webhook", "limit": 1}).json()
    assert [(each["user"], len(each["chats"])) for each in users] == [("webhook", 100)]


def test_others_write_while_the_log_waits_for_a_reader_to_let_go(storage, home):
    def write(name):
        storage.database.put(threads, {"id": name, "conversation_id": name, "node_id": "agent"})

    write("first")
    with closing(sqlite3.connect(home / "deepnode.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM threads").fetchall()
        log, scrubbing = home / "deepnode.db-wal", threading.Thread(target=storage.backend.scrub)
        size = log.stat().st_size
        scrubbing.start()
        wait_until(lambda: log.stat().st_size > size)
        write("second")
        assert scrubbing.is_alive()
    scrubbing.join()
    assert log.stat().st_size == 0
