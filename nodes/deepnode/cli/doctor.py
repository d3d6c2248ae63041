"""`deepnode doctor`."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.table import Table
from rich.text import Text

from deepnode.agent.config import AgentConfig
from deepnode.agent.doctor import examine, no_answer
from deepnode.cli.console import out, printable
from deepnode.credentials.store import Credentials
from deepnode.providers.checkup import Checkup
from deepnode.providers.model import Model, adopt_model
from deepnode.spec.errors import InputError
from deepnode.spec.node import BuildContext, WiredNode
from deepnode.spec.usage import Usage
from deepnode.storage.storage import Storage, storage_behind
from deepnode.workflow.building import build_context
from deepnode.workflow.validation import ValidWorkflow

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def _opened(node: WiredNode, name: str, window: int | None, context: BuildContext) -> Model:
    built = node.spec.build(node.config, context)
    wired = (
        built
        if isinstance(built, Model)
        else adopt_model(built, lambda: Credentials(storage_behind(context.storage)), {})
    )
    return (wired.named(name) if name else wired).with_window(window)


def _models(workflow: ValidWorkflow, base_dir: Path, storage: Storage) -> dict[str, Callable[[], Model]]:
    """Each model that an agent can call, once, by its name and the place that names it."""
    models: dict[tuple[str, str], tuple[str, Callable[[], Model]]] = {}
    for agent in workflow.nodes.values():
        if not isinstance(agent.config, AgentConfig):
            continue
        node = workflow.nodes[workflow.sources(agent.id, "llm")[0]]
        if node.spec.type == "scripted_model":
            continue
        context = build_context(node.id, workflow.id, base_dir, storage, {})
        places = {name: f"{name} ({key} of '{agent.id}')" for key, name in agent.config.model_names().items()}
        for name, title in {
            "": f"{getattr(node.config, 'model', node.spec.title)} (node '{node.id}')",
            **places,
        }.items():
            opener = partial(_opened, node, name, agent.config.context_window, context)
            models.setdefault((node.id, name), (title, opener))
    return dict(models.values())


def _print(checkup: Checkup) -> None:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for finding in checkup.findings:
        table.add_row(Text(finding.status, _STYLES[finding.status]), finding.check, Text(printable(finding.detail)))
    for column in table.columns:
        column.overflow = "fold"
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    out.print(table)
    used = f"  These checks used {checkup.usage.describe()}\n" if checkup.usage.llm_calls else ""
    out.print(used, style="dim", soft_wrap=True)


def check_models(workflow: ValidWorkflow, base_dir: Path) -> bool:
    """Whether no check failed."""
    models = _models(workflow, base_dir, Storage())
    if not models:
        raise InputError("There is nothing to check, as no agent has a real model. Connect an ai_model node to one.")
    is_well = True
    with asyncio.Runner() as loop:
        for title, open_model in models.items():
            out.print(Text(printable(title), "bold"))
            try:
                checkup = loop.run(examine(open_model()))
            except InputError as error:
                checkup = Checkup(model=title, findings=no_answer(str(error)), usage=Usage())
            _print(checkup)
            is_well &= not checkup.has_failed
    return is_well
