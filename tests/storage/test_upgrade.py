"""An upgrade happens whole or not at all."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from deepnode import StorageError
from deepnode.storage.database import FORMAT
from tests.storage import upgrading
from tests.storage.upgrading import connect, contents_of, open_and_close, restore_old_data
from tests.support.forking import run_module
from tests.support.servers import ON_BOTH_DATABASES, ROOT, postgres_server

pytestmark = ON_BOTH_DATABASES
KILOBYTE = 1024


@pytest.fixture
def postgres():
    """One for each test, since a server that has lost a disk fails whichever test next makes it write."""
    with postgres_server() as started:
        yield started


@pytest.fixture
def upgraded_contents(request, tmp_path, database_url, monkeypatch):
    """What an undisturbed upgrade makes of the old data."""
    # Some rows hold the time at which they were upgraded.
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    other_url = database_url and request.getfixturevalue("postgres").new_database()
    restore_old_data(tmp_path / "undisturbed", other_url)
    open_and_close(tmp_path / "undisturbed", other_url)
    return contents_of(tmp_path / "undisturbed", other_url)


def interrupt_upgrade(revision, signal_name):
    return run_module([upgrading.__name__, revision, signal_name], cwd=ROOT)


def test_a_kill_after_any_revision_leaves_the_old_data(home, database_url, upgraded_contents):
    restore_old_data(home, database_url)
    old_contents = contents_of(home, database_url)
    for revision in range(3, FORMAT + 1):
        killed = interrupt_upgrade(revision, "SIGKILL")
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert contents_of(home, database_url) == old_contents, f"killed after revision {revision}"
    open_and_close(home, database_url)
    assert contents_of(home, database_url) == upgraded_contents


def test_ctrl_c_leaves_the_old_data(home, database_url, upgraded_contents):
    restore_old_data(home, database_url)
    old_contents = contents_of(home, database_url)
    assert "KeyboardInterrupt" in interrupt_upgrade(FORMAT, "SIGINT").stderr
    assert contents_of(home, database_url) == old_contents
    open_and_close(home, database_url)
    assert contents_of(home, database_url) == upgraded_contents


class SmallDisk:
    def __init__(self, folder):
        self.folder, self._filler = folder, folder / "filler"

    def leave_free(self, size):
        self._filler.unlink(missing_ok=True)
        self._filler.write_bytes(bytes(shutil.disk_usage(self.folder).free - size))

    def clear(self):
        self._filler.unlink()


@pytest.fixture
def small_disk():
    # Not in pytest's own folder, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=False).returncode:
            pytest.skip("Only root can mount a small disk.")
        yield SmallDisk(Path(folder))
        subprocess.run(["umount", "--lazy", folder], check=True)


def keep_new_tables_in(folder, database_url):
    """PostgreSQL's log stays on the large disk, as the server would stop if it could not write that."""
    with closing(connect(None, database_url)) as connection:
        [(data_folder,)] = connection.execute("SHOW data_directory")
        folder.mkdir()
        os.chown(folder, Path(data_folder).stat().st_uid, -1)
        connection.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET default_tablespace = small")


def test_a_full_disk_leaves_the_old_data(small_disk, database_url, upgraded_contents):
    home = small_disk.folder / "home"
    restore_old_data(home, database_url)
    if database_url:
        keep_new_tables_in(small_disk.folder / "tablespace", database_url)
    old_contents = contents_of(home, database_url)
    for free in (64, 128, 192):
        small_disk.leave_free(free * KILOBYTE)
        with pytest.raises(StorageError, match=r"disk is full|No space left"):
            open_and_close(home, database_url)
        assert contents_of(home, database_url) == old_contents, f"with {free} kB free"
    small_disk.clear()
    open_and_close(home, database_url)
    assert contents_of(home, database_url) == upgraded_contents
