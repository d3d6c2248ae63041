"""A data directory and its databases, as SQL text in one compressed JSON file."""

import json
import lzma
import re
import sqlite3
import subprocess
import time
from contextlib import closing

from tests.release.installation import RECORDED

TELEGRAM_TABLES = ("bots", "inbox", "turns", "questions", "outbox")


def take(home, database_url=""):
    kept = [*home.glob("secret.key"), *home.glob("workspaces/**/*")]
    snapshot = {"files": {str(file.relative_to(home)): file.read_text() for file in kept if file.is_file()}}
    snapshot["sqlite"] = {file.name: _dump_sqlite(file) for file in home.glob("*.db")}
    return snapshot | {"postgres": _dump_postgres(database_url) if database_url else ""}


def _dump_sqlite(file):
    with closing(sqlite3.connect(file)) as connection:
        return "\n".join(connection.iterdump())


def _dump_postgres(url):
    from benchmarks.postgres import find_programs

    dump = subprocess.check_output([find_programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    # Commands for psql, and settings that only some versions know.
    return re.sub(r"^(\\(un)?restrict .*|SET \w+_timeout = 0;)\n", "", dump, flags=re.MULTILINE)


def load(name):
    return json.loads(lzma.decompress((RECORDED / f"{name}.json.xz").read_bytes()))


def restore(snapshot, home, database_url=""):
    # What a bot has not sent is dropped after 30 days, and the snapshot must not age.
    freshen = "".join(f"UPDATE telegram_{table} SET at = {time.time()};" for table in TELEGRAM_TABLES)
    home.mkdir(exist_ok=True)
    for name, text in snapshot["files"].items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    for name, dump in snapshot["sqlite"].items():
        with closing(sqlite3.connect(home / name)) as connection:
            connection.executescript(dump + (freshen if name == "deepnode.db" else ""))
    if database_url:
        import psycopg

        with psycopg.connect(database_url) as connection:
            connection.execute(f"{snapshot['postgres']}\nSET search_path = public; {freshen}")
