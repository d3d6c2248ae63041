"""Uploads in, and a run's files out."""

from contextlib import nullcontext
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from deepnode.server.services import Served
from deepnode.spec.content import PIECE_BYTES, Content, FileContent
from deepnode.spec.errors import NotFoundError
from deepnode.storage.sqlite import explaining_failures

router = APIRouter(tags=["files"])

BYTES: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Upload(BaseModel):
    id: str
    name: str
    size: int


def _download(path: str, content: Content | None) -> Response:
    if content is None:
        raise NotFoundError("This run has no such file.")
    # Never served as what it claims to be, so that a file from a model cannot run as a page.
    disposition = f"attachment; filename*=UTF-8''{quote(path.rpartition('/')[2], safe='')}"
    headers = {"content-disposition": disposition, "content-length": str(content.size)}
    return StreamingResponse(content.pieces(), media_type="application/octet-stream", headers=headers)


@router.post("/uploads", status_code=201, openapi_extra={"requestBody": {"required": True, **BYTES}})
async def upload(
    name: Annotated[str, Query(min_length=1, max_length=500)], request: Request, services: Served
) -> Upload:
    """Takes a file's bytes as the body, to attach to a message within a day."""
    name = name.replace("\\", "/").rpartition("/")[2].strip() or "file"
    with SpooledTemporaryFile(PIECE_BYTES, dir=str(services.storage.home)) as spool:
        async for piece in request.stream():
            with explaining_failures(services.storage.home):
                spool.write(piece)
        content = FileContent(spool.tell(), lambda: nullcontext(spool))
        upload_id = await services.storage.call_slow(services.uploads.add, name, content)
    return Upload(id=upload_id, name=name, size=content.size)


@router.get("/runs/{id}/files", response_class=Response, responses={200: BYTES})
async def download(
    id: str,
    path: Annotated[str, Query(description="As listed in the run object.")],
    services: Served,
    node: Annotated[str, Query(description="The node that wrote it. Left out for an attachment.")] = "",
) -> Response:
    """A file that a node wrote, or one of the message's attachments."""
    records = services.runs.records
    if node:
        return _download(path, await services.call(records.files(id, node).find, path))
    return _download(path, (await services.call(records.attachments, id)).data.get(path))
