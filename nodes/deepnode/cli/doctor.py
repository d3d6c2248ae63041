"""`deepnode doctor`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from rich.table import Table
from rich.text import Text

from deepnode.agent.config import AgentConfig
from deepnode.agent.doctor import examine
from deepnode.cli.console import out, printable
from deepnode.providers.checkup import Checkup
from deepnode.providers.model import Model, adopt_model
from deepnode.spec.errors import ConfigError, InputError
from deepnode.spec.node import BuildContext
from deepnode.storage.storage import Storage
from deepnode.workflow.validation import ValidWorkflow

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def _models(workflow: ValidWorkflow, base_dir: Path, storage: Storage) -> Iterator[tuple[str, Model]]:
    """Each model that an agent can call, once, with the place that names it."""
    seen: set[tuple[str, str]] = set()
    for agent in workflow.nodes.values():
        if not isinstance(agent.config, AgentConfig):
            continue
        node = workflow.nodes[workflow.sources(agent.id, "llm")[0]]
        if node.spec.type == "scripted_model":
            continue
        try:
            built = node.spec.build(node.config, BuildContext(node.id, workflow.id, base_dir, storage))
        except ConfigError as error:
            raise ConfigError(problem.at(node.id) for problem in error.problems) from None
        wired = built if isinstance(built, Model) else adopt_model(built, lambda: storage.credentials, {})
        named = {f"{setting} of '{agent.id}'": name for setting, name in agent.config.model_names().items()}
        for place, name in {f"node '{node.id}'": "", **named}.items():
            if (node.id, name) not in seen:
                seen.add((node.id, name))
                yield place, (wired.named(name) if name else wired).with_window(agent.config.context_window)


def _print(checkup: Checkup) -> None:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for finding in checkup.findings:
        table.add_row(Text(finding.status, _STYLES[finding.status]), finding.check, Text(printable(finding.detail)))
    for column in table.columns:
        column.overflow = "fold"
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    out.print(table)
    out.print(f"  These checks used {checkup.usage.describe()}\n", style="dim", soft_wrap=True)


def check_models(workflow: ValidWorkflow, base_dir: Path) -> bool:
    """Whether no check failed."""
    models = list(_models(workflow, base_dir, Storage()))
    if not models:
        raise InputError("No agent of this workflow has a real model, so there is nothing to check.")
    is_well = True
    with asyncio.Runner() as loop:
        for place, model in models:
            out.print(Text(printable(f"{model.name} ({place})"), "bold"))
            checkup = loop.run(examine(model))
            _print(checkup)
            is_well &= not checkup.has_failed
    return is_well
