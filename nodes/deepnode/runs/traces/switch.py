"""Whether this process sends traces. It is the only module of the folder that loads when it does not."""

import atexit
import logging
import os
from collections.abc import Mapping
from functools import cache
from typing import Protocol

from deepnode.runs.store import RunStore
from deepnode.spec.steps import StepResult

logger = logging.getLogger("deepnode")

_PROTOCOL = "http/protobuf"


class Traces(Protocol):
    def send(self, store: RunStore, run_id: str, results: Mapping[str, StepResult]) -> None:
        """Blocking, but never on the network, and it raises nothing. For a run that has just paused or ended."""

    def flush(self) -> None:
        """As the process ends, gives what is still queued a moment to leave."""


def _exporter_setting(name: str) -> str:
    variables = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), "")


def _is_asked_for() -> bool:
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() or "otlp"
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    return bool(_exporter_setting("ENDPOINT")) and "otlp" in exporters and not is_disabled


def _start() -> Traces:
    if (protocol := _exporter_setting("PROTOCOL") or _PROTOCOL) != _PROTOCOL:
        raise ValueError(f"deepnode sends {_PROTOCOL}, not {protocol}. Set OTEL_EXPORTER_OTLP_PROTOCOL to that.")
    if not _exporter_setting("ENDPOINT").lower().startswith(("http://", "https://")):
        raise ValueError("OTEL_EXPORTER_OTLP_ENDPOINT has to begin with http:// or https://.")
    try:
        from deepnode.runs.traces.otlp import OtlpTraces
    except ImportError:
        raise ValueError("They need an extra. In deepnode's folder, run: pip install '.[otel]'") from None
    return OtlpTraces()


@cache
def traces() -> Traces | None:
    """A mistake only turns them off, as a platform may set these variables for all of its programs."""
    if not _is_asked_for():
        return None
    try:
        started = _start()
    except (ValueError, OSError) as error:
        logger.warning("No traces are sent. %s", error)
        return None
    atexit.register(started.flush)
    return started


def flush_traces() -> None:
    """For a process that ends without Python's usual exit."""
    if started := traces():
        atexit.unregister(started.flush)
        started.flush()
