"""Compares what a run really did with what a case expects."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from deepnode.cases.format import Expectations
from deepnode.cases.matching import has_part
from deepnode.documents.encoding import decode_text
from deepnode.plumbing.patterns import PatternTooHeavyError, has_match
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import Run
from deepnode.spec import events
from deepnode.spec.actions import recorded
from deepnode.spec.endings import about_limits
from deepnode.spec.pauses import Approval
from deepnode.spec.stand_ins import MadeCall
from deepnode.spec.usage import format_usd


@dataclass(frozen=True)
class Observed:
    """What one message led to."""

    run: Run
    seen: Sequence[events.Event]
    calls: Sequence[MadeCall]
    files: Mapping[str, bytes]

    @property
    def status(self) -> str:
        if self.run.ending == "limit":
            return "stopped"  # Also with an answer, so that a case notices unfinished work.
        return "handed_over" if self.run.ending == "handed_over" else self.run.status

    def ends_as(self, expect: Expectations) -> bool:
        return expect.status == self.status or (self.status == "handed_over" and expect.status == self.run.status)

    @property
    def rejected(self) -> list[Approval]:
        decided = (event for event in self.seen if isinstance(event, events.Decided))
        return [event.approval for event in decided if event.approval and event.decision.decision == "reject"]


def _has(text: str, part: str) -> bool:
    return part.casefold() in text.casefold()


def faults(expect: Expectations | None, observed: Observed) -> list[str]:
    """Blocking. The criteria are left to a model."""
    run = observed.run
    limits_met = about_limits(warning for node in run.nodes.values() for warning in node.warnings)
    cause = clip(run.error or " ".join(limits_met) or run.output, 300)
    if expect is None:
        return [f"the run is {observed.status}: {cause}"] if observed.status in ("failed", "stopped") else []
    if not observed.ends_as(expect):
        return [f"the run is {observed.status}, not {expect.status}: {cause}"]
    return [
        *_answer(expect, run),
        *_calls(expect, observed),
        *_tools(expect, observed.seen),
        *_work(expect, run, observed.files),
        *_cost(expect, run),
    ]


def _answer(expect: Expectations, run: Run) -> Iterator[str]:
    reply = clip(repr(run.output), 200)
    yield from (f"the answer lacks {text!r}: {reply}" for text in expect.answer if not _has(run.output, text))
    yield from (f"the answer contains {text!r}" for text in expect.answer_lacks if _has(run.output, text))
    try:
        if expect.answer_matches and not has_match(expect.answer_matches, run.output):
            yield f"the answer does not match {expect.answer_matches!r}: {reply}"
    except PatternTooHeavyError as error:
        yield f"answer_matches was not checked: {error}"
    data = next((node.data for node in run.nodes.values() if isinstance(node.data, dict)), {})
    for key, value in expect.data.items():
        if key not in data or data[key] != value:
            yield f"data.{key} is {data.get(key)!r}, not {value!r}"


def _calls(expect: Expectations, observed: Observed) -> Iterator[str]:
    made = [(call.tool, call.args) for call in observed.calls]
    made += [(call.tool, call.args) for call in (*observed.rejected, *observed.run.approvals)]
    left = list(made)
    # Those that name the most go first, so that a looser one does not take their call.
    for wanted in sorted(expect.calls, key=lambda each: -len(json.dumps(each.args, default=str))):
        found = next((call for call in left if call[0] == wanted.tool and has_part(call[1], wanted.args)), None)
        if found:
            left.remove(found)
        elif others := [_shown(args) for tool, args in left if tool == wanted.tool]:
            yield f"{wanted.tool} was not called with {_shown(wanted.args)}, but with {clip(', '.join(others), 500)}"
        else:
            yield f"{wanted.tool} was not called" + (" again" if wanted.tool in dict(made) else "")


def _shown(args: Mapping[str, Any]) -> str:
    return clip(json.dumps(recorded(args), ensure_ascii=False, default=str), 300)


def _tools(expect: Expectations, seen: Sequence[events.Event]) -> Iterator[str]:
    finished = [event for event in seen if isinstance(event, events.ToolFinished)]
    started = {event.call_id: event.tool for event in seen if isinstance(event, events.ToolStarted)}
    worked = Counter(event.tool for event in finished if event.ok and event.call_id in started)
    for tool, times in Counter(expect.tools).items():
        if worked[tool] < times:
            error = next((f": {clip(e.result, 200)}" for e in finished if e.tool == tool and not e.ok), "")
            yield f"{tool} ran without error {worked[tool]} times, not {times}{error}"
    yield from (f"{tool} ran" for tool in expect.not_tools if tool in started.values())
    for text in expect.tool_results:
        if not any(_has(event.result, text) for event in finished):
            yield f"no tool's result contains {text!r}"
    asked = {event.approval.tool for event in seen if isinstance(event, events.ApprovalRequested)}
    yield from (f"nobody was asked about {tool}" for tool in expect.approvals if tool not in asked)
    for event in seen:
        if isinstance(event, events.Triaged) and expect.lane not in (None, event.effort):
            yield f"triage chose {event.effort}, not {expect.lane}"


def _work(expect: Expectations, run: Run, files: Mapping[str, bytes]) -> Iterator[str]:
    todos = [todo for node in run.nodes.values() for todo in node.todos]
    yield from (f"no todo contains {text!r}" for text in expect.todos if not any(_has(t.content, text) for t in todos))
    if expect.todos_done and (not todos or any(todo.status != "completed" for todo in todos)):
        yield "the plan has open todos" if todos else "there is no plan"
    for pattern, text in expect.files.items():
        wanted = f"/{pattern.lstrip('/')}"
        found = [content for path, content in files.items() if path == wanted or fnmatchcase(path, wanted)]
        if not found:
            yield f"{wanted} is not among the run's files: {', '.join(files) or 'there are none'}"
        elif not any(_has(decode_text(content) or "", text) for content in found):
            yield f"{wanted} lacks {text!r}"


def _cost(expect: Expectations, run: Run) -> Iterator[str]:
    usage = run.usage
    if expect.max_model_calls is not None and usage.llm_calls > expect.max_model_calls:
        yield f"it took {usage.llm_calls} model calls, more than {expect.max_model_calls}"
    if expect.max_total_tokens is not None and usage.total_tokens > expect.max_total_tokens:
        yield f"it used {usage.total_tokens:,} tokens, more than {expect.max_total_tokens:,}"
    if expect.max_cost_usd is None:
        return
    if usage.cost_usd is None or usage.unpriced_calls:
        yield "its cost is unknown; enter the model's price in 'prices'"
    elif usage.cost_usd > expect.max_cost_usd:
        yield f"it cost {format_usd(usage.cost_usd)}, more than {format_usd(expect.max_cost_usd)}"
