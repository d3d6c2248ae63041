"""Marks what is logged during a run with the run's id."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("deepnode")

current_run_id: ContextVar[str | None] = ContextVar("current_run_id", default=None)


@contextmanager
def in_run(run_id: str) -> Iterator[None]:
    token = current_run_id.set(run_id)
    try:
        yield
    finally:
        current_run_id.reset(token)


def log_run(run_id: str, status: str, **fields: object) -> None:
    """Never what was said, which stays in the database."""
    logger.info("Run %s", status, extra={"fields": {"run_id": run_id, "status": status, **fields}})
