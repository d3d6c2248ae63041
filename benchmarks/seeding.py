"""Fills a storage with the history of an old installation, in bulk. The newest days are the same at every size."""

import json
import random
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pydoc_data.topics import topics
from typing import Any

from sqlalchemy import Table

from deepnode.runs.lifecycle import Lifecycle
from deepnode.spec.identity import Speaker
from deepnode.spec.usage import Usage
from deepnode.storage import tables
from deepnode.storage.database import driver_of
from deepnode.storage.run_table import runs
from deepnode.storage.storage import Storage

WORKFLOW = "bench"
RUNS_A_DAY = 550
VERSIONS = 300
LEAVERS = [f"leaver-{number}" for number in range(7)]
"""Each has 20 runs, in four conversations that are spread over the whole history."""
RARE_WORD = "A-48213"
"""It is in the first message of each of the first leaver's conversations."""

_TURNS = 5
_PROSE = " ".join(" ".join(topics.values()).split())


@dataclass(frozen=True)
class _Run:
    position: int
    speaker: Speaker
    at: float
    text: str
    output: str
    status: str

    @property
    def id(self) -> str:
        return f"{self.position * 2654435761 % 2**32:08x}{self.position:08x}"


def _speaker(age: int, *, has_schedule: bool) -> Speaker:
    """Most are visitors who come once. There are regulars, a webhook, and a schedule with one endless conversation."""
    conversation = age // _TURNS
    if has_schedule and conversation % 25 == 0:
        return Speaker("local")
    if conversation % 10 == 1:
        return Speaker("webhook", f"delivery-{age:012}")
    if conversation % 10 in (2, 3):
        return Speaker(f"regular-{conversation % 100}", f"chat-{conversation}")
    return Speaker(f"visitor/{conversation * 2654435761 % 2**32:08x}")


def _runs(count: int, *, has_schedule: bool) -> Iterator[_Run]:
    """The newest first."""
    chance, now = random.Random(1), time.time()
    leaving = {
        count * (2 * visit + 1) // 8 // _TURNS + place: Speaker(user, f"visit-{visit}")
        for visit in range(4)
        for place, user in enumerate(LEAVERS)
    }
    for age in range(count):
        speaker = leaving.get(age // _TURNS) or _speaker(age, has_schedule=has_schedule)
        start = chance.randrange(len(_PROSE) - 600)
        text = f"{_PROSE[start : start + 100]} A-{chance.randrange(50_000, 100_000)}"
        if speaker.user == LEAVERS[0] and age % _TURNS == _TURNS - 1:
            text = f"Where is my order {RARE_WORD}?"
        at, status = now - 600 - age * 86_400 / RUNS_A_DAY, "failed" if age % 50 == 7 else "completed"
        yield _Run(count - age, speaker, at, text, _PROSE[start + 100 : start + 600], status)


def _fill(storage: Storage, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
    """The values are as the driver takes them."""
    remaining = iter(rows)
    first = next(remaining)
    into = f"{table.name} ({', '.join(map(json.dumps, first))})"
    values = (tuple(row.values()) for row in chain([first], remaining))
    with storage.database.connection() as connection:
        driver = driver_of(connection)
        if not storage.is_shared:
            driver.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(first))})", values)
            return
        with driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
            for each in values:
                copy.write_row(each)


def _stored_run(storage: Storage) -> dict[str, Any]:
    """One as deepnode writes it, with every column."""
    names = ("workflow_id", "workflow_version", "conversation_id", "user_id", "sender_name", "trigger", "text")
    given = {**dict.fromkeys(names, ""), "base_dir": ".", "is_guest": False, "owner_decides": False}
    Lifecycle(storage.database).accept("model", "message", **given)
    with storage.database.connection() as connection:
        row = connection.exec_driver_sql("SELECT * FROM runs").one()._asdict()
        connection.exec_driver_sql("DELETE FROM runs")
    return row


def _run_row(run: _Run, count: int) -> dict[str, Any]:
    return {
        "position": run.position,
        "id": run.id,
        "workflow_id": WORKFLOW,
        "workflow_version": f"version-{(run.position - 1) * VERSIONS // count}",
        "conversation_id": run.speaker.conversation_id(WORKFLOW),
        "user_id": run.speaker.user,
        "chat_id": run.speaker.chat,
        "text": run.text,
        "output": run.output,
        "status": run.status,
        "ending": "answered" if run.status == "completed" else "failed",
        "created_at": run.at,
        "updated_at": run.at + 2,
    }


def _spending_rows(run: _Run) -> Iterator[dict[str, Any]]:
    day = time.strftime("%Y-%m-%d", time.gmtime(run.at))
    row = {"run_id": run.id, "day": day, "workflow_id": WORKFLOW, "user_id": run.speaker.user, "is_guest": False}
    row |= dict.fromkeys((*tables.SPENDING_COUNTS, *tables.SPENDING_COSTS), 0)
    yield row | {"node_id": "", "model": "", "messages": 1}
    used = {"input_tokens": 900, "output_tokens": 120, "llm_calls": 1, "cost_usd": 1 / 1024}
    yield row | {"node_id": "agent", "model": "instant", **used}


def seed(storage: Storage, count: int, *, has_schedule: bool = True) -> None:
    """The storage has no runs yet."""
    history = list(_runs(count, has_schedule=has_schedule))[::-1]
    began = {run.speaker.conversation_id(WORKFLOW): run.at for run in reversed(history)}
    thread_rows = (
        {"id": name, "conversation_id": name, "node_id": "agent", "workflow_id": WORKFLOW, "claimed_at": at}
        for name, at in began.items()
    )
    versions = ({"digest": f"version-{number}", "document": "{}"} for number in range(VERSIONS))
    usage = Usage(input_tokens=900, output_tokens=120, llm_calls=1).model_dump_json()
    with storage.database.unhurried(), storage.database.connection() as connection:
        if not storage.is_shared:
            connection.exec_driver_sql("PRAGMA cache_size = -500000")
        model = _stored_run(storage)
        _fill(storage, runs, (model | _run_row(run, count) for run in history))
        _fill(storage, tables.spending, chain.from_iterable(map(_spending_rows, history)))
        _fill(storage, tables.node_usage, ({"run_id": run.id, "node_id": "agent", "usage": usage} for run in history))
        _fill(storage, tables.threads, thread_rows)
        _fill(storage, tables.workflow_versions, versions)
        if storage.is_shared:
            connection.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('runs', 'position'), {count})")


def settle(storage: Storage) -> None:
    """Does what PostgreSQL would have done by itself over the months."""
    if storage.is_shared:
        with storage.database.connection() as connection:
            connection.exec_driver_sql("SET statement_timeout = 0")
            connection.exec_driver_sql("VACUUM ANALYZE")
