"""Reading an OpenAPI file, so that its operations can be chosen."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field

from deepnode.catalog.openapi.declaration import MOST_OPERATIONS, checked_spec
from deepnode.catalog.openapi.document import Document, Entry, is_url, load, tool_name
from deepnode.catalog.openapi.schemas import CannotOfferError
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.spec.config import Name

router = APIRouter(tags=["catalog"])


class OpenApiFile(BaseModel):
    spec: Annotated[Name, AfterValidator(checked_spec)] = Field(description="A URL, or the file's text.")


class OpenApiChoice(OpenApiFile):
    operations: list[str] = Field(max_length=MOST_OPERATIONS)


class ListedOperation(BaseModel):
    name: str = Field(description="Its tool's name.")
    method: str
    path: str
    summary: str
    arguments: list[str]
    problem: str = Field(description="Why it cannot be offered, or nothing.")


class OpenApiListing(BaseModel):
    title: str
    base_url: str = Field(description="The first server that the file names, or nothing.")
    operations: list[ListedOperation]
    problems: list[str] = Field(description="About paths that cannot be read at all.")


def _listed(document: Document, entry: Entry) -> ListedOperation:
    try:
        arguments, problem = [each.name for each in document.operation(entry.name).arguments], ""
    except CannotOfferError as cause:
        arguments, problem = [], f"{cause}."
    about = {"name": entry.name, "method": entry.method, "path": entry.path, "summary": entry.summary}
    return ListedOperation(**about, arguments=arguments, problem=problem)


def _listing(spec: str) -> OpenApiListing:
    document = load(spec)
    server = document.server(spec if is_url(spec) else "")
    return OpenApiListing(
        title=document.title,
        base_url=server if is_url(server) else "",
        operations=[_listed(document, entry) for entry in document.entries.values()],
        problems=document.unreadable_paths,
    )


def _excerpt(choice: OpenApiChoice) -> OpenApiFile:
    document = load(choice.spec)
    entries = (document.entries.get(tool_name(name)) for name in choice.operations)
    return OpenApiFile(
        spec=document.excerpt(each.name for each in entries if each and not _listed(document, each).problem)
    )


@router.post("/openapi-files/operations")
async def list_operations(body: OpenApiFile) -> OpenApiListing:
    """Lists an OpenAPI file's operations. Saves nothing."""
    return await read_in_thread(_listing, body.spec)


@router.post("/openapi-files/excerpts")
async def make_excerpt(body: OpenApiChoice) -> OpenApiFile:
    """Cuts a large file down to those of these operations that can be offered, so that it fits into a workflow."""
    return await read_in_thread(_excerpt, body)
