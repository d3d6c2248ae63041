"""Checks the folders that settings name, as they are on this machine now."""

from collections.abc import Iterator
from pathlib import Path

from deepnode.spec.errors import Problem
from deepnode.spec.node import WiredNode
from deepnode.storage.user_folders import is_per_user, shared_part


def folder_problems(node: WiredNode, base_dir: Path) -> Iterator[Problem]:
    for setting, given in node.config.folders():
        try:
            folder = base_dir / Path(shared_part(given)).expanduser()
            nearest = next(each for each in (folder, *folder.parents) if each.exists())
        except (OSError, ValueError, RuntimeError) as error:
            yield Problem(f"this cannot be used as a folder: {getattr(error, 'strerror', error)}.", setting, node.id)
            continue
        if not nearest.is_dir():
            yield Problem(f"{nearest} is a file. Choose a folder.", setting, node.id)
        elif nearest != folder and not is_per_user(given):
            message = f"there is no folder {folder}. Check its spelling, or the first message creates an empty one."
            yield Problem(message, setting, node.id, "warning", code="no_folder")
