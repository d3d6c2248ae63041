"""Finds the file of a run that a request names."""

from typing import Annotated

from fastapi import Query

from deepnode.gateway.services import Served
from deepnode.plumbing.content import Content
from deepnode.spec.errors import NotFoundError


async def file_of_run(
    id: str,
    path: Annotated[str, Query(description="As listed in the run object.")],
    services: Served,
    node: Annotated[str, Query(description="The node that wrote it. Left out for an attachment.")] = "",
) -> tuple[str, Content]:
    records = services.runs.records
    if node:
        content = await services.call(records.files(id, node).find, path)
    else:
        content = (await services.call(records.attachments, id)).data.get(path)
    if content is None:
        raise NotFoundError("This run has no such file.")
    return path, content
