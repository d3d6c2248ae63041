"""The commands and their arguments. Each imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import sys
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from deepnode.cli import credentials, operations, pipelit
from deepnode.cli.console import out, printable, say, show_warnings
from deepnode.plumbing.text import clip, counted
from deepnode.spec.errors import ConfigError, DeepNodeError, InputError, suggest

app = typer.Typer(
    help="Run Deep Agent workflows.",
    epilog="Exit codes: 0 completed, 1 failed, 2 invalid input, 3 waiting, 4 stopped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(operations.app)
app.add_typer(credentials.app, name="credentials")
app.add_typer(pipelit.app, name="pipelit")

# By default the collector runs every 700 allocations, in imports and in runs, and finds nearly all objects alive.
_ALLOCATIONS_PER_COLLECTION = 50_000
# A problem's text also suits a form, so it is the terminal that adds the command.
_ADD_KEY = "deepnode credentials add NAME --provider PROVIDER"
_COMMANDS = {"no_key": _ADD_KEY, "key_for_other_url": f"{_ADD_KEY} --base-url URL"}
WorkflowFile = Annotated[Path, typer.Argument(metavar="FILE", help="A workflow, as JSON or YAML.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the run object instead of the answer.")]
OutFolder = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Where to save the files that the agent wrote.")
]


def _print_version(asked: bool) -> None:
    if asked:
        out.print(f"deepnode {version('deepnode')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    show_warnings()


@app.command()
def template(
    name: Annotated[
        str, typer.Argument(metavar="[NAME]", help="The starter's name. Leave it out to list them all.")
    ] = "",
    cases: Annotated[bool, typer.Option("--cases", help="Print its cases for `deepnode test` instead.")] = False,
    model: Annotated[
        str, typer.Option(metavar="PROVIDER:NAME", help="The model to use. By default, one whose key you have.")
    ] = "",
) -> None:
    """Print a starter, which is a ready-made workflow."""
    from deepnode.workflow.starters import in_local_zone, obstacle_to, starters, starting_model, with_model

    found = starters(cases=cases)
    if name and name not in found:
        raise InputError(f"There is no starter '{name}'. {suggest(name, found)}")
    if name and "type: ai_model" in found[name]:
        from deepnode.credentials.store import Credentials
        from deepnode.storage.storage import Storage

        settings = starting_model(model.strip(), Credentials(Storage()))
        found[name] = with_model(found[name], settings)
        if obstacle := obstacle_to(settings):
            say(f"Warning: {obstacle}", "yellow")
    elif model:
        raise InputError("--model needs the name of a starter that has a real model, such as assistant.")
    print(in_local_zone(found[name]).rstrip() if name else "\n".join(found))


@app.command()
def run(
    file: WorkflowFile,
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="TEXT", help="The message. Use - to read it from stdin."),
    ] = None,
    user: Annotated[str, typer.Option(help="Who is speaking. Each user has their own memory.")] = "local",
    chat: Annotated[str | None, typer.Option(help="Keeps this conversation apart from the user's others.")] = None,
    attachments: Annotated[
        list[Path] | None, typer.Option("--file", metavar="PATH", help="A file to attach. Can be repeated.")
    ] = None,
    as_json: AsJson = False,
    folder: OutFolder = None,
) -> None:
    """Send one message to a workflow or, without -m, chat with it."""
    from deepnode.cli.inputs import read_attachments, read_message, read_workflow

    workflow = read_workflow(file)
    text = None if message is None else read_message(message)
    files = read_attachments(attachments or [])

    from deepnode.cli.terminal import Terminal, exit_code
    from deepnode.spec.identity import Speaker
    from deepnode.spec.triggers import Message

    base_dir, speaker = file.absolute().parent, Speaker.named(user.strip(), chat and chat.strip())
    with Terminal(as_json=as_json, folder=folder) as terminal:
        terminal.prepare(workflow, base_dir)
        if text is None:
            from deepnode.cli.chat import Chat

            Chat(terminal, workflow, base_dir, speaker, files).hold()
            return
        result = terminal.send(workflow, base_dir, Message(text, speaker, files))
        terminal.report(result)
    raise typer.Exit(exit_code(result))


@app.command()
def resume(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID", help="The id that was printed when the run paused.")],
    approve: Annotated[bool, typer.Option("--approve", help="Run all of the waiting calls.")] = False,
    allow: Annotated[
        bool, typer.Option("--allow", help="Approve, and allow these tools after outside text in this conversation.")
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Run none of the waiting calls.")] = False,
    reason: Annotated[str, typer.Option(help="What the agent is told with --reject.")] = "",
    answer: Annotated[str, typer.Option(metavar="TEXT", help="Answer the first waiting question.")] = "",
    as_json: AsJson = False,
    folder: OutFolder = None,
) -> None:
    """Decide a waiting run's calls, or answer its question. With no flag, continue a run that was cut off."""
    approve = approve or allow
    if approve and reject:
        raise InputError("Give --approve or --reject, not both.")

    from deepnode.cli.terminal import Terminal, answer_to, exit_code
    from deepnode.spec.pauses import Decision

    with Terminal(as_json=as_json, folder=folder) as terminal:
        result = terminal.get(run_id.strip())
        if result.status in ("completed", "failed"):
            raise InputError(terminal.why_too_late(result.run_id))
        if answer.strip() and not result.questions:
            raise InputError(f"No question of the run {result.run_id} waits.")
        if result.status == "waiting" and not (answer.strip() or (result.approvals and (approve or reject))):
            wanted = "a decision. Add --approve or --reject" if result.approvals else "an answer. Add --answer TEXT"
            raise InputError(f"The run {result.run_id} waits for {wanted}.")
        if result.status in ("queued", "running") and (approve or reject):
            raise InputError(f"No call of the run {result.run_id} waits. If it was cut off, resume it with no flag.")
        if result.status == "stopped":
            say(terminal.why_too_late(result.run_id), "yellow")
        decisions = [
            Decision(
                approval_id=approval.id,
                decision="approve" if approve else "reject",
                reason=reason,
                remember="conversation" if allow and "conversation" in approval.choices else None,
            )
            for approval in result.approvals
            if approve or reject
        ]
        decisions += [answer_to(result.questions[0], answer.strip())] if answer.strip() else []
        result = terminal.resume(result.run_id, decisions)
        terminal.report(result)
    raise typer.Exit(exit_code(result))


