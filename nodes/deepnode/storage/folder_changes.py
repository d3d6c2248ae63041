"""Tells whether a folder has changed. A small one is looked through, and the system watches a large one."""

import threading
from contextlib import suppress

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from deepnode.storage.disk import DiskFiles

_FEW_FILES = 200


class _Changes(FileSystemEventHandler):
    count = 0

    def on_any_event(self, event: FileSystemEvent) -> None:
        self.count += event.event_type not in ("opened", "closed_no_write")


_watched: dict[tuple[str, int], _Changes] = {}
_starting = threading.Lock()


def revision_of(folder: DiskFiles) -> object:
    """Blocking. Equal to an earlier one only if nothing has changed since."""
    # A folder that was replaced as a whole has another inode.
    key = folder.name, folder.root.stat().st_ino
    if changes := _watched.get(key):
        return key, changes.count
    stamps = folder.stamps()
    if len(stamps) > _FEW_FILES:
        with _starting, suppress(OSError):  # The system allows only so many watches.
            if key not in _watched:
                observer, changes = Observer(), _Changes()
                observer.schedule(changes, folder.name, recursive=True)
                observer.start()
                _watched[key] = changes
            return key, 0
    return stamps
