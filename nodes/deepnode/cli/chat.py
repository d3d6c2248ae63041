"""A conversation in the terminal."""

import json
import sys
import termios
from contextlib import suppress
from functools import cache
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.input.typeahead import clear_typeahead

from deepnode.cli.console import err, say
from deepnode.cli.inputs import read_attachments
from deepnode.cli.terminal import Terminal, answer_to, show_approval, show_question
from deepnode.conversations.commands import command_in
from deepnode.runs.history.objects import Run
from deepnode.spec.errors import InputError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision, Question, WaitingCall
from deepnode.spec.triggers import Message
from deepnode.workflow.validation import ValidWorkflow

_HELP = (
    "/attach PATH adds a file · /new starts again · /forget erases earlier messages · /cost shows the cost · "
    "/exit leaves · Ctrl-C stops an answer"
)


@cache
def _line_editor() -> "PromptSession[str]":
    """Unlike input(), it takes pasted lines as one message."""
    return PromptSession()


def _ask(prompt: str) -> str:
    if sys.stdin.isatty() and sys.stdout.isatty():
        return _line_editor().prompt(prompt, in_thread=True)
    err.print(prompt, end="")
    line = input()
    if not sys.stdin.isatty():
        say(line)
    return line


def _discard_typed_ahead() -> None:
    """What was typed before a request was shown cannot be meant for it. A pipe's lines are all written in advance."""
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if sys.stdout.isatty():
            clear_typeahead(_line_editor().input)


class Chat:
    def __init__(
        self,
        terminal: Terminal,
        workflow: ValidWorkflow,
        base_dir: Path,
        speaker: Speaker,
        files: dict[str, bytes],
    ) -> None:
        self._terminal = terminal
        self._workflow = workflow
        self._base_dir = base_dir
        self._speaker = speaker
        self._files = files

    def hold(self) -> None:
        say(f"Chat: {self._workflow.name}", "bold magenta")
        say(_HELP, "dim")
        with suppress(EOFError, KeyboardInterrupt):
            while (line := _ask("\nyou> ").strip()) not in ("/exit", "/quit"):
                try:
                    self._take(line)
                except InputError as error:
                    say(f"Error: {error}", "red")
        say("")

    def _take(self, line: str) -> None:
        command, _, argument = line.partition(" ")
        if line == "/help":
            say(_HELP, "dim")
        elif chat_command := command_in(Message(line)):
            say(self._terminal.obey(chat_command, self._workflow, self._speaker), "dim")
        elif command == "/attach":
            if not argument.strip():
                raise InputError("Name the file: /attach PATH")
            self._files |= read_attachments([Path(argument.strip().strip("'\"")).expanduser()])
            say(f"Your next message carries: {', '.join(self._files)}", "dim")
        elif line:
            files, self._files = self._files, {}
            self._answer(self._terminal.send(self._workflow, self._base_dir, Message(line, self._speaker, files)))

    def _answer(self, run: Run) -> None:
        try:
            while run.status == "waiting":
                try:
                    run = self._terminal.resume(
                        run.run_id, [*map(_decide, run.approvals), *map(_answer, run.questions)]
                    )
                except InputError as error:
                    say(f"Error: {error}", "red")
                    run = self._terminal.get(run.run_id)
        except KeyboardInterrupt:
            run = self._terminal.stop(run.run_id)
        finally:
            self._terminal.report(run)


def _answer(question: Question) -> Decision:
    _discard_typed_ahead()
    show_question(question)
    while not (text := _ask("answer> ").strip()):
        pass
    return answer_to(question, text)


def _decide(approval: WaitingCall) -> Decision:
    _discard_typed_ahead()
    show_approval(approval)
    can_allow = "conversation" in approval.choices
    allow = ", [a]llow these tools for this conversation" if can_allow else ""
    while True:
        answer = _ask(f"Run it? [y]es, [n]o, [e]dit{allow}: ").strip().lower()
        if can_allow and answer in ("a", "allow"):
            return Decision(approval_id=approval.id, decision="approve", remember="conversation")
        if answer in ("y", "yes"):
            return Decision(approval_id=approval.id, decision="approve")
        if answer in ("n", "no"):
            return Decision(approval_id=approval.id, decision="reject")
        if answer in ("e", "edit"):
            try:
                changes = json.loads(_ask('Arguments to change, as JSON, like {"name": "value"}: '))
                return Decision(approval_id=approval.id, decision="edit", args={**approval.args, **changes})
            except (ValueError, TypeError):
                say("That is not a JSON object.", "red")
