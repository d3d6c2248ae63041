"""Database format 5: a file's bytes are stored once, by their hash, wherever the file is used."""

import base64
import hashlib
import json
import time

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary, inspect, text

from deepnode.storage.columns import AnyText

revision = "5"
down_revision = "4"

_PIECE_BYTES = 512 * 1024
_ADD_FILE = text("INSERT INTO files (owner, path, size, digest) VALUES (:owner, :path, :size, :digest)")


def upgrade() -> None:
    """Rows are read one at a time, since each may hold a large file."""
    op.create_table(
        "contents", Column("digest", AnyText, primary_key=True), Column("key", AnyText, nullable=False, index=True)
    )
    op.create_table(
        "content_pieces",
        Column("key", AnyText, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("piece", LargeBinary, nullable=False),
    )
    _move_files()
    _move_replies()
    if inspect(op.get_bind()).has_table("store"):
        _move_users_files()


def _keep(content: bytes) -> str:
    connection, digest = op.get_bind(), hashlib.sha256(content).hexdigest()
    row = {"digest": digest, "key": f"{int(time.time()):010x}{digest[:16]}"}
    if not connection.scalar(text("SELECT 1 FROM contents WHERE digest = :digest"), row):
        connection.execute(text("INSERT INTO contents VALUES (:digest, :key)"), row)
        for number, start in enumerate(range(0, len(content), _PIECE_BYTES)):
            piece = {**row, "number": number, "piece": content[start : start + _PIECE_BYTES]}
            connection.execute(text("INSERT INTO content_pieces VALUES (:key, :number, :piece)"), piece)
    return digest


def _add_file(owner: str, path: str, content: bytes) -> None:
    op.get_bind().execute(_ADD_FILE, {"owner": owner, "path": path, "size": len(content), "digest": _keep(content)})


def _move_files() -> None:
    connection, this_one = op.get_bind(), "WHERE owner = :owner AND path = :path"
    op.add_column("files", Column("digest", AnyText))
    for row in map(dict, connection.execute(text("SELECT owner, path FROM files")).mappings().all()):
        digest = _keep(connection.execute(text(f"SELECT content FROM files {this_one}"), row).scalar_one())
        emptied = {**row, "digest": digest, "nothing": b""}
        connection.execute(text(f"UPDATE files SET digest = :digest, content = :nothing {this_one}"), emptied)
    with op.batch_alter_table("files") as table:
        table.drop_column("content")
        table.alter_column("digest", nullable=False)
    op.create_index("ix_files_digest", "files", ["digest"])


def _move_replies() -> None:
    connection = op.get_bind()
    for row in map(
        dict, connection.execute(text("SELECT source, id FROM outbox WHERE length(content) > 0")).mappings().all()
    ):
        content = connection.execute(text("SELECT content FROM outbox WHERE source = :source AND id = :id"), row)
        _add_file(f"reply:{row['id']}", "/", content.scalar_one())
    with op.batch_alter_table("outbox") as table:
        table.drop_column("content")


def _move_users_files() -> None:
    """They were in LangGraph's store, under deepnode-v1.SHELF.contents.WORKFLOW.USER."""
    connection = op.get_bind()
    ours = text("SELECT prefix, key FROM store WHERE prefix LIKE 'deepnode-v1.%.contents.%'")
    one = text("SELECT CAST(value AS TEXT) FROM store WHERE prefix = :prefix AND key = :key")
    for row in map(dict, connection.execute(ours).mappings().all()):
        _, shelf, _, workflow, user = row["prefix"].split(".")
        content = base64.b64decode(json.loads(connection.execute(one, row).scalar_one())["base64"])
        _add_file(f"user:{workflow}:{user}:{shelf}", row["key"], content)
    connection.execute(text("DELETE FROM store WHERE prefix LIKE 'deepnode-v1.%'"))
