"""Shows a run's events on stderr as they happen."""

import json
from types import TracebackType

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from deepnode.cli.console import err, printable, say
from deepnode.plumbing.text import clip
from deepnode.spec import events
from deepnode.spec.usage import Usage

_TODO_MARKS = {"completed": ("✔", "green"), "in_progress": ("▸", "bold"), "pending": ("○", "dim")}
_SHOWN_OTHERWISE = ("write_todos", "task", "reflect")
_STREAMED_LINES = 12


def _one_line(text: str, length: int = 100) -> str:
    return clip(" ".join(text[: length * 4].split()), length)


class Progress:
    """In a terminal, text streams in a passing area and the answer is printed once, at the end."""

    def __init__(self) -> None:
        self._streamed: dict[str, str] = {}
        self._usage: dict[str, Usage] = {}
        self._line_is_open = False
        self._spinner = Spinner("dots", style="magenta")
        self._live = Live(console=err, transient=True, get_renderable=self._status, redirect_stdout=False)

    def __enter__(self) -> "Progress":
        if err.is_terminal:
            self._live.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._close_line()
        if err.is_terminal:
            self._live.stop()

    def _status(self) -> RenderableType:
        streamed = printable("\n".join(self._streamed.copy().values()))[-err.width * _STREAMED_LINES :]
        lines = Text(streamed).wrap(err, err.width)[-_STREAMED_LINES:] if streamed else []
        usage = Usage.sum(self._usage.copy().values())
        self._spinner.update(text=Text(usage.describe() if usage.llm_calls else "Working", "dim"))
        return Group(*lines, self._spinner)

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Token(lane=None):
                self._stream(event)
            case events.TokensDiscarded(lane=None):
                self._streamed.pop(event.node, None)
                if self._line_is_open:
                    self._line(event, "(disregard that text)", "dim")
            case events.UsageUpdated():
                self._usage[event.node] = event.usage
            case events.ToolStarted():
                self._keep_remarks(event.node)
                if event.tool not in _SHOWN_OTHERWISE:
                    arguments = _one_line(json.dumps(event.args, ensure_ascii=False, default=str))
                    self._line(event, f"→ {event.tool} {arguments}", "cyan")
            case events.ToolFinished() if not event.ok:
                self._line(event, f"✘ {event.tool}: {_one_line(event.result, 200)}", "red")
            case events.ToolFinished() if event.tool not in (
                *_SHOWN_OTHERWISE,
                "write_file",
                "edit_file",
                "delete",
            ):
                self._line(event, f"← {event.tool}: {_one_line(event.result)}", "dim")
            case events.PlanUpdated():
                self._line(event, "Plan", "bold")
                for todo in event.todos:
                    mark, style = _TODO_MARKS[todo.status]
                    self._line(event, f"  {mark} {_one_line(todo.content)}", style)
            case events.FileChanged():
                change = "deleted" if event.size is None else f"{event.size:,} bytes"
                self._line(event, f"✎ {event.path} ({change})", "green")
            case events.SubagentStarted():
                self._line(event, f"started: {_one_line(event.task)}", "magenta")
            case events.SubagentFinished():
                self._line(event, "finished" if event.ok else "did not finish", "magenta")
            case events.Triaged():
                self._line(event, f"Triage: {event.effort}{', by default' if event.is_default else ''}", "bold")
            case events.SourcesGraded():
                counts = f"{len(event.kept)} kept, {len(event.dropped)} dropped"
                self._line(event, f"Graded '{_one_line(event.query)}': {event.verdict}, {counts}", "dim")
            case events.Reflected():
                self._line(event, f"Known: {_one_line(event.known)} Missing: {_one_line(event.missing)}", "dim")
            case events.SkillLoaded():
                self._line(event, f"Loaded the skill {event.name}", "dim")
            case events.Notice():
                self._line(event, event.text, "yellow")
            case events.NodeFinished():
                self._close_line()

    def _stream(self, event: events.Token) -> None:
        if err.is_terminal:
            self._streamed[event.node] = self._streamed.get(event.node, "") + event.text
        else:
            err.file.write(printable(event.text))
            err.file.flush()
            self._line_is_open = True

    def _keep_remarks(self, node: str) -> None:
        """Text that is followed by a tool call was not the answer, so it would not be printed later."""
        if remarks := self._streamed.pop(node, "").strip():
            say(remarks)

    def _close_line(self) -> None:
        if self._line_is_open:
            err.file.write("\n")
            self._line_is_open = False

    def _line(self, event: events.AgentEvent, text: str, style: str) -> None:
        self._close_line()
        say(f"  │ {event.agent}: {text}" if event.lane else text, style)
