"""What the model is told after a command, of mistakes that the command's own output hides or misexplains."""

import re
from collections.abc import Mapping
from contextlib import suppress

from deepnode.agent.files.reading import text_at
from deepnode.agent.files.workspace import Workspace
from deepnode.documents.kinds import is_workbook
from deepnode.documents.marks import NOT_CALCULATED
from deepnode.plumbing.readers.jobs import JobError

_LACKS_A_PACKAGE = re.compile(
    r"No module named|No matching distribution found|Missing optional dependency|\bpip3?: not found"
)
_ABOUT_PACKAGES = (
    "No package can be installed here. Do without it, or say that the owner can add it to the agent's 'shell_packages'."
)
_ABOUT_FORMULAS = (
    "{path} has formulas with no stored result, so previews and phones show them blank or as 0. Unless 0 is right, "
    "write numbers instead, or store each result with its formula, as xlsxwriter's write_formula does with `value`."
)
_WORKBOOKS_CHECKED = 3
_LARGEST_CHECKED_BYTES = 1_000_000


def _lacks_results(workspace: Workspace, path: str) -> bool:
    with suppress(OSError, JobError):
        return NOT_CALCULATED.encode() in text_at(path, workspace.readable(path)).data.read()
    return False


def advice_on(output: str, sizes: Mapping[str, int | None], workspace: Workspace) -> list[str]:
    """Blocking. `sizes` are those of the files that the command has changed."""
    books = [path for path, size in sizes.items() if is_workbook(path) and size and size <= _LARGEST_CHECKED_BYTES]
    blank = [path for path in books[:_WORKBOOKS_CHECKED] if _lacks_results(workspace, path)]
    advice = [_ABOUT_PACKAGES] if _LACKS_A_PACKAGE.search(output) else []
    return [*advice, *(_ABOUT_FORMULAS.format(path=path) for path in blank)]
