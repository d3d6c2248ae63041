"""What has to be covered in the sandbox, so that a command sees no more than the file tools do."""

import os
from collections.abc import Iterator, Mapping

from deepnode.spec.errors import LimitError
from deepnode.storage.disk import DiskFiles
from deepnode.storage.files import Operation
from deepnode.storage.secret_files import holds_secrets

# Each is a mount, and bubblewrap takes only so many.
_MOST_MASKS = 1000


def mask_options(writable: Mapping[str, DiskFiles], read_only: Mapping[str, DiskFiles]) -> list[str]:
    """Blocking. Options for bubblewrap. The folders go by their path in the sandbox."""
    masks = [mask for inside, disk in writable.items() for mask in _masks(inside, disk, "read", "write")]
    masks += [mask for inside, disk in read_only.items() for mask in _masks(inside, disk, "read")]
    if len(masks) > _MOST_MASKS:
        raise LimitError(
            f"the agent's folders have over {_MOST_MASKS:,} files that may hold secrets, which is more than the "
            "shell can hide. Choose a narrower folder."
        )
    return [option for mask in masks for option in mask]


def _masks(inside: str, disk: DiskFiles, *operations: Operation) -> Iterator[list[str]]:
    for path in disk.guarded_in():
        file, place = disk.root / path[1:], inside + path.rstrip("/")
        # A mount would follow a link. What the link leads to is hidden or not by its own name.
        if file.is_symlink():
            continue
        # A permission can open a secret, but neither the old copies nor a folder that could not be searched.
        if not holds_secrets(path) or any(disk.is_withheld(operation, path) for operation in operations):
            yield ["--tmpfs", place, "--remount-ro", place] if file.is_dir() else ["--ro-bind", os.devnull, place]
