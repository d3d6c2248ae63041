"""Folds a run's events into its plan and its current step."""

import json
from typing import Any

from deepnode.conversations import words
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import well_formed
from deepnode.runs.events.log import EventLog
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Progress
from deepnode.spec.events import Todo

_SHOWN_OTHERWISE = ("write_todos", "task", "reflect", "ask_user")


class ProgressReader:
    def __init__(self, progress: Progress, audience: Audience) -> None:
        """A guest gets one plain line, and no plan or tool."""
        self.progress = progress
        self._seen = 0
        self._plans: dict[str, list[Todo]] = {}
        self._steps: dict[str, str] = {}
        self._idle_step = progress.step = words.THINKING
        self._has_asked = False
        self._is_for_guest = audience == "guest"

    @property
    def has_begun(self) -> bool:
        return self._seen > 0

    def take_asked(self) -> bool:
        """Whether something was asked or decided since the last call."""
        has_asked, self._has_asked = self._has_asked, False
        return has_asked

    def wait(self, *, for_owner: bool) -> None:
        waiting = Notice("waiting_for_owner") if for_owner else Notice("waiting_for_you")
        self.progress.step = waiting.say(self.progress.to.language)

    async def follow(self, log: EventLog, run_id: str) -> None:
        """From where it was, until the run has ended or waits."""
        async for number, event in log.follow(run_id, self._seen):
            self._seen = number
            self.add(well_formed(json.loads(event)))

    def add(self, event: dict[str, Any]) -> None:
        progress = self.progress
        match event["type"]:
            case "plan" if event["lane"] is None and not self._is_for_guest:
                self._plans[event["node"]] = [Todo(**todo) for todo in event["todos"]]
                progress.plan = [todo for plan in self._plans.values() for todo in plan]
            case "tool_started":
                self._note_start(event)
            case "tool_finished":
                self._steps.pop(event["call_id"], None)
            case "subagent_started":
                self._steps[event["lane"]] = f"{event['agent']}: {event['task']}"
            case "subagent_finished":
                self._steps.pop(event["lane"], None)
            case "approval" | "question" | "decision":
                self._has_asked = True
            case "notice" if event["kind"] == "progress":
                self._steps[event["node"]] = event["text"]
            case "node_finished":
                self._steps.pop(event["node"], None)
            case "notice" if event["kind"] in ("retry", "fallback"):
                # Its text quotes the provider, which is for the owner.
                self._idle_step, progress.has_news = words.RETRYING, True
            case "usage":
                self._idle_step = words.THINKING
            case "run":
                self._steps.clear()
                self._idle_step = words.THINKING
        progress.step = next(reversed(self._steps.values()), self._idle_step)
        if self._is_for_guest:
            progress.step = Notice("working").say(progress.to.language)
        progress.has_news = progress.has_news or bool(self._steps or self._plans)

    def _note_start(self, event: dict[str, Any]) -> None:
        if event["tool"] not in _SHOWN_OTHERWISE:
            subject = next((value for value in event["args"].values() if isinstance(value, str)), "")
            self._steps[event["call_id"]] = f"{event['tool']}: {subject}" if subject else event["tool"]