@app.command()
def runs(last: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20) -> None:
    """List the latest runs, to find one that waits or was cut off."""
    from deepnode.runs.service import Runs
    from deepnode.storage.storage import Storage

    service = Runs(Storage())
    listed = service.history.recent(last)
    for each in listed:
        status = "cut off" if service.was_cut_off(each.run_id, each.status) else each.status
        when, text = datetime.fromtimestamp(each.created_at), clip(" ".join(each.text.split()), 40)
        out.print(
            printable(f"{each.run_id}  {when:%Y-%m-%d %H:%M}  {status:9}  {each.workflow_id}, {each.user}: {text}"),
            soft_wrap=True,
        )
    if any(service.was_cut_off(each.run_id, each.status) for each in listed):
        say("To continue a run that was cut off: deepnode resume RUN_ID", "dim")
    if not listed:
        out.print("There are no runs yet.")


@app.command()
def test(
    file: WorkflowFile,
    cases: Annotated[Path, typer.Argument(metavar="CASES", help="A case file, as JSON or YAML.")],
    real: Annotated[
        bool, typer.Option("--real", help="Use the workflow's models, also where a case has a script.")
    ] = False,
    real_tools: Annotated[
        bool, typer.Option("--real-tools", help="Send the actions that have no stub, and change real folders.")
    ] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NODE.KEY=VALUE", help="Change a setting.")
    ] = None,
    compare: Annotated[str, typer.Option(metavar="NODE.KEY", help="Run with this setting on, and then off.")] = "",
    junit: Annotated[Path | None, typer.Option(metavar="PATH", help="Also write JUnit XML.")] = None,
) -> None:
    """Check a workflow's answers, tool calls, todos, files and cost against written cases."""
    from deepnode.cli.testing import run_cases

    has_passed = run_cases(
        file, cases, real=real, real_tools=real_tools, settings=settings or [], compare=compare, junit=junit
    )
    raise typer.Exit(0 if has_passed else 1)


@app.command()
def validate(file: WorkflowFile) -> None:
    """List a workflow's problems."""
    from deepnode.cli.inputs import read_workflow

    workflow = read_workflow(file)
    out.print(f"The workflow is valid: {counted(len(workflow.nodes), 'node')}, {counted(len(workflow.edges), 'edge')}.")


@app.command()
def doctor(file: WorkflowFile) -> None:
    """Try each of a workflow's models with a few tiny calls, and say how to fix what fails."""
    from deepnode.cli.doctor import check_models
    from deepnode.cli.inputs import read_workflow

    raise typer.Exit(0 if check_models(read_workflow(file), file.absolute().parent) else 1)


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)  # Python would look through every object once more as it exits.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        app(prog_name="deepnode")
    except ConfigError as error:
        say(f"The workflow has {counted(len(error.problems), 'problem')}:", "bold red")
        for problem in error.problems:
            say(f"  - {problem}")
            if problem.code in _COMMANDS:
                say(f"    Run '{_COMMANDS[problem.code]}', and set 'credential' to NAME.", "dim")
        sys.exit(2)
    except DeepNodeError as error:
        say(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)
