"""`make bench-agent`: runs the tasks on a real model, saves each attempt, and prints the comparison."""

import asyncio
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from langchain_core.language_models import BaseChatModel

from benchmarks.agent.report import table
from benchmarks.agent.sides import SIDES, Attempt, attempt_task
from benchmarks.agent.tasks import Task, load_tasks
from deepnode import DeepNodeError, Storage
from deepnode.credentials.endpoints import own_credential
from deepnode.credentials.store import Credentials
from deepnode.providers.model import open_model
from deepnode.providers.settings import ModelSettings, split_model_name
from deepnode.spec.config import parse_config


def _load(file: Path) -> dict[str, Attempt]:
    return {name: Attempt(**saved) for name, saved in json.loads(file.read_text()).items()} if file.exists() else {}


def _run(loop: asyncio.Runner, side: str, tasks: list[Task], chat: BaseChatModel, file: Path) -> None:
    attempts = _load(file)
    for task in tasks:
        attempt = attempts[task.name] = loop.run(attempt_task(side, task, chat))
        file.write_text(json.dumps({name: asdict(each) for name, each in attempts.items()}, indent=1))
        verdict = "held out" if task.is_held_out else "; ".join(attempt.faults) or "pass"
        print(f"{side}: {task.name}: {verdict}", file=sys.stderr, flush=True)


def main(
    model: Annotated[str, typer.Option(metavar="PROVIDER:NAME", help="The model to measure.")],
    base_url: Annotated[str, typer.Option(help="Its URL, if that is not the provider's own.")] = "",
    temperature: float | None = None,
    max_tokens: Annotated[int | None, typer.Option(help="The longest reply.")] = None,
    side: Annotated[Literal["both", "deepnode", "stock"], typer.Option(help="The other is read from --out.")] = "both",
    part: Literal["all", "tuning", "held-out"] = "all",
    only: Annotated[str, typer.Option(help="Run only the tasks whose name or group matches this pattern.")] = "",
    resume: Annotated[bool, typer.Option(help="Skip the tasks that have an attempt in --out.")] = False,
    out: Annotated[Path, typer.Option(help="Where attempts and transcripts are saved.")] = Path(".tools/bench-agent"),
) -> None:
    """Runs 56 tasks on deepnode and on a stock deep agent. A hosted model bills you for about 500,000 tokens."""
    provider, name = split_model_name(model)
    if provider is None:
        raise typer.BadParameter("write it as provider:name, such as ollama:gemma4:e4b.", param_hint="--model")
    credentials = Credentials(Storage())
    given = {"provider": provider, "model": name, "base_url": base_url, "temperature": temperature}
    given |= {"max_tokens": max_tokens, "credential": own_credential(provider, credentials)}
    try:
        chat = open_model(parse_config(ModelSettings, given), credentials).chat
    except DeepNodeError as error:
        sys.exit(str(error))

    tasks = load_tasks()
    chosen = [task for task in tasks if part in ("all", "held-out" if task.is_held_out else "tuning")]
    chosen = [task for task in chosen if re.search(only, f"{task.group} {task.name}")]
    folder = out / re.sub(r"[^\w.-]", "_", model)
    folder.mkdir(parents=True, exist_ok=True)
    with asyncio.Runner() as loop:
        for each in SIDES if side == "both" else [side]:
            file = folder / f"{each}.json"
            done = _load(file) if resume else {}
            _run(loop, each, [task for task in chosen if task.name not in done], chat, file)
    print(*table(chosen, _load(folder / "deepnode.json"), _load(folder / "stock.json")), sep="\n")


app = typer.Typer(add_completion=False)
app.command()(main)
app()
