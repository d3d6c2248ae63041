"""Runs workflows for a person at a terminal, and reports how each run ended."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from types import TracebackType
from urllib.parse import quote

from deepnode.cli.console import err, markdown, out, say
from deepnode.cli.progress import Progress
from deepnode.conversations import words
from deepnode.conversations.commands import obey, recalls
from deepnode.conversations.service import Conversations
from deepnode.conversations.views import with_view
from deepnode.languages.catalogues import ENGLISH
from deepnode.plumbing.text import counted
from deepnode.runs.history.objects import Run
from deepnode.runs.service import Runs
from deepnode.spec.control import Control
from deepnode.spec.endings import Ending
from deepnode.spec.errors import InputError
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decision, Question, WaitingCall
from deepnode.spec.triggers import Message
from deepnode.storage.disk import DiskFiles
from deepnode.storage.storage import Storage
from deepnode.workflow.validation import ValidWorkflow

_EXIT_CODES = {"completed": 0, "failed": 1, "waiting": 3, "stopped": 4}
_REMARK_STYLES: dict[Ending | None, str] = {"failed": "red", "answered": "dim"}


def exit_code(run: Run) -> int:
    """A script can tell that a limit was reached, also where there is an answer."""
    return _EXIT_CODES["stopped" if run.ending == "limit" else run.status]


class Terminal:
    def __init__(self, *, as_json: bool, folder: Path | None) -> None:
        if folder and folder.exists() and not folder.is_dir():
            raise InputError(f"--out needs a folder, and {folder} is a file.")
        self._as_json = as_json
        self._folder = folder
        self._storage = Storage()
        self._runs = Runs(self._storage)
        self._conversations = Conversations(self._runs)
        # One loop for every turn: provider clients keep their connections on it.
        self._loop = asyncio.Runner()

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._loop.close()
        self._storage.close()

    def prepare(self, workflow: ValidWorkflow, base_dir: Path) -> None:
        """Finds a missing key before anything is typed."""
        self._loop.run(self._runs.build(workflow, base_dir))
        if any(node.spec.type == "scripted_model" for node in workflow.nodes.values()):
            say("Scripted model: its replies are written in the workflow file, whatever you say.", "yellow")

    def get(self, run_id: str) -> Run:
        return self._loop.run(self._runs.get(run_id))

    def send(self, workflow: ValidWorkflow, base_dir: Path, message: Message) -> Run:
        return self._with_progress(lambda control: self._runs.send(workflow, base_dir, message, control))

    def resume(self, run_id: str, decisions: Sequence[Decision]) -> Run:
        signed = [decision.model_copy(update={"by": "terminal"}) for decision in decisions]
        return self._with_progress(lambda control: self._runs.resume(run_id, control), signed)

    def why_too_late(self, run_id: str) -> str:
        return str(self._loop.run(self._conversations.why_too_late(run_id)))

    def stop(self, run_id: str) -> Run:
        self._loop.run(self._conversations.stop(run_id, "owner"))
        return self.get(run_id)

    def obey(self, command: str, workflow: ValidWorkflow, speaker: Speaker) -> str:
        conversation_id = speaker.conversation_id(workflow.id)
        return self._loop.run(
            obey(command, self._conversations, conversation_id, "owner", ENGLISH, recalls=recalls(workflow.document))
        )

    def _with_progress(self, work: Callable[[Control], Awaitable[Run]], decisions: Sequence[Decision] = ()) -> Run:
        """Ctrl-C stops the run in good order, so what it has done is kept."""

        async def with_control() -> Run:
            return await work(control)

        with Progress() as progress:
            control = Control(listener=progress, decisions=decisions)
            stops = (signal.SIGINT, signal.SIGTERM)
            before = [signal.signal(number, lambda *_: control.stop.set()) for number in stops]
            try:
                return self._loop.run(with_control())
            finally:
                for number, handler in zip(stops, before, strict=True):
                    signal.signal(number, handler)

    def report(self, run: Run) -> None:
        seen = with_view(run)
        text = seen.view.cited_answer(lambda link, file: link.pointing_at(quote(file.path.lstrip("/"))))
        if self._as_json:
            print(seen.model_dump_json(), flush=True)
        elif run.ending == "handed_over":
            say("A person has this conversation, so the agent does not answer. Give it back in the Inbox.", "yellow")
        else:
            _print(text or ("" if run.status == "failed" else seen.view.remark))
            if seen.view.remark and (text or run.status == "failed"):
                say(seen.view.remark, _REMARK_STYLES.get(run.ending, "yellow"))
        for approval in run.approvals:
            show_approval(approval)
        for question in run.questions:
            show_question(question)
        if run.approvals:
            say(f"Decide with: deepnode resume {run.run_id} --approve   (or --reject)", "bold")
        if any("conversation" in approval.choices for approval in run.approvals):
            say("With --allow, these tools are also allowed for the rest of this conversation.")
        if run.questions:
            say(f"Answer with your next message, or with: deepnode resume {run.run_id} --answer TEXT", "bold")
        if run.status != "waiting":
            self._save_files(run)
        err.print(run.usage.describe(), style="dim", soft_wrap=not err.is_terminal)

    def _save_files(self, run: Run) -> None:
        writers = {node_id: node.files for node_id, node in run.nodes.items() if node.files}
        folder = self._folder or self._storage.home / "outputs" / run.run_id
        try:
            for node_id, files in writers.items():
                target = DiskFiles(folder / node_id if len(writers) > 1 else folder)
                stored = self._runs.records.output_files(run.run_id, node_id, [file.path for file in files])
                for path, content in stored.data.items():
                    target.write(path, content)
        except OSError as error:
            say(f"The files cannot be saved in {folder}: {error.strerror}.", "red")
            if self._folder:
                self._folder = None
                self._save_files(run)
        else:
            if writers:
                say(f"Saved {counted(sum(map(len, writers.values())), 'file')} in {folder}", "green")


def _print(text: str) -> None:
    if text and out.is_terminal:
        out.print(markdown(text))
    elif text:
        print(text, flush=True)


def show_approval(call: WaitingCall) -> None:
    parts = words.approval(call)
    place = [part.style for part in parts].index("arguments")
    say(words.plain(parts[:place]).strip(), "bold yellow")
    # A file's text is easier to check line by line than as JSON.
    for name, value in call.args.items():
        if isinstance(value, str) and "\n" in value:
            say("\n".join([f"  {name}:", *(f"    │ {line}" for line in value.splitlines())]))
        else:
            say(f"  {name}: {json.dumps(value, ensure_ascii=False)}")
    if earlier := words.plain(parts[place + 1 :]).strip():
        say(earlier, "yellow")


def show_question(question: Question) -> None:
    say(f"{question.agent} asks: {question.question}", "bold yellow")
    for number, option in enumerate(question.options, 1):
        say(f"  {number}. {option}")


def answer_to(question: Question, text: str) -> Decision:
    """An option's number stands for it, unless it is an option itself."""
    numbered = {} if text in question.options else dict(enumerate(question.options, 1))
    return Decision(
        approval_id=question.id,
        decision="answer",
        text=numbered.get(int(text), text) if text.isdecimal() and len(text) < 3 else text,
    )
