"""Uploads in, and a run's files out."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel

from deepnode.http_common.access import Calling
from deepnode.http_common.services import Served
from deepnode.http_common.transfers import BYTES, BYTES_BODY, FileText, Line, as_download, as_text, received
from deepnode.plumbing.content import Content

router = APIRouter(tags=["files"])


class Upload(BaseModel):
    id: str
    name: str
    size: int


@router.post("/uploads", status_code=201, openapi_extra=BYTES_BODY)
async def upload(
    name: Annotated[str, Query(min_length=1, max_length=500)], request: Request, services: Served, caller: Calling
) -> Upload:
    """Takes a file's bytes as the body, to attach to a message within a day."""
    name = name.replace("\\", "/").rpartition("/")[2].strip() or "file"
    content = received(request)
    await services.count_files(content.size, caller.allowance)
    upload_id = await services.storage.call_slow(services.uploads.add, name, content, caller.user_prefix)
    return Upload(id=upload_id, name=name, size=content.size)


async def _file_of_run(
    id: str,
    path: Annotated[str, Query(description="As listed in the run object.")],
    services: Served,
    caller: Calling,
    node: Annotated[str, Query(description="The node that wrote it. Left out for an attachment.")] = "",
) -> tuple[str, Content]:
    return path, await services.conversations.file(id, node, path, caller.audience)


RunFile = Annotated[tuple[str, Content], Depends(_file_of_run)]


@router.get("/runs/{id}/files", response_class=Response, responses={200: BYTES})
async def download(file: RunFile) -> Response:
    """A file that a node wrote, or one of the message's attachments."""
    return as_download(*file)


@router.get("/runs/{id}/file-text")
async def read_run_file(file: RunFile, services: Served, line: Line = 1) -> FileText:
    """The same file as text."""
    return await services.storage.call_slow(as_text, *file, line)
