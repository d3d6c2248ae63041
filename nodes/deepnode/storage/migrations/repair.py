"""Repairs a SQLite database whose upgrade an earlier deepnode left unfinished.

Up to format 10, each statement of an upgrade was committed by itself. So a database can hold the first statements
of the revision after the one that it names. No deepnode could open it, so nothing has been written since.
Later revisions need no entry here.
"""

from dataclasses import dataclass, field

from alembic import op
from sqlalchemy import inspect, text

from deepnode.storage.migrations.versions import v4_channels, v5_contents


@dataclass(frozen=True)
class _Additions:
    tables: tuple[str, ...] = ()
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By table."""
    indexes: tuple[str, ...] = ()
    """Those on the added columns."""


_TELEGRAM_TABLES = ("bots", "inbox", "turns", "questions", "outbox", "strangers", "moved_chats")
_CHANNEL_TABLES = ("triggers", "inbox", "deliveries", "questions", "outbox", "trigger_notes")
# These revisions only add, so they are taken back and then run again.
_ADDITIONS = {
    "2": _Additions(tables=tuple(f"telegram_{name}" for name in _TELEGRAM_TABLES)),
    "3": _Additions(columns={"runs": ("payload",)}),
    "6": _Additions(tables=("node_usage",), columns={"run_requests": ("extends",)}),
    "7": _Additions(tables=("workflow_history",), columns={"runs": ("replaces", "all_decisions")}),
    "8": _Additions(
        tables=("reservations", "spending"),
        columns={
            "runs": ("is_guest", "awaits_owner", "expires_at", "sender_name", "joined_to", "joined_node", "answers")
        },
    ),
    "9": _Additions(
        tables=("addresses", "schedules"),
        columns={"runs": ("origin", "parent_id", "subagent", "has_tasks", "deliver_at")},
        indexes=("ix_runs_parent_id", "ix_runs_deliver_at"),
    ),
    "10": _Additions(tables=("access_keys",), columns={"runs": ("history", "is_passing", "collected")}),
}


def repair_interrupted_upgrade() -> None:
    """Leaves the database exactly at a revision. One that already is stays as it is."""
    migration = op.get_context()
    current = migration.get_current_revision()
    if migration.dialect.name != "sqlite" or current is None:
        return
    following = str(int(current) + 1)
    if following in _ADDITIONS:
        _take_back(_ADDITIONS[following])
    elif following == v4_channels.revision and _has_table("triggers"):
        _finish_channels()
        _stamp(following)
    elif following == v5_contents.revision and _has_table("contents"):
        _finish_contents()
        _stamp(following)


def _has_table(name: str) -> bool:
    return inspect(op.get_bind()).has_table(name)


def _has_column(table: str, name: str) -> bool:
    return any(column["name"] == name for column in inspect(op.get_bind()).get_columns(table))


def _stamp(revision: str) -> None:
    op.execute(text("UPDATE alembic_version SET version_num = :revision").bindparams(revision=revision))


def _take_back(additions: _Additions) -> None:
    for table in additions.tables:
        op.drop_table(table, if_exists=True)
    for index in additions.indexes:
        op.drop_index(index, if_exists=True)
    for table, columns in additions.columns.items():
        for column in columns:
            if _has_column(table, column):
                op.drop_column(table, column)


def _finish_channels() -> None:
    """Runs revision 4 again on the old tables that are left, and then adds the rows that it had already moved."""
    begun = [table for table in _CHANNEL_TABLES if _has_table(table)]
    for table in begun:
        op.execute(f"CREATE TABLE moved_{table} AS SELECT * FROM {table}")
        op.drop_table(table)
    for name in _TELEGRAM_TABLES:
        # An empty stand-in for one that is gone, with every column that the revision asks for by name.
        columns = "bot_id, user_id, name, username, at, chat_id, first_id"
        op.execute(f"CREATE TABLE IF NOT EXISTS telegram_{name} ({columns})")
    v4_channels.upgrade()
    for table in begun:
        op.execute(f"INSERT OR IGNORE INTO {table} SELECT * FROM moved_{table}")
        op.drop_table(f"moved_{table}")


def _finish_contents() -> None:
    """Revision 5 empties each file's row as it goes, so it is carried on from where it stopped."""
    for table in ("files", "outbox"):
        _settle_copy(table)
    if not _has_column("files", "digest"):
        op.drop_table("contents")
        op.drop_table("content_pieces", if_exists=True)
        v5_contents.upgrade()
        return
    _drop_unfinished_content()
    if _has_column("files", "content"):
        _move_remaining_files()
    op.create_index("ix_files_digest", "files", ["digest"], if_not_exists=True)
    # The originals of these files go only once all are copied, so a copy that was begun can start again.
    if _has_column("outbox", "content"):
        op.execute("DELETE FROM files WHERE owner LIKE 'reply:%'")
        v5_contents._move_replies()
    op.create_index("ix_outbox_chat", "outbox", ["source", "chat", "position"], if_not_exists=True)
    if _has_table("store") and op.get_bind().scalar(text("SELECT 1 FROM store WHERE prefix LIKE 'deepnode-v1.%'")):
        op.execute("DELETE FROM files WHERE owner LIKE 'user:%'")
        v5_contents._move_users_files()


def _settle_copy(table: str) -> None:
    """To drop a column, Alembic copies the table, drops the original, and renames the copy."""
    copy = f"_alembic_tmp_{table}"
    if _has_table(table):
        op.drop_table(copy, if_exists=True)
    else:
        op.rename_table(copy, table)


def _drop_unfinished_content() -> None:
    """A file refers to its content only once all the pieces are stored, so the newest content may lack some."""
    connection = op.get_bind()
    newest = connection.execute(text("SELECT digest, key FROM contents ORDER BY rowid DESC LIMIT 1")).first()
    if newest and not connection.scalar(text("SELECT 1 FROM files WHERE digest = :digest"), {"digest": newest.digest}):
        connection.execute(text("DELETE FROM content_pieces WHERE key = :key"), {"key": newest.key})
        connection.execute(text("DELETE FROM contents WHERE key = :key"), {"key": newest.key})


def _move_remaining_files() -> None:
    connection = op.get_bind()
    for row in connection.scalars(text("SELECT rowid FROM files WHERE digest IS NULL")).all():
        content = connection.scalar(text("SELECT content FROM files WHERE rowid = :row"), {"row": row})
        emptied = {"row": row, "digest": v5_contents._keep(content)}
        connection.execute(text("UPDATE files SET digest = :digest, content = x'' WHERE rowid = :row"), emptied)
    with op.batch_alter_table("files") as table:
        table.drop_column("content")
        table.alter_column("digest", nullable=False)
