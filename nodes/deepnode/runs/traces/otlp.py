"""Hands a run's spans to OpenTelemetry's SDK, which sends them from a thread and a bounded queue of its own."""

import hashlib
import logging
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, StatusCode, TraceFlags, set_span_in_context
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select

from deepnode.plumbing.redaction import redact
from deepnode.runs.events.model_requests import stored_request
from deepnode.runs.history.objects import RunMessage
from deepnode.runs.store import RunStore
from deepnode.runs.traces.conventions import Conventions, Described
from deepnode.runs.traces.timeline import ROOT, Key, Timeline
from deepnode.spec.errors import NotFoundError
from deepnode.spec.events import Event
from deepnode.spec.steps import StepResult
from deepnode.storage.database import Database
from deepnode.storage.tables import run_events

logger = logging.getLogger("deepnode")

_EVENT = TypeAdapter[Event](Event)
_WITH_TEXT = ("true", "span_only", "span_and_event")
_FLUSH_MILLISECONDS = 1000


def _number(size: int, *names: str) -> int:
    return int.from_bytes(hashlib.sha256(repr(names).encode()).digest()[:size])


class _ChosenIds(IdGenerator, threading.local):
    """Ids follow from the run's id, so that every process gives the same span the same one."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


def _events(database: Database, run_id: str) -> Iterator[Event]:
    for row in database.rows(select(run_events.c.event).filter_by(run_id=run_id).order_by(run_events.c.number)):
        with suppress(ValidationError):  # An older version's, or a plugin's own.
            yield _EVENT.validate_json(row.event)


def _messages(database: Database, run_id: str, call_id: str) -> Sequence[RunMessage]:
    try:
        return stored_request(database, run_id, call_id).messages
    except NotFoundError:  # Embeddings and transcriptions have none.
        return ()


class OtlpTraces:
    """It has a provider of its own, so the libraries' spans, which may hold anything, stay out."""

    def __init__(self) -> None:
        # Its warnings tell of each retry, and quote a malformed header with its key.
        logging.getLogger("opentelemetry").setLevel(logging.ERROR)
        self._has_text = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower() in _WITH_TEXT
        waits = os.environ.get("OTEL_BSP_EXPORT_TIMEOUT", "")
        self._flush_seconds = (int(waits) if waits.isdecimal() else _FLUSH_MILLISECONDS) / 1000
        self._ids = _ChosenIds()
        resource = Resource.create({"service.name": "deepnode"}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("deepnode")
        # The SDK's flush has no time limit. Its thread starts now, since Python 3.12 starts none while it exits.
        self._is_ending = threading.Event()
        self._flusher = threading.Thread(target=self._flush_at_the_end, name="deepnode-traces", daemon=True)
        self._flusher.start()

    def send(self, store: RunStore, run_id: str, results: Mapping[str, StepResult]) -> None:
        try:
            sampled = self._provider.sampler.should_sample(Context(), _number(16, run_id), "run")
            if sampled.decision is Decision.RECORD_AND_SAMPLE:
                self._send(store, run_id, results)
        except Exception as error:
            logger.warning("This run's trace is incomplete: %s", type(error).__name__)
            logger.debug("The trace failed", exc_info=True)

    def flush(self) -> None:
        self._is_ending.set()
        self._flusher.join(self._flush_seconds)

    def _flush_at_the_end(self) -> None:
        self._is_ending.wait()
        self._provider.force_flush()

    def _send(self, store: RunStore, run_id: str, results: Mapping[str, StepResult]) -> None:
        database, record = store.storage.database, store.records.get(run_id)
        timeline = Timeline(_events(database, run_id))
        messages_of = partial(_messages, database, run_id) if self._has_text else None
        conventions = Conventions(record, timeline, results, messages_of)
        if record.has_ended:
            for key, node, described in conventions.unlisted_calls():
                at = (node.closing or node.opening).at
                self._add(conventions, key, node.key, described, at, at)
        # Parents last, so that a trace is whole once its root has arrived.
        for span in reversed(timeline.newly_closed()):
            start = min(record.created_at, span.opening.at) if span.key == ROOT else span.opening.at
            end = (span.closing or span.opening).at
            self._add(conventions, span.key, span.parent, conventions.describe(span), start, end)

    def _add(
        self, conventions: Conventions, key: Key, parent: Key | None, described: Described, start: float, end: float
    ) -> None:
        run_id, context = conventions.record.id, Context()
        self._ids.trace_id, self._ids.span_id = _number(16, run_id), _number(8, run_id, *key)
        if parent:
            flags = TraceFlags(TraceFlags.SAMPLED)
            above = SpanContext(self._ids.trace_id, _number(8, run_id, *parent), is_remote=False, trace_flags=flags)
            context = set_span_in_context(NonRecordingSpan(above), context)
        kind = SpanKind.CLIENT if key[0] == "model" else SpanKind.INTERNAL
        attributes = conventions.attributes(described)
        span = self._tracer.start_span(redact(described.name), context, kind, attributes, start_time=int(start * 1e9))
        if described.error:
            span.set_status(StatusCode.ERROR, described.error)
        # Workers' clocks may differ.
        span.end(int(max(start, end) * 1e9))
