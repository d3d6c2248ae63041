"""`deepnode pipelit`."""

from pathlib import Path
from typing import Annotated

import typer

from deepnode.cli.console import out, printable
from deepnode.hosts.pipelit import installation
from deepnode.hosts.pipelit.safeguards import guarded_nodes
from deepnode.hosts.pipelit.versions import SUPPORTED, is_platform, version_trouble
from deepnode.spec.errors import InputError

app = typer.Typer(help="Switch the node in and out of the Pipelit in this Python environment.", no_args_is_help=True)

Folder = Annotated[
    Path | None,
    typer.Argument(
        metavar="[FOLDER]", help="Pipelit's folder, to look at its version and its nodes. By default, the working one."
    ),
]

_RESTART = "Restart Pipelit's API and workers."
_UNGUARDED = (
    "Warning: Pipelit's own Deep Agent ignores require_approval, tool_rules, permissions and the limits, so it runs "
    "those tools without asking. Before you restart, remove the tools from nodes that rely on these settings."
)


def _print(text: str) -> None:
    out.print(printable(text), soft_wrap=True)


def _find_platform(folder: Path | None) -> Path | None:
    start = (folder or Path()).resolve()
    platform = next(filter(is_platform, (start / "platform", start)), None)
    if folder and not platform:
        raise InputError(f"There is no Pipelit in {start}. Name the folder that holds its VERSION and platform/.")
    return platform


@app.command()
def install(folder: Folder = None) -> None:
    """Have Pipelit's Deep Agent nodes run on deepnode."""
    platform = _find_platform(folder)
    if trouble := platform and version_trouble(platform):
        raise InputError(f"{trouble}. Nothing was installed, and Pipelit keeps its own Deep Agent.")
    installation.install()
    _print(f"Installed {installation.hook_file()}. {_RESTART}")
    if not platform:
        _print(f"There is no Pipelit in this folder to check. Any but {SUPPORTED} will keep its own Deep Agent.")


@app.command()
def status(folder: Folder = None) -> None:
    """Tell which Deep Agent Pipelit gets when it starts."""
    platform = _find_platform(folder)
    if not installation.is_installed():
        _print("Not installed: Pipelit uses its own Deep Agent.")
    elif trouble := platform and version_trouble(platform):
        _print(f"Installed, but unused: {trouble}, so it keeps its own Deep Agent.")
    else:
        _print(f"Installed: Pipelit {SUPPORTED} uses deepnode's Deep Agent, through {installation.hook_file()}.")


@app.command()
def uninstall(folder: Folder = None) -> None:
    """Give Pipelit its own Deep Agent back. Conversations and files stay."""
    platform, was_installed = _find_platform(folder), installation.is_installed()
    installation.uninstall()
    _print(f"Uninstalled. {_RESTART}" if was_installed else "It was not installed.")
    if was_installed and (guarded := guarded_nodes(platform) if platform else None) != []:
        unknown = "Pipelit's database could not be read from here, so check each Deep Agent's Extra Config."
        _print("\n".join([_UNGUARDED, *([f"  {line}" for line in guarded] if guarded else [unknown])]))
