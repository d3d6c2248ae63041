"""The log of a server or a worker, on stderr: a JSON object a line, or plain lines for a person."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from deepnode.cli.console import printable
from deepnode.plumbing.redaction import redact
from deepnode.runs.log import current_run_id


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {"run_id": current_run_id.get(), **getattr(record, "fields", {})}
    return {name: value for name, value in fields.items() if value is not None}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
            **_fields(record),
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }
        return redact(json.dumps(entry, default=str))


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        fields = "".join(f"  {name}={value}" for name, value in _fields(record).items() if name != "status")
        return printable(redact(f"{self.formatTime(record, '%H:%M:%S')}  {level}{super().format(record)}{fields}"))


def start_log(log_format: str) -> None:
    """`auto` is plain on a terminal, and JSON otherwise."""
    handler = logging.StreamHandler()
    is_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Json() if is_json else _Plain())
    for name in ("deepnode", "uvicorn", "procrastinate", "asyncio", "opentelemetry"):
        logging.getLogger(name).handlers = [handler]
        logging.getLogger(name).setLevel(logging.INFO if name == "deepnode" else logging.ERROR)
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # It logs what it also raises, which we report.
