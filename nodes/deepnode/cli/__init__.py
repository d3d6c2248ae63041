"""The `deepnode` command."""

from deepnode.cli.app import main

__all__ = ["main"]
