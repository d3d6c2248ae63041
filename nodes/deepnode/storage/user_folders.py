"""Folders that settings name, which may be one for each user."""

import glob
import hashlib
import re
from pathlib import Path

_USER = re.compile(r"\{\{\s*user(?:\.id)?\s*\}\}")
_GUESTS = ".guests"


def folder_name(identifier: str) -> str:
    """The id itself where every file system takes it and keeps it apart from others."""
    if re.fullmatch(r"[a-z0-9_-]{1,64}", identifier):
        return identifier
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', identifier)[:40]}.{hashlib.sha256(identifier.encode()).hexdigest()[:12]}"


def default_workspaces(home: Path, workflow_id: str) -> Path:
    """It holds the root folder of each of the workflow's agents that names none."""
    return home / "workspaces" / folder_name(workflow_id)


def guest_folder(home: Path, workflow_id: str, user: str) -> Path:
    """The same for one guest alone. No agent's folder can have this name, so none contains it."""
    return default_workspaces(home, workflow_id) / _GUESTS / folder_name(user)


def all_guest_folders(home: Path, workflow_id: str) -> list[Path]:
    return list(default_workspaces(home, workflow_id).glob(f"{_GUESTS}/*"))


def is_per_user(folder: str) -> bool:
    return bool(_USER.search(folder))


def for_user(folder: str, user: str) -> str:
    return _USER.sub(folder_name(user), folder)


def existing_folders(base_dir: Path, folder: str) -> list[Path]:
    """The folder, or that of each user who has one."""
    shared = shared_part(folder)
    start = base_dir / Path(shared).expanduser()
    pattern = "*".join(map(glob.escape, _USER.split(folder.removeprefix(shared))))
    return [each for each in (start.glob(pattern) if pattern else [start]) if each.is_dir()]


def shared_part(folder: str) -> str:
    """The folder that holds those of all users."""
    return re.sub(r"[^/\\]*$", "", _USER.split(folder)[0]) if is_per_user(folder) else folder


def checked_folder(folder: str) -> str:
    if "{{" in _USER.sub("", folder):
        raise ValueError("the only expression that a folder can hold is {{ user }}. Remove the other.")
    if is_per_user(folder) and not shared_part(folder).strip("./\\~"):
        raise ValueError("users' folders need a folder of their own around them, as in data/{{ user }}.")
    return folder
