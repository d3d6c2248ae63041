"""A trace server on loopback, which like Phoenix reads only protobuf, and a run that is worth tracing."""

from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import Reply, call, task
from tests.support.servers import wait_until
from tests.support.site import Answer, Site


@dataclass
class Span:
    name: str
    trace: bytes
    id: bytes
    parent: bytes
    start: int
    end: int
    attributes: dict


def _read(span):
    attributes = {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}
    ids = (span.trace_id, span.span_id, span.parent_span_id)
    return Span(span.name, *ids, span.start_time_unix_nano, span.end_time_unix_nano, attributes)


class Collector(Site):
    def __init__(self):
        super().__init__()
        self.pages["/v1/traces"] = Answer()
        self.environment = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.url,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
        }

    def bytes(self):
        return b"".join(visit.body for visit in self.visits)

    def spans(self):
        sent = ExportTraceServiceRequest.FromString(self.bytes())
        return [_read(span) for group in sent.resource_spans for scope in group.scope_spans for span in scope.spans]

    def whole_trace(self):
        wait_until(lambda: any(not span.parent for span in self.spans()))
        return self.spans()


def paths(spans):
    """Each span's name after those of its ancestors, the root's left out."""
    by_id = {span.id: span for span in spans}

    def path(span):
        parent = by_id[span.parent]
        return f"{path(parent)} > {span.name}" if parent.parent else span.name

    return sorted(path(span) for span in spans if span.parent)


def tokens(spans):
    return sum(span.attributes.get(f"gen_ai.usage.{side}_tokens", 0) for span in spans for side in ("input", "output"))


def delegating(provider):
    """Its subagent's call waits for approval. Every text in it has the word "private"."""
    provider.script(task("clerk", "a private task"), Reply("A private answer.", usage=(400, 40)))
    provider.script(call("calculator", expression="'private'"), Reply("A private report.", cached=60), to="the clerk")
    agent = {"system_prompt": "A private prompt.", "subagents": [helper("clerk")], "require_approval": ["calculator"]}
    return workflow(model_config(provider), agent, ["calculator"])
