"""The files that would end with an execution last for one more message if its work was cut short. Blocking.

If that work was for a user's message, they last for that user's next one, whatever else runs before it.
"""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from deepnode.agent.files.paths import SCRATCH
from deepnode.agent.files.workspace import Workspace
from deepnode.plumbing.content import Files

# No path below /scratch leads to the conversation's area, so no tool sees them there.
_KEPT_IN = f"{SCRATCH}/unfinished"
_HAS_FILES = "has_unfinished_files"
"""In the `response_metadata` of a turn's last message. Without it, the next turn need not look."""
_AWAIT_USER = "unfinished_files_await_user"


def has_unfinished_files(history: Sequence[AnyMessage]) -> bool:
    return bool(history and history[-1].response_metadata.get(_HAS_FILES))


def take_up_unfinished(workspace: Workspace) -> None:
    area = workspace.layout.conversation
    found = {entry.path.removeprefix(_KEPT_IN): area.find(entry.path) for entry in list(area.walk(_KEPT_IN))}
    for path, content in found.items():
        if content is not None:
            workspace.layout.scratch.write(path, content)


def leave_files(
    workspace: Workspace, history: Sequence[AnyMessage], last: AnyMessage, *, is_unfinished: bool, is_from_user: bool
) -> AnyMessage:
    """Replaces what the turn before has left. Returns the turn's last message, marked if there are files."""
    await_user = is_unfinished if is_from_user else bool(history and history[-1].response_metadata.get(_AWAIT_USER))
    marks = {_HAS_FILES: True, _AWAIT_USER: await_user}
    marked = last.model_copy(update={"response_metadata": last.response_metadata | marks})
    if await_user and not is_unfinished:
        return marked
    area = workspace.layout.conversation
    files = workspace.own_files() if is_unfinished else Files()
    area.delete(_KEPT_IN)
    for path, content in files.data.items():
        area.write(_KEPT_IN + path, content)
    return marked if files else last
