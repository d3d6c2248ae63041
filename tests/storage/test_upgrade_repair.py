"""Up to format 10, an upgrade on SQLite committed each statement by itself. What it left unfinished still opens."""

import shutil
import time

import pytest
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine, event

from tests.storage.upgrading import contents_of, open_and_close, restore_old_data

REVISIONS = range(3, 11)


def upgrade_as_released(home, last_revision, after_statement):
    """Runs the released revisions with no transaction, and reports each statement of the last one."""
    config = Config()
    config.set_main_option("script_location", "deepnode.storage:migrations")
    scripts = ScriptDirectory.from_config(config)
    engine = create_engine(f"sqlite:///{home}/deepnode.db", isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection, Operations.context(MigrationContext.configure(connection)):
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        for revision in range(REVISIONS.start, last_revision):
            scripts.get_revision(str(revision)).module.upgrade()
            connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'")
        event.listen(connection, "after_cursor_execute", lambda _, __, statement, *___: after_statement(statement))
        scripts.get_revision(str(last_revision)).module.upgrade()


def unfinished_upgrades(folder, revision):
    """Data directories, by the statement after which the upgrade stopped. One that repeats counts once."""
    home, copies = folder / "upgrading", {}

    def keep_copy(statement):
        if statement not in copies and statement.split()[0] not in ("SELECT", "PRAGMA"):
            copies[statement] = shutil.copytree(home, folder / f"stopped-{len(copies)}")

    restore_old_data(home)
    upgrade_as_released(home, revision, keep_copy)
    return copies


@pytest.fixture
def upgraded_contents(home, monkeypatch):
    # Some rows hold the time at which they were upgraded.
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    restore_old_data(home)
    open_and_close(home)
    return contents_of(home)


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.slow
def test_an_upgrade_that_stopped_after_any_statement_is_finished(tmp_path, upgraded_contents, revision):
    unfinished = unfinished_upgrades(tmp_path, revision)
    assert unfinished
    for statement, home in unfinished.items():
        open_and_close(home)
        assert contents_of(home) == upgraded_contents, statement
