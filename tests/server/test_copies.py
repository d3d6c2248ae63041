"""Duplicating, exporting and importing a workflow together with its uploaded documents."""

import io
import json
import zipfile

import pytest

from deepnode.spec import limits
from tests.support.drafts import Drafting, prompt_of
from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.suites import CASES

PATH, TEXT = "/rules/Rückgabe.md", b"Refunds take 14 days."


@pytest.fixture
def document(server, provider):
    server.put(made := workflow(model_config(provider), tools=["knowledge"]))
    server.api.put("/workflows/helper/nodes/knowledge/file", params={"path": PATH}, content=TEXT).raise_for_status()
    return made


def found_by(server, provider, workflow_id):
    provider.script(call("search_knowledge", query="refunds"))
    server.api.post(f"/workflows/{workflow_id}/runs?wait=true", json={"text": "Refunds?"}).raise_for_status()
    return provider.last.results[-1]


def zipped(entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression, compresslevel=1) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


@ON_BOTH_DATABASES
def test_a_copy_has_documents_of_its_own(server, provider, document):
    copy = document | {"id": "copy"}
    assert server.api.post("/workflows/helper/copies", json=copy).status_code == 201
    assert server.api.post("/workflows/helper/copies", json=copy).status_code == 412
    server.api.delete("/workflows/helper?conversations=true").raise_for_status()
    assert TEXT.decode() in found_by(server, provider, "copy")
    assert server.api.get("/workflows/copy/nodes/knowledge/file", params={"path": PATH}).content == TEXT
    assert server.api.post("/workflows/helper/copies", json=document | {"id": "late"}).status_code == 404


@ON_BOTH_DATABASES
def test_a_copy_has_the_cases_except_those_made_from_another_persons_conversation(server, document):
    written = {"judge": "gpt-4o", "cases": [{"name": "Written", "message": "Hi"}]}
    server.api.put(CASES, json=written).raise_for_status()
    for user in ("local", "ada"):
        server.api.post(f"/runs/{server.send(user=user)['run_id']}/case").raise_for_status()
    original = server.api.get(CASES).json()
    server.api.post("/workflows/helper/copies", json=document | {"id": "copy"}).raise_for_status()
    assert server.api.get("/workflows/copy/cases").json() == original | {"cases": original["cases"][:2]}
    assert server.api.get(CASES).json() == original


def test_an_archive_carries_the_draft_and_its_documents(server, provider, document):
    server.put(made_public(document))
    Drafting(server).change("agent", system_prompt="The draft.")
    archive = server.api.get("/workflows/helper/archive").content
    assert zipfile.ZipFile(io.BytesIO(archive)).namelist() == ["workflow.json", f"documents/knowledge{PATH}"]
    imported = server.api.post("/workflow-archives", content=archive).json()
    assert prompt_of(imported) == "The draft."
    assert imported["nodes"][0]["config"] == {}
    server.put(imported | {"id": "imported"})
    assert server.api.post("/workflows/imported/documents", content=archive).json() == 1
    assert TEXT.decode() in found_by(server, provider, "imported")


def test_a_file_that_is_no_export_is_refused_with_the_cause(server, document):
    whole = zipped({"workflow.json": json.dumps(document)})
    wrong = {
        "not a zip file": b"Hello",
        "has no workflow.json": zipped({"notes.txt": "Hello"}),
        "packed in an unusual way": zipped({"workflow.json": "{}"}, zipfile.ZIP_BZIP2),
        "not an archive that deepnode has exported": whole[:60] + bytes(20) + whole[80:],
        "larger than the limit of 5 MB": zipped({"workflow.json": bytes(limits.WORKFLOW_BYTES + 1)}),
    }
    for cause, content in wrong.items():
        assert cause in server.api.post("/workflow-archives", content=content).json()["detail"]


def test_an_archive_writes_only_to_knowledge_nodes(server, document):
    archive = zipped({"documents/agent/memory.md": "Hello", "documents/gone/a.md": "Hello", "other.md": "Hello"})
    assert server.api.post("/workflows/helper/documents", content=archive).json() == 0
    outside = server.api.post("/workflows/helper/documents", content=zipped({"documents/knowledge/../../a.md": "x"}))
    assert outside.status_code == 422
