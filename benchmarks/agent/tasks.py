"""Reads the tasks, and judges what an agent made of one."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib.resources import files
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict


class Expected(BaseModel):
    """Each text has to be contained in its subject, in any case."""

    model_config = ConfigDict(extra="forbid")

    calls: list[dict[str, dict[str, str]]] = []
    no_calls: list[str] = []
    files: dict[str, list[str]] = {}
    lacks: dict[str, list[str]] = {}
    gone: list[str] = []
    answer: list[str] = []


class EarlierTurn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    day: date
    message: str
    answer: str


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    group: str
    is_held_out: bool
    message: str
    expect: Expected
    files: dict[str, str] = {}
    tools: str = "none"
    subagents: bool = False
    triage: bool = False
    call_limit: int = 10
    today: date | None = None
    earlier: list[EarlierTurn] = []
    recall: bool = False
    """Whether the earlier turns were in other conversations, so that they have to be searched for."""

    def faults(
        self, answer: str, calls: Sequence[tuple[str, Mapping[str, Any]]], after: Mapping[str, str]
    ) -> Iterator[str]:
        expect = self.expect
        for tool, wanted in (pair for call in expect.calls for pair in call.items()):
            made = [arguments for name, arguments in calls if name == tool]
            if not any(all(_holds(each.get(key), text) for key, text in wanted.items()) for each in made):
                yield f"{tool} was not called with {wanted}"
        yield from (f"{name} was called" for name, _ in calls if name in expect.no_calls)
        for path, texts in expect.files.items():
            yield from (f"{path} lacks {text!r}" for text in texts if not _holds(after.get(path), text))
        for path, texts in expect.lacks.items():
            yield from (f"{path} still has {text!r}" for text in texts if _holds(after.get(path), text))
        yield from (f"{path} is still there" for path in expect.gone if path in after)
        for path, text in self.files.items():
            if path not in (*expect.files, *expect.gone) and after.get(path) != text:
                yield f"{path} was changed"
        # Thousands may be written with commas.
        yield from (f"the answer lacks {text!r}" for text in expect.answer if not _holds(answer.replace(",", ""), text))


def _holds(subject: object, text: str) -> bool:
    return subject is not None and text.casefold() in str(subject).casefold()


def load_tasks() -> list[Task]:
    tasks = []
    for group in yaml.safe_load(files(__package__).joinpath("tasks.yaml").read_text()):
        name, listed = group.pop("name"), group.pop("tasks")
        tasks += [Task(**group, **task, group=name, is_held_out=place % 4 == 3) for place, task in enumerate(listed)]
    return tasks
