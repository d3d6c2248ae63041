"""Measures how much of the disk a folder takes. Blocking."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# Even an empty file takes its share of the disk.
_SMALLEST = 4096


def bytes_taken(status: os.stat_result) -> int:
    """Space can be reserved past a file's end, and a file with holes is whole once it is copied."""
    return max(status.st_size, getattr(status, "st_blocks", 0) * 512, _SMALLEST)


@dataclass
class Survey:
    """A folder at one moment."""

    entries: dict[str, os.stat_result] = field(default_factory=dict)
    """Its files and folders, by their path on the disk."""
    unreadable: int = 0
    """How many folders could not be looked into."""

    @property
    def total(self) -> int:
        once_each = {(status.st_dev, status.st_ino): status for status in self.entries.values()}
        return sum(map(bytes_taken, once_each.values()))


def survey(*folders: Path, without: Iterable[Path] = ()) -> Survey:
    """It follows no link."""
    found, waiting, left_out = Survey(), list(map(str, folders)), set(map(str, without))
    while waiting:
        try:
            with os.scandir(waiting.pop()) as listing:
                for entry in listing:
                    if entry.path in left_out:
                        continue
                    with suppress(FileNotFoundError):
                        found.entries[entry.path] = entry.stat(follow_symlinks=False)
                        waiting += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            found.unreadable += 1
    return found
