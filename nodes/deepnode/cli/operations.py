"""The commands for running an installation: `serve`, `worker`, `migrate` and `prune`."""

import time
from enum import StrEnum
from typing import Annotated

import typer

from deepnode.cli.console import out
from deepnode.plumbing.text import counted
from deepnode.spec.errors import InputError

app = typer.Typer()

_DAY = 24 * 3600


class LogFormat(StrEnum):
    AUTO = "auto"
    JSON = "json"
    PLAIN = "plain"


LogOption = Annotated[
    LogFormat, typer.Option(help="The log's format. `auto` is plain on a terminal, and JSON elsewhere.")
]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8765,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the canvas.")] = False,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Leave the runs to `deepnode worker`.")] = False,
    log_format: LogOption = LogFormat.AUTO,
) -> None:
    """Serve the canvas, the API and the triggers of active workflows."""
    from deepnode.cli.logs import start_log
    from deepnode.cli.serve import serve_until_stopped

    start_log(log_format)
    serve_until_stopped(host, port, open_browser=not no_browser, works=not no_worker)


@app.command()
def worker(
    concurrency: Annotated[int, typer.Option(min=1, help="How many runs it executes at once.")] = 50,
    drain_seconds: Annotated[float, typer.Option(min=0, help="How long its runs get to finish after SIGTERM.")] = 300,
    log_format: LogOption = LogFormat.AUTO,
) -> None:
    """Execute runs from the PostgreSQL at DEEPNODE_DATABASE_URL."""
    from deepnode.cli.logs import start_log
    from deepnode.cli.worker import work_until_stopped

    start_log(log_format)
    work_until_stopped(concurrency, drain_seconds)


@app.command()
def migrate() -> None:
    """Copy the data directory's databases into the empty PostgreSQL at DEEPNODE_DATABASE_URL."""
    from deepnode.runs.dispatch.setup import take_server_lock
    from deepnode.storage.copying import copy_storage
    from deepnode.storage.environment import Environment
    from deepnode.storage.storage import Storage

    if not Environment().database_url:
        raise InputError("Set DEEPNODE_DATABASE_URL to the PostgreSQL database to copy into.")
    _require_data_directory()
    source = Storage(database_url="")
    with take_server_lock(source):
        copied = copy_storage(source, Storage())
    counts = ", ".join(counted(copied[f"{noun}s"], noun) for noun in ("workflow", "run", "credential"))
    out.print(f"Copied {counts}, and all conversations and files.", soft_wrap=True)
    out.print(f"Keep {source.home}: it still holds files on disk, and any generated key and token.", soft_wrap=True)


@app.command()
def prune(
    runs: Annotated[float, typer.Option(min=0, metavar="DAYS", help="Remove runs that ended this long ago.")] = 30,
    conversations: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="Forget conversations with no turn for this long.")
    ] = 180,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what would be removed, and remove nothing.")
    ] = False,
) -> None:
    """Remove old runs and idle conversations. Runs that are under way or waiting are kept."""
    from deepnode.runs.history.pruning import prune_conversations, prune_runs
    from deepnode.storage.environment import Environment
    from deepnode.storage.storage import Storage

    if not runs + conversations >= 0:
        raise InputError("Give each age as a number of days.")
    if not Environment().database_url:
        _require_data_directory()
    storage, now = Storage(), time.time()
    removed = prune_runs(storage, now - runs * _DAY, dry_run=dry_run)
    forgotten = prune_conversations(storage, now - conversations * _DAY, dry_run=dry_run)
    verb = "Would remove" if dry_run else "Removed"
    counts = f"{counted(removed, 'run')} and {counted(forgotten, 'conversation')}"
    out.print(f"{verb} {counts} from {storage.database.name}.", soft_wrap=True)


def _require_data_directory() -> None:
    """Opening the storage would make a new one."""
    from deepnode.storage.environment import Environment
    from deepnode.storage.sqlite import DATABASE_FILE

    home = Environment().home.expanduser()
    if not (home / DATABASE_FILE).exists():
        raise InputError(f"There is no database in {home}. Check DEEPNODE_HOME and DEEPNODE_DATABASE_URL.")
