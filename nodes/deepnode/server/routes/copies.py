"""Duplicating, exporting and importing a workflow together with its uploaded documents."""

from typing import Any

from fastapi import APIRouter, Request, Response

from deepnode.http_common.services import Served
from deepnode.http_common.transfers import BYTES, BYTES_BODY, as_download, received
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import clip
from deepnode.server.archives import packed, unpacking
from deepnode.server.workflow_files import WORKFLOW_BODY, Saved, as_imported, document_to_save
from deepnode.spec.errors import InputError
from deepnode.spec.identity import Speaker
from deepnode.storage.node_files import files_of_node
from deepnode.workflow.library import drawable, migrated
from deepnode.workflow.model import Workflow
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.pasted_keys import without_pasted_keys

router = APIRouter(tags=["workflows"])


def _knowledge_nodes(document: dict[str, Any]) -> list[str]:
    return [node["id"] for node in document["nodes"] if node["type"] == "knowledge"]


@router.post("/workflows/{id}/copies", status_code=201, openapi_extra=WORKFLOW_BODY)
async def copy_workflow(id: str, request: Request, services: Served) -> Saved:
    """Saves the body as a new workflow. It gets this one's test cases, and the documents of nodes with the same ids."""
    document, storage = await document_to_save(request), services.storage
    await services.call(services.workflows.get, id)
    await services.deleting.free_id(document["id"])

    def copy() -> str:
        with storage.database.unhurried():
            revision = services.drafts.replace_live(document, only_new=True)
            services.suites.library.copy(id, to=document["id"])
            for node in _knowledge_nodes(document):
                copies = files_of_node(storage, document["id"], node)
                for path, content in files_of_node(storage, id, node).all().data.items():
                    copies.write(path, content)  # The bytes are stored once.
        return revision

    revision = await storage.call_slow(copy)
    await services.triggers.notice_change()
    return Saved(id=document["id"], revision=revision)


@router.get("/workflows/{id}/archive", response_class=Response, responses={200: BYTES})
async def export_archive(id: str, services: Served) -> Response:
    """The draft and its uploaded documents, as a ZIP file. A key that was pasted into a setting becomes `[secret]`."""
    storage = services.storage

    def pack() -> Content:
        document = without_pasted_keys(migrated(services.drafts.get(id).document))
        documents = {node: files_of_node(storage, id, node).all().data for node in _knowledge_nodes(document)}
        return packed(document, documents, storage.home)

    return as_download(f"{id}.zip", await storage.call_slow(pack))


@router.post("/workflow-archives", response_model=Workflow, openapi_extra=BYTES_BODY)
async def import_archive(request: Request, services: Served) -> Response:
    """Reads the workflow in such a ZIP file, as an import does. Saves nothing."""

    def read() -> Response:
        with unpacking(received(request), services.storage.home) as archive:
            return as_imported(drawable(parse_document(archive.workflow_file(), expect_json=True)))

    return await services.storage.call_slow(read)


@router.post("/workflows/{id}/documents", openapi_extra=BYTES_BODY)
async def upload_archived_documents(id: str, request: Request, services: Served) -> int:
    """Uploads the documents in such a ZIP file to this workflow's knowledge nodes, and says how many."""
    storage = services.storage

    def upload() -> int:
        from deepnode.server.kept_files import kept_by

        nodes = _knowledge_nodes(services.drafts.get(id).document)
        with unpacking(received(request), storage.home) as archive:
            documents = [(node, path, content) for node, path, content in archive.documents() if node in nodes]
            shelves = {node: kept_by(storage, id, node, Speaker(), None) for node in {each[0] for each in documents}}
            for node, path, content in documents:
                try:
                    shelves[node].write(path, content)
                except OSError as error:
                    raise InputError(f"Cannot write '{clip(path, 200)}': {error.strerror}.") from None
        return len(documents)

    return await storage.call_slow(upload)
