"""A throwaway PostgreSQL on loopback, for the benchmarks and the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
import psycopg

from benchmarks.ports import free_port

HOW_TO_INSTALL = "PostgreSQL's server programs. Install Debian's postgresql, or micromamba for `make test-servers`."


def find_programs() -> Path | None:
    on_path = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    own = Path(__file__).parents[1] / ".tools/postgres/bin"
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), *on_path, own]
    return next((folder for folder in folders if (folder / "initdb").exists()), None)


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Postgres:
    def __init__(self, *settings: str) -> None:
        programs = find_programs()
        if programs is None:
            raise RuntimeError(f"Missing: {HOW_TO_INSTALL}")
        self._programs = programs
        self._settings = settings
        self._port = free_port()
        self._databases = 0
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))

    def __enter__(self) -> Self:
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=deepnode", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_failure: object) -> None:
        if (self._folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        settings = [f"port={self._port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings]
        options = " ".join(f"-c {setting}" for setting in settings)
        self._run("pg_ctl", "start", "--log", str(self._folder / "log"), "--options", options)

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--mode", "immediate")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers."""
        postmaster = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        postmaster.suspend()
        processes = [*postmaster.children(), postmaster]
        try:
            _signal(processes, signal.SIGSTOP)
            yield
        finally:
            _signal(processes, signal.SIGCONT)

    def new_database(self) -> str:
        """The URL of an empty one."""
        self._databases += 1
        root = f"postgresql://deepnode@127.0.0.1:{self._port}"
        with psycopg.connect(f"{root}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE deepnode_{self._databases}")
        return f"{root}/deepnode_{self._databases}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), "--pgdata", str(self._folder / "data"), *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
