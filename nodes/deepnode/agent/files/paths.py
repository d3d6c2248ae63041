"""The paths that the model uses, and the folders with a meaning of their own."""

import errno
import unicodedata
from collections.abc import Callable

UPLOADS = "/uploads"
RESULTS = "/large_tool_results"
ARCHIVE = "/conversation_history"
SKILLS = "/skills"
SCRATCH = "/scratch"
SHELL_ROOT = "/workspace"
"""Where the shell has the file tools' root."""
CONVERSATION_FOLDERS = (UPLOADS, RESULTS, ARCHIVE)

_LONGEST_NAME = 255
_LONGEST_PATH = 1024


def normalise(path: str) -> str:
    """An absolute path with forward slashes that cannot climb out of the root."""
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts:
        raise OSError(errno.EINVAL, "'..' is not allowed in a path")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in path):
        raise OSError(errno.EINVAL, "control characters are not allowed in a path")
    if len(path.encode()) > _LONGEST_PATH or any(len(part.encode()) > _LONGEST_NAME for part in parts):
        raise OSError(errno.ENAMETOOLONG, "the path is too long")
    return "/" + "/".join(parts)


def composed(text: str) -> str:
    """A Mac writes é in a name as e and an accent. A model writes it as one character."""
    return unicodedata.normalize("NFC", text)


def as_stored(path: str, exists: Callable[[str], bool]) -> str:
    """The path with each name's accents written the way that the file or folder has them."""
    found = ""
    for name in path.split("/")[1:]:
        spellings = dict.fromkeys([name, composed(name), unicodedata.normalize("NFD", name)])
        known = (each for each in spellings if len(spellings) > 1 and exists(f"{found}/{each}"))
        found += f"/{next(known, name)}"
    return found


def top_folder(path: str) -> str:
    return "/" + path.split("/")[1]


def upload_path(name: str, copy: int = 1) -> str:
    """Where an attachment goes, whatever its sender called it."""
    base = composed(name).replace("\\", "/").rpartition("/")[2]
    base = "".join(character for character in base if character.isprintable()).strip()
    stem, dot, extension = (base if base.strip(".") else "file").rpartition(".")
    if not stem or len(extension) > 10:
        stem, dot, extension = stem + dot + extension, "", ""
    stem = stem.encode()[:200].decode(errors="ignore")
    return f"{UPLOADS}/{stem}{f'-{copy}' if copy > 1 else ''}{dot}{extension}"
