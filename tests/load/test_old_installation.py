"""With four times the history, a list, a message and erasing take the database no more work."""

import time
from contextlib import closing
from datetime import date, timedelta
from itertools import islice

from benchmarks import seeding
from benchmarks.seeding import LEAVERS, RARE_WORD, RUNS_A_DAY, WORKFLOW
from deepnode import Storage
from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.runs.history.conversation_list import ConversationList
from deepnode.runs.history.pruning import erase_idle_conversations, prune_conversations, prune_runs
from deepnode.runs.history.upkeep import catch_up
from deepnode.runs.history.user_list import UserList
from deepnode.runs.service import Runs
from deepnode.runs.usage.report import usage_by
from tests.storage.upgrading import connect
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.work import counting_work

DAY = 24 * 3600


def tasks_in(storage, count):
    """Each returns something true if it has done its job."""
    database, history, users = storage.database, Runs(storage).history, UserList(storage, WORKFLOW)
    conversations, lately = ConversationList(database, WORKFLOW), date.today() - timedelta(3)

    def age_of_oldest(runs):
        return time.time() - 600 - (count - runs) * DAY / RUNS_A_DAY

    return {
        "runs": lambda: history.recent(50, WORKFLOW),
        "failed runs": lambda: history.recent(50, WORKFLOW, status="failed"),
        "waiting runs": lambda: history.recent(50, WORKFLOW, status="waiting") == [],
        "a common word": lambda: history.recent(50, WORKFLOW, search="the"),
        "a rare word": lambda: len(history.recent(50, WORKFLOW, search=RARE_WORD)) == 4,
        "an absent word": lambda: history.recent(50, WORKFLOW, search="鹈鹕 pelican") == [],
        "conversations": lambda: conversations.page(50, 50),
        "conversations with a common word": lambda: conversations.page(50, search="the"),
        "conversations with a rare word": lambda: len(conversations.page(50, search=RARE_WORD)) == 4,
        "a user's conversations": lambda: len(ConversationList(database, WORKFLOW, LEAVERS[0]).page(50)) == 4,
        "users": lambda: [users.speakers(each, 5) for each in islice(users.users(), 3)],
        "usage by day": lambda: usage_by(database, "day", None, lately, None),
        "usage by user": lambda: usage_by(database, "user", None, lately, None, count=400),
        "usage of all time": lambda: usage_by(database, "model", WORKFLOW, None, None),
        "retention": lambda: erase_idle_conversations(storage, WORKFLOW, age_of_oldest(18)),
        "pruning runs": lambda: prune_runs(storage, age_of_oldest(60), dry_run=False),
        "pruning conversations": lambda: prune_conversations(storage, age_of_oldest(60), dry_run=False) == 0,
    }


async def work_with(count, home, database_url):
    if database_url:
        with connect(home, database_url) as connection:
            # It would rather read all of a table that is as small as these.
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET enable_seqscan = off")
    with closing(Storage(home, database_url=database_url)) as storage, counting_work(database_url) as work_so_far:
        seeding.seed(storage, count, has_schedule=False)
        await catch_up(storage)
        seeding.settle(storage)
        work = {}
        for name, task in tasks_in(storage, count).items():
            before = work_so_far()
            assert task(), name
            work[name] = work_so_far() - before
        before = work_so_far()
        assert (await erase(Conversations(Runs(storage)), WORKFLOW, LEAVERS[1])).runs == 20
        return work | {"forgetting": work_so_far() - before}


@ON_BOTH_DATABASES
async def test_the_work_does_not_grow_with_the_history(request, tmp_path, database_url, monkeypatch):
    # A small file is rewritten after Forget, and none that an old installation has.
    monkeypatch.setattr("deepnode.storage.sqlite._LARGEST_REWRITTEN", 0)
    other_url = database_url and request.getfixturevalue("postgres").new_database()
    young = await work_with(3_900, tmp_path / "young", database_url)
    old = await work_with(15_900, tmp_path / "old", other_url)
    assert {name: (young[name], old[name]) for name in young if old[name] > 1.5 * young[name] + 500} == {}
