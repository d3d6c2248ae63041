"""The start of a run's message, as lists show it."""

from typing import Any

from sqlalchemy import func

from deepnode.plumbing.redaction import redact
from deepnode.storage.run_table import runs

_PREVIEW = 200
# Longer than the preview, so that a secret at its end is whole, and is recognised.
TEXT_START = func.substr(runs.c.text, 1, 10 * _PREVIEW, type_=runs.c.text.type)


def with_preview(row: Any, column: str) -> dict[str, Any]:
    return {**row._asdict(), column: redact(getattr(row, column))[:_PREVIEW]}
