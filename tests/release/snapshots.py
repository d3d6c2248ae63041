"""A data directory and its databases, as SQL text in one compressed JSON file."""

import base64
import json
import lzma
import re
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
FIRST_RELEASE = "fbb4f24"
"""Database format 2."""
SECOND_RELEASE = "cff33ca"
"""Database format 10."""
# What a bot has not sent is dropped after 30 days, and a snapshot must not age.
AGEING_TABLES = {
    FIRST_RELEASE: ("telegram_bots", "telegram_inbox", "telegram_turns", "telegram_questions", "telegram_outbox"),
    SECOND_RELEASE: ("triggers", "inbox", "deliveries", "questions", "outbox", "addresses"),
}


def take(home, database_url=""):
    kept = [*home.glob("secret.key"), *home.glob("workspaces/**/*")]
    snapshot = {"files": {str(file.relative_to(home)): file.read_text() for file in kept if file.is_file()}}
    snapshot["sqlite"] = {file.name: _dump_sqlite(file) for file in home.glob("*.db")}
    indexes = home.glob("knowledge/**/*.db")
    snapshot["indexes"] = {str(file.relative_to(home)): _copy_sqlite(file) for file in indexes}
    return snapshot | {"postgres": _dump_postgres(database_url) if database_url else ""}


def _dump_sqlite(file):
    with closing(sqlite3.connect(file)) as connection:
        return "\n".join(connection.iterdump())


def _copy_sqlite(file):
    """Python cannot dump a full-text index as SQL."""
    with closing(sqlite3.connect(file)) as connection:
        return base64.b64encode(connection.serialize()).decode()


def _dump_postgres(url):
    from benchmarks.postgres import find_programs

    dump = subprocess.check_output([find_programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    # Commands for psql, and settings that only some versions know.
    return re.sub(r"^(\\(un)?restrict .*|SET \w+_timeout = 0;)\n", "", dump, flags=re.MULTILINE)


def load(name, release=FIRST_RELEASE):
    return json.loads(lzma.decompress((RECORDED / release / f"{name}.json.xz").read_bytes())) | {"release": release}


def restore(snapshot, home, database_url=""):
    freshen = "".join(f"UPDATE {table} SET at = {time.time()};" for table in AGEING_TABLES[snapshot["release"]])
    home.mkdir(exist_ok=True)
    files = {name: text.encode() for name, text in snapshot["files"].items()}
    files |= {name: base64.b64decode(encoded) for name, encoded in snapshot.get("indexes", {}).items()}
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content)
    for name, dump in snapshot["sqlite"].items():
        with closing(sqlite3.connect(home / name)) as connection:
            connection.executescript(dump + (freshen if name == "deepnode.db" else ""))
    if database_url:
        import psycopg

        with psycopg.connect(database_url) as connection:
            connection.execute(f"{snapshot['postgres']}\nSET search_path = public; {freshen}")
