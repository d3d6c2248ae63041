"""Names and attributes of spans, in OpenTelemetry's conventions for generative AI."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.runs.events.model_requests import as_json
from deepnode.runs.history.objects import RunMessage
from deepnode.runs.record import RunRecord
from deepnode.runs.traces.timeline import Key, Span, Timeline, node_key
from deepnode.spec import events
from deepnode.spec.steps import StepResult
from deepnode.spec.usage import Tally, group

# Trace servers refuse a whole batch that is too large.
_MESSAGE_CHARACTERS = 20_000
_OPERATIONS = {"embedding": "embeddings", "transcription": "generate_content"}
_TOKEN_COUNTS = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cache_read_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_creation.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
}


@dataclass
class Described:
    name: str
    attributes: dict[str, Any]
    """None stands for one that is left out."""
    error: str | None = None
    """A code."""
    text: dict[str, str | None] = field(default_factory=dict)
    """The attributes that hold what people, models or tools wrote."""


def _operation(operation: str, subject: str, attributes: Mapping[str, Any]) -> Described:
    return Described(f"{operation} {subject}", {"gen_ai.operation.name": operation, **attributes})


def _model_call(model: str, purpose: str, used: Tally | None) -> Described:
    attributes: dict[str, Any] = {"gen_ai.request.model": model, "deepnode.purpose": purpose}
    if used and used.unreported_calls < used.llm_calls:
        attributes |= {name: getattr(used, count) for count, name in _TOKEN_COUNTS.items()}
        attributes["gen_ai.usage.cost"] = used.cost_usd
    return _operation(_OPERATIONS.get(purpose, "chat"), model, attributes)


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "content": clip(text, _MESSAGE_CHARACTERS)}


def _message(message: RunMessage) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if message.role == "tool":
        response = clip(message.content, _MESSAGE_CHARACTERS)
        parts.append({"type": "tool_call_response", "id": message.tool_call_id, "response": response})
    elif message.content:
        parts.append(_text_part(message.content))
    parts += [
        {"type": "tool_call", "id": each.id, "name": each.name, "arguments": each.args} for each in message.tool_calls
    ]
    return {"role": message.role, "parts": parts}


@dataclass(frozen=True)
class Conventions:
    record: RunRecord
    timeline: Timeline
    results: Mapping[str, StepResult]
    messages_of: Callable[[str], Sequence[RunMessage]] | None
    """What a model call was sent, by its id. None unless text is asked for."""

    def attributes(self, described: Described) -> dict[str, Any]:
        record = self.record
        shared = {
            "gen_ai.conversation.id": record.users_conversation_id,
            "user.id": record.user_id,
            "deepnode.run.id": record.id,
            "error.type": described.error,
        }
        merged = shared | described.attributes | (described.text if self.messages_of else {})
        given = {name: value for name, value in merged.items() if value is not None}
        return {name: redact(value) if isinstance(value, str) else value for name, value in given.items()}

    def describe(self, span: Span) -> Described:
        match span.opening:
            case events.NodeStarted() as opening:
                return self._node(opening.node)
            case events.SubagentStarted() as opening:
                described = _operation("invoke_agent", opening.agent, {"gen_ai.agent.name": opening.agent})
                described.error = None if getattr(span.closing, "ok", False) else "failed"
                described.text = {"input.value": opening.task}
                return described
            case events.ToolStarted() | events.ToolFinished() as opening:
                return self._tool_call(opening, span)
            case events.ModelStarted() as opening:
                return self._model_call(opening, span)
            case events.ApprovalRequested() as opening:
                return self._wait(f"approval {opening.approval.tool}", as_json(opening.approval.args), span)
            case events.QuestionAsked() as opening:
                return self._wait("question", opening.question.question, span)
        return self._run()

    def unlisted_calls(self) -> Iterator[tuple[Key, Span, Described]]:
        """Usage that no event tells of, as when a plugin's step reports its own. Each comes with its node's span."""
        for node_id, result in self.results.items():
            if not (node := self.timeline.spans.get(node_key(node_id))):
                continue
            closings = (span.closing for span in self.timeline.spans.values() if span.key[1] == node_id)
            listed = group((each.model, each.call) for each in closings if isinstance(each, events.UsageUpdated))
            for model, whole in (result.usage.by_model or {"unknown": result.usage}).items():
                part = listed.get(model, Tally())
                rest = {count: getattr(whole, count) - getattr(part, count) for count in _TOKEN_COUNTS}
                if (total := whole.total_tokens - part.total_tokens) > 0:
                    # The conventions have no total, and a step may report nothing else.
                    rest["input_tokens"] = total - rest["output_tokens"]
                    cost = None if whole.cost_usd is None else whole.cost_usd - (part.cost_usd or 0)
                    used = Tally(**rest, llm_calls=1, cost_usd=cost)
                    yield ("model", node_id, f"unlisted {model}"), node, _model_call(model, "unlisted", used)

    def _run(self) -> Described:
        record = self.record
        attributes = {
            "gen_ai.workflow.name": record.workflow_id,
            "openinference.span.kind": "CHAIN",
            "deepnode.run.kind": record.kind,
            "deepnode.run.ending": record.ending,
            "deepnode.run.parent_id": record.parent_id,
        }
        described = _operation("invoke_workflow", record.workflow_id, attributes)
        described.error = "failed" if record.status == "failed" else None
        described.text = {"input.value": record.text, "output.value": record.output}
        return described

    def _node(self, node_id: str) -> Described:
        result = self.results.get(node_id)
        if any(key[:2] == ("model", node_id) for key in self.timeline.spans):
            described = _operation("invoke_agent", node_id, {"gen_ai.agent.name": node_id})
        else:
            described = Described(f"step {node_id}", {"openinference.span.kind": "CHAIN"})
        described.error = "failed" if result and result.status == "failed" else None
        described.text = {"output.value": result.output if result else None}
        return described

    def _tool_call(self, opening: events.ToolStarted | events.ToolFinished, span: Span) -> Described:
        # A name that the model made up is its text.
        name = "(unknown)" if isinstance(opening, events.ToolFinished) and opening.is_made_up else opening.tool
        attributes = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": opening.call_id}
        described = _operation("execute_tool", name, attributes)
        if isinstance(opening, events.ToolStarted):
            described.text["gen_ai.tool.call.arguments"] = as_json(opening.args)
        if isinstance(span.closing, events.ToolFinished):
            described.text["gen_ai.tool.call.result"] = span.closing.result
        if not getattr(span.closing, "ok", False):
            described.error = "failed" if isinstance(opening, events.ToolStarted) else "refused"
        return described

    def _model_call(self, opening: events.ModelStarted, span: Span) -> Described:
        used = span.closing.call if isinstance(span.closing, events.UsageUpdated) else None
        described = _model_call(opening.model, opening.purpose, used)
        described.error = None if used else "unfinished"
        if self.messages_of and (sent := self.messages_of(opening.call_id)):
            described.text["gen_ai.input.messages"] = as_json(list(map(_message, sent)))
        if span.text:
            reply = {"role": "assistant", "parts": [_text_part("".join(span.text))]}
            described.text["gen_ai.output.messages"] = as_json([reply | {"finish_reason": "stop" if used else "error"}])
        return described

    def _wait(self, name: str, subject: str, span: Span) -> Described:
        decision = span.closing.decision.decision if isinstance(span.closing, events.Decided) else "undecided"
        attributes = {"openinference.span.kind": "CHAIN", "deepnode.decision": decision}
        return Described(name, attributes, text={"input.value": subject})
