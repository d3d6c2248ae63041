"""Who is speaking in a Langflow run, and what they sent."""

from pathlib import PurePath
from typing import Any

from lfx.base.data.storage_utils import read_file_bytes, to_storage_path
from lfx.memory import aget_messages
from lfx.schema.image import get_file_paths
from lfx.utils.file_path_security import enforce_current_file_access

from deepnode import InputError


def flow_id(graph: Any) -> str:
    return str(graph.flow_id or graph.flow_name or "flow")


def user_context(graph: Any) -> dict[str, Any]:
    # With nobody signed in, lfx makes up a new user for every run.
    is_made_up = graph.user_id == getattr(graph, "_headless_filesystem_user_id", None)
    user = graph.end_user_id or (None if is_made_up else graph.user_id)
    return {"user_profile_id": user and str(user), "chat_id": graph.session_id}


async def text_of(message: Any) -> str:
    """A model component with streaming on hands over its text in pieces."""
    text = message.text
    if isinstance(text, str):
        return text
    pieces = [piece async for piece in text] if hasattr(text, "__aiter__") else list(text)
    return "".join(str(getattr(piece, "text", piece)) for piece in pieces)


async def attachments_of(message: Any) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in map(str, get_file_paths(message.files)):
        name = PurePath(path).name
        try:
            content = await read_file_bytes(
                to_storage_path(path), resolve_path=lambda local: str(enforce_current_file_access(local))
            )
        except (OSError, ValueError) as error:
            raise InputError(f"The attachment '{name}' cannot be read: {error}") from None
        files[f"{len(files)}-{name}" if name in files else name] = content
    return files


async def opens_the_chat(graph: Any, message: Any) -> bool:
    """Whether Langflow keeps this chat and has nothing in it before this message, as after it was cleared."""
    if not (message.has_id() and graph.session_id):
        return False
    first = await aget_messages(session_id=graph.session_id, order="ASC", limit=1)
    return [str(stored.get_id()) for stored in first] == [str(message.get_id())]
