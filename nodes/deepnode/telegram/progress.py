"""Folds a run's events into its plan and its current step."""

import json
from typing import Any

from deepnode.runs.event_log import EventLog
from deepnode.spec.text import clip, well_formed
from deepnode.telegram.letters import Text

_MARKS = {"completed": "✓", "in_progress": "▸", "pending": "○"}
_SHOWN_TODOS = 15
_SHOWN_OTHERWISE = ("write_todos", "task", "reflect")
_THINKING = "Thinking…"


def _one_line(text: str) -> str:
    return clip(" ".join(text.split()), 100)


class Progress:
    def __init__(self) -> None:
        self._seen = 0
        self._plans: dict[str, list[dict[str, str]]] = {}
        self._steps: dict[str, str] = {}
        self._idle_step = _THINKING
        self._asked: dict[str, tuple[dict[str, Any], list[Any]]] = {}
        self.has_news = False
        """Whether there has been more to show than the typing status does."""

    async def follow(self, log: EventLog, run_id: str) -> None:
        """From where it was, until the run has ended or waits."""
        async for number, event in log.follow(run_id, self._seen):
            self._seen = number
            self.add(well_formed(json.loads(event)))

    def add(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "plan" if event["lane"] is None:
                self._plans[event["node"]] = event["todos"]
            case "tool_started":
                self._note_start(event)
            case "tool_finished":
                self._steps.pop(event["call_id"], None)
            case "subagent_started":
                self._steps[event["lane"]] = f"{event['agent']}: {event['task']}"
            case "subagent_finished":
                self._steps.pop(event["lane"], None)
            case "approval":
                self._asked[event["approval"]["id"]] = (event["approval"], [])
            case "notice" if event["kind"] in ("retry", "fallback"):
                # Its text quotes the provider, which is for the owner.
                self._idle_step, self.has_news = "The model did not answer. Trying again…", True
            case "usage":
                self._idle_step = _THINKING
            case "run":
                self._steps.clear()
                self._idle_step = "Waiting for your decision" if event["status"] == "waiting" else _THINKING
        self.has_news = self.has_news or bool(self._steps or self._plans)

    def _note_start(self, event: dict[str, Any]) -> None:
        if event["tool"] not in _SHOWN_OTHERWISE:
            subject = next((value for value in event["args"].values() if isinstance(value, str)), "")
            self._steps[event["call_id"]] = f"{event['tool']}: {subject}" if subject else event["tool"]
        for approval, started in self._asked.values():
            if all(approval[key] == event[key] for key in ("node", "agent", "tool")):
                started.append(event["args"])

    def decision(self, approval_id: str) -> str:
        """How a call was decided, going by what ran after it was asked about. Empty if that does not tell."""
        if approval_id not in self._asked:
            return ""
        approval, started = self._asked[approval_id]
        return "approve" if approval["args"] in started else "" if started else "reject"

    def text(self) -> Text:
        todos = [todo for plan in self._plans.values() for todo in plan]
        done = next((index for index, todo in enumerate(todos) if todo["status"] != "completed"), len(todos))
        first = max(0, min(done - 2, len(todos) - _SHOWN_TODOS))
        body = Text().plus("Plan", "bold").plus("\n") if todos else Text()
        for todo in todos[first : first + _SHOWN_TODOS]:
            body = body.plus(f"{_MARKS[todo['status']]} {_one_line(todo['content'])}\n")
        if len(todos) > _SHOWN_TODOS:
            body = body.plus(f"… of {len(todos)} steps\n")
        step = next(reversed(self._steps.values()), self._idle_step)
        return body.plus("\n" if todos else "").plus(_one_line(step), "italic")
