"""Files in and out of requests: as bytes, and as text to look at."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import is_document
from deepnode.documents.reading import lines_of
from deepnode.http_common.bodies import Body
from deepnode.plumbing.content import Content
from deepnode.spec import limits
from deepnode.spec.errors import InputError

BYTES: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
BYTES_BODY = {"requestBody": {"required": True, **BYTES}}
Line = Annotated[int, Query(ge=1, description="The line to begin with.")]

_SHOWN_CHARACTERS = 200_000


class FileText(BaseModel):
    """A part of a file's text, as an agent would read it."""

    lines: list[str] = Field(description="Each with its line end, unless the next one continues it.")
    total_lines: int
    is_editable: bool = Field(description="Whether the file is a short text in UTF-8.")
    revision: str = Field(description="For `If-Match`.")


def received(request: Request) -> Content:
    body: Body = request.scope["body"]
    return body.content


def as_download(path: str, content: Content) -> Response:
    # Never served as what it claims to be, so that a file from a model cannot run as a page.
    disposition = f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2], safe='')}"
    headers = {"content-disposition": disposition, "content-length": str(content.size)}
    return StreamingResponse(content.pieces(), media_type="application/octet-stream", headers=headers)


def _is_utf8_text(content: bytes) -> bool:
    return not is_document(content) and b"\0" not in content and content.decode(errors="ignore").encode() == content


def as_text(path: str, content: Content, line: int) -> FileText:
    """Blocking."""
    try:
        if content.size > limits.READ_BYTES:
            raise UnreadableError(f"it is larger than {limits.READ_BYTES // limits.MEGABYTE} MB")
        whole = lines_of(content, path)
    except UnreadableError as error:
        raise InputError(f"There is no preview of {path.rpartition('/')[2]}: {error}.") from None
    lines = whole.from_line(line - 1, _SHOWN_CHARACTERS)
    shown = range(lines.end_within(0, _SHOWN_CHARACTERS) if lines.count else 0)
    return FileText(
        lines=[lines.between(each, each + 1) for each in shown],
        total_lines=whole.count,
        is_editable=content.size <= _SHOWN_CHARACTERS and _is_utf8_text(content.read()),
        revision=content.digest,
    )
