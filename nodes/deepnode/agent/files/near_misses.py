"""What the model probably meant, when a path or an edit finds nothing."""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import PurePosixPath

from deepnode.agent.files.calls import file_call
from deepnode.agent.files.finding import Finder
from deepnode.agent.files.paths import normalise
from deepnode.agent.files.workspace import Workspace
from deepnode.plumbing.text import clip

_FILES_COMPARED = 2000
_LINES_COMPARED = 2000
_SHOWN = 3


def similar_paths(path: str, existing: Iterable[str]) -> list[str]:
    """The same name in another folder, case or ending, or else a path that is spelt almost alike."""
    paths, stem = list(islice(existing, _FILES_COMPARED)), PurePosixPath(path).stem.casefold()
    namesakes = [each for each in paths if PurePosixPath(each).stem.casefold() == stem]
    return namesakes[:_SHOWN] or get_close_matches(path, paths, _SHOWN, 0.8)


def similar_line(wanted: str, text: str) -> str:
    first = next((line for line in wanted.splitlines() if line.strip()), "")
    lines = [clip(line, 300) for line in text.splitlines()[:_LINES_COMPARED]]
    return next(iter(get_close_matches(clip(first, 300), lines, 1, 0.5)), "")


def explained(error: OSError, verb: str, path: str, workspace: Workspace) -> str:
    """For the model. It shows nothing of the host's own paths."""
    near = []
    if isinstance(error, FileNotFoundError) and verb != "delete":
        with suppress(OSError):
            near = similar_paths(normalise(path), (entry.path for entry in Finder(workspace, "/", "", seconds=1)))
    file_call.get().is_mistake, file_call.get().suggested = bool(near), near
    hint = f" Did you mean {' or '.join(near)}? If so, call again with that path." if near else ""
    return f"Cannot {verb} '{path}': {error.strerror}.{hint}"
