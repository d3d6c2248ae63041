"""The readers: their caps, their turns, and their lives."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from deepnode.kit import read_in_thread, text_of
from deepnode.plumbing.content import FileContent
from deepnode.plumbing.readers import pool
from deepnode.plumbing.readers.jobs import CapError, Caps
from deepnode.plumbing.readers.pool import StoppedError, in_reader, reading_for
from tests.support import reader_jobs
from tests.support.documents import docx

ROOT = Path(__file__).parents[2]
PAST_THE_QUICK_LANE = 300


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def readers(monkeypatch):
    """A pool that no other test has used."""
    monkeypatch.setattr(pool, "_pool", fresh := pool._Pool())
    yield fresh
    for reader in list(fresh.started):
        reader.kill()


@pytest.fixture
def hold(tmp_path):
    """Starts a job that lasts until `hold.go()`."""

    def work(user, megabytes):
        with reading_for(user):
            in_reader(reader_jobs.hold, str(tmp_path), user, megabytes)

    def start(user, megabytes=0):
        return threads.submit(work, user, megabytes)

    (tmp_path / "begun").touch()
    start.go, start.begun = (tmp_path / "go").touch, lambda: (tmp_path / "begun").read_text().split()
    with ThreadPoolExecutor(20) as threads:
        yield start
        start.go()


def test_short_plain_text_starts_no_process_and_documents_share_one(readers):
    assert text_of("Größe".encode("utf-16"), "a.txt") == "Größe"
    assert len(readers.started) == 0
    assert [text_of(docx(word)) for word in ("one", "two")] == ["one", "two"]
    assert len(readers.started) == 1


def test_a_reader_gets_no_secret_and_loads_none_of_the_heavy_libraries(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-needle")
    text_of(docx("Text"))
    facts = in_reader(reader_jobs.facts).value
    assert "needle" not in str(facts["environment"])
    assert "lxml" in facts["modules"]
    assert {"pydantic", "langchain_core", "sqlalchemy", "asyncio", "openpyxl", "PIL"}.isdisjoint(facts["modules"])


def test_a_job_that_outgrows_the_quick_lane_is_done_in_the_long_one():
    assert in_reader(reader_jobs.take, PAST_THE_QUICK_LANE).value == PAST_THE_QUICK_LANE


@pytest.mark.parametrize(
    ("job", "arguments", "seconds", "cause"),
    [
        (reader_jobs.take, [1100], 60, "limit of 1,024 MB of memory"),
        (reader_jobs.spin, [], 0.1, "longer than the limit of 0.1 s"),
        (reader_jobs.crash, [], 60, "crashed its reader"),
    ],
)
def test_a_job_that_passes_a_cap_is_refused_and_the_next_works(job, arguments, seconds, cause):
    with pytest.raises(CapError, match=cause):
        in_reader(job, *arguments, seconds=seconds)
    assert text_of(docx("Text")) == "Text"


def test_a_file_that_shrinks_while_it_is_read_is_an_error_and_no_hang(tmp_path):
    (file := tmp_path / "a.docx").write_bytes(docx("Text"))
    with pytest.raises(OSError, match="changed while it was read"):
        text_of(FileContent(file.stat().st_size + 1, lambda: file.open("rb")))


def test_a_small_file_is_read_while_heavy_ones_fill_the_long_lane(readers, hold):
    heavy = [hold(user, PAST_THE_QUICK_LANE) for user in ("ann", "bob", "cy") for _ in range(2)]
    wait_until(lambda: len(hold.begun()) == 2 and len(readers.long.waiting) == 4)
    assert text_of(docx("Small")) == "Small"
    assert len(set(hold.begun())) == 2
    assert not any(each.done() for each in heavy)
    assert sum(reader.is_alive for reader in list(readers.started)) == 3


def test_users_take_turns(readers, hold, monkeypatch):
    monkeypatch.setattr(pool, "PLACES_PER_LANE", 1)
    monkeypatch.setattr(pool, "QUICK", Caps(256, 60))
    jobs = []
    for user in ("ann", "ann", "ann", "bob", "bob", "cy"):
        jobs.append(hold(user))
        wait_until(lambda: len(readers.quick.waiting) + len(readers.quick.running) == len(jobs))
    hold.go()
    wait_until(lambda: all(each.done() for each in jobs))
    assert hold.begun() == ["ann", "bob", "cy", "ann", "bob", "ann"]


async def test_cancelling_kills_the_reader_and_drops_the_jobs_that_wait(readers, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "QUICK", Caps(256, 3600))
    errors = []

    def spin():
        try:
            in_reader(reader_jobs.spin, str(tmp_path / "pid"), seconds=3600)
        except Exception as error:
            errors.append(type(error))

    with reading_for("ann"):
        tasks = [asyncio.create_task(read_in_thread(spin)) for _ in range(3)]
        await asyncio.to_thread(wait_until, lambda: (tmp_path / "pid").exists() and len(readers.quick.waiting) == 2)
        for task in reversed(tasks):
            task.cancel()
        await asyncio.to_thread(wait_until, lambda: len(errors) == 3)
    assert errors == [StoppedError] * 3
    assert has_ended(int((tmp_path / "pid").read_text()))


def test_an_idle_reader_ends(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    pid = in_reader(reader_jobs.facts).value["pid"]
    wait_until(lambda: not psutil.pid_exists(pid))
    assert in_reader(reader_jobs.facts).value["pid"] != pid


def test_an_idle_reader_that_was_killed_is_replaced():
    os.kill(pid := in_reader(reader_jobs.facts).value["pid"], signal.SIGKILL)
    wait_until(lambda: has_ended(pid))
    assert in_reader(reader_jobs.take, 1, seconds=1).value == 1


def script(folder, body):
    """A program with no `__main__` guard."""
    (file := folder / "script.py").write_text(
        f"import os, sys\nsys.path.append({str(ROOT)!r})\n"
        "from deepnode.plumbing.readers import jobs, pool\nfrom tests.support import reader_jobs\n" + body
    )
    return [sys.executable, str(file)]


def test_a_busy_reader_ends_when_its_parent_is_killed(tmp_path):
    body = f"pool.QUICK = jobs.Caps(256, 3600)\npool.in_reader(reader_jobs.spin, '{tmp_path}/pid', seconds=3600)"
    with subprocess.Popen(script(tmp_path, body)) as parent:
        wait_until((tmp_path / "pid").exists)
        parent.kill()
    reader = int((tmp_path / "pid").read_text())
    try:
        wait_until(lambda: has_ended(reader))
    finally:
        if not has_ended(reader):
            os.kill(reader, signal.SIGKILL)
    assert parent.returncode == -signal.SIGKILL


def test_a_script_runs_once_and_its_fork_has_readers_of_its_own(tmp_path):
    body = """
def report():
    print(pool.in_reader(reader_jobs.facts).value["pid"], flush=True)
report()
if not os.fork():
    report()
    os._exit(0)
os.wait()
report()
"""
    first, in_fork, later = subprocess.check_output(script(tmp_path, body), timeout=120).split()
    assert first == later != in_fork


def test_the_unread_rest_of_a_file_is_never_taken_for_a_request(tmp_path):
    marker, file = tmp_path / "made by the file", tmp_path / "large.txt"
    with file.open("wb") as written:
        written.write(f"cos\nmkdir\n(V{marker}\ntR.".encode())  # As a pickle, it would make this folder.
        written.truncate(250 * 2**20)
    size = in_reader(reader_jobs.size_of, content=FileContent(file.stat().st_size, lambda: file.open("rb"))).value
    assert size == 250 * 2**20
    assert not marker.exists()
