"""What an agent keeps for a user and conversation, and a knowledge node's documents."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import BaseModel, Field

from deepnode.http_common.services import Served
from deepnode.http_common.transfers import BYTES, BYTES_BODY, FileText, Line, as_download, as_text, received
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import clip
from deepnode.spec.errors import ConflictError, InputError, NotFoundError
from deepnode.spec.identity import DEFAULT_USER, Speaker
from deepnode.storage.trash import OldCopy

if TYPE_CHECKING:
    from deepnode.server.kept_files import Kept

router = APIRouter(prefix="/workflows/{id}/nodes/{node}", tags=["files"])

T = TypeVar("T")
_INDEXING_SECONDS = 1


class KeptFile(BaseModel):
    path: str
    size: int
    is_folder: bool
    can_change: bool


class SiteStatus(BaseModel):
    url: str
    is_reading: bool
    done: int = Field(description="The links that the latest reading has followed.")
    waiting: int = Field(description="The links that it has found and not followed.")
    pages: int = Field(description="Those that are kept.")
    read_at: float | None = Field(description="When the last reading ended that did not fail.")
    failure: str = Field(description="Why the latest reading failed as a whole, if it did.")
    is_cut_short: bool = Field(description="Whether it met the limit on pages.")
    problems: dict[str, str] = Field(description="By URL: why a page could not be read. It has at most 200.")


class IndexStatus(BaseModel):
    is_updating: bool
    documents: int = Field(description="Those that have been read so far.")
    problems: dict[str, str] = Field(description="By path: why a document cannot be searched, or not all of it.")
    site: SiteStatus | None


class _Access:
    def __init__(self, id: str, node: str, services: Served, user: str = DEFAULT_USER, chat: str | None = None) -> None:
        self.storage = services.storage
        self._conversations = services.conversations
        self._workflow_id, self._node_id, self._speaker = id, node, Speaker.named(user, chat)

    async def __call__(self, verb: str, path: str, work: Callable[["Kept"], T]) -> T:
        reader = await self._conversations.reader_of(self._workflow_id, self._speaker)

        def explained() -> T:
            from deepnode.server.kept_files import kept_by

            try:
                return work(kept_by(self.storage, self._workflow_id, self._node_id, self._speaker, reader))
            except OSError as error:
                kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
                raise kind(f"Cannot {verb} '{clip(path, 200)}': {error.strerror}.") from None

        return await self.storage.call_slow(explained)


Access = Annotated[_Access, Depends()]


@router.get("/files")
async def list_kept_files(access: Access, folder: str = "/") -> list[KeptFile]:
    """What is directly in a folder. For an agent, it is what this user's conversation sees, memory files included."""
    entries = await access("list", folder, lambda kept: sorted(kept.list(folder)))
    return [KeptFile(**entry._asdict(), can_change=can_change) for entry, can_change in entries]


@router.get("/file", response_class=Response, responses={200: BYTES})
async def download_kept_file(access: Access, path: str) -> Response:
    """One of those files."""
    return as_download(path, await access("read", path, lambda kept: kept.find(path)))


@router.get("/file-text")
async def read_kept_file(access: Access, path: str, line: Line = 1) -> FileText:
    """The same file as text."""
    return await access("read", path, lambda kept: as_text(path, kept.find(path), line))


def _has_file(kept: "Kept", path: str) -> bool:
    try:
        # A memory file that was never written is found as an empty one.
        return kept.find(path).size > 0
    except FileNotFoundError:
        return False


@router.put("/file", status_code=204, openapi_extra=BYTES_BODY)
async def write_kept_file(
    access: Access,
    path: str,
    request: Request,
    if_match: Annotated[str | None, Header(description="Writes only over this revision.")] = None,
    if_none_match: Annotated[Literal["*"] | None, Header(description="Writes only where no file is.")] = None,
) -> None:
    """Takes a file's bytes as the body. It replaces a file of that path."""

    def write(content: Content, kept: "Kept") -> None:
        if if_match and kept.find(path).digest != if_match.strip('"'):
            raise ConflictError("The file has changed since you opened it. Copy your text, and open it again.")
        if if_none_match and _has_file(kept, path):
            raise ConflictError("There is a file of that name. Choose another name, or replace it.")
        kept.write(path, content)

    await access("write", path, partial(write, received(request)))


@router.delete("/file", status_code=204)
async def delete_kept_file(access: Access, path: str) -> None:
    """Deletes a file, or a folder with all that is in it."""
    await access("delete", path, lambda kept: kept.delete(path))


@router.get("/old-copies")
async def list_old_copies(access: Access) -> list[OldCopy]:
    """What was deleted or replaced in the last 30 days in a root folder that you named, the latest first."""
    return list(await access("list", "the old copies", lambda kept: kept.old_copies()))


@router.post("/old-copies/{copy}/restore", status_code=204)
async def restore_old_copy(access: Access, copy: str) -> None:
    """Puts one of them back. Whatever is at its path now becomes an old copy in turn."""
    await access("restore", copy, lambda kept: kept.restore(copy))


@router.get("/index")
async def update_index(access: Access) -> IndexStatus:
    """Has a knowledge node read its new documents, and says how far it is. A search does that too."""
    return await access("index", "the documents", lambda kept: IndexStatus(**kept.index_status(_INDEXING_SECONDS)))


@router.post("/site/refresh", status_code=204)
async def refresh_site(access: Access) -> None:
    """Has a knowledge node start to read its website, unless it is doing so. `/index` says how far it is."""
    await access("read", "the website", lambda kept: kept.read_site())
