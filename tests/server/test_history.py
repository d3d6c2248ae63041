"""Earlier versions, answering again, searching, and erasing a workflow's conversations."""

import pytest
from sqlalchemy import func, select

from deepnode.storage import tables
from deepnode.storage.run_table import runs
from tests.support.nodes import model_config, workflow
from tests.support.replies import call, failure
from tests.support.servers import ON_BOTH_DATABASES

pytestmark = ON_BOTH_DATABASES


@pytest.fixture
def document(server, provider):
    document = workflow(model_config(provider), {"conversation_memory": True}, ["calculator"])
    server.put(document)
    return document


def versions(server):
    listed = server.api.get("/workflows/helper/versions").json()
    return [server.api.get(f"/workflows/helper/versions/{each['revision']}").json() for each in listed]


def upload(server, name, content):
    return server.api.post("/uploads", params={"name": name}, content=content).json()["id"]


def test_a_version_is_kept_for_the_first_change_a_lost_node_and_on_request(server, document):
    moved = document | {"nodes": [node | {"position": {"x": 1, "y": 2}} for node in document["nodes"]]}
    server.put(moved)
    assert versions(server) == []
    for name in ("H", "He", "Help"):
        server.put(document | {"name": name})
    smaller = document | {"nodes": document["nodes"][:-1], "edges": document["edges"][:-1]}
    server.put(smaller)
    for _ in range(2):
        server.api.post("/workflows/helper/versions")
    assert versions(server) == [smaller, document | {"name": "Help"}, moved]
    server.api.delete("/workflows/helper")
    server.put(document)
    assert versions(server) == []


def test_an_answer_is_replaced_and_its_attachment_is_sent_again(server, provider, document):
    provider.script("One.", "Wrong.", call("read_file", file_path="/uploads/a.txt"), "Right.")
    server.send("first")
    wrong = server.send("secnod", files=[upload(server, "a.txt", b"attached")])
    right = server.send("second", replaces=wrong["run_id"])
    assert (right["output"], right["replaces"]) == ("Right.", wrong["run_id"])
    assert "secnod" not in provider.last.text
    assert "Wrong." not in provider.last.text
    assert "One." in provider.last.text
    assert "attached" in provider.last.results[0]
    assert len(server.api.get("/workflows/helper/conversation").json()) == 3


def test_a_failed_message_is_not_doubled_by_trying_again(server, provider, document):
    provider.script(failure(400))
    server.send("hi", replaces=server.send("hi")["run_id"])
    assert provider.last.texts("user") == ["hi"]


def test_only_a_conversations_own_last_run_can_be_replaced(server, document):
    first, last = server.send(), server.send()
    for body in ({"replaces": first["run_id"]}, {"replaces": last["run_id"], "user": "another"}):
        assert server.api.post("/workflows/helper/runs", json={"text": "hi", **body}).status_code == 409
    assert len(server.api.get("/runs").json()) == 2


def test_runs_and_conversations_are_searched_filtered_and_paged(server, provider, document):
    provider.script("A pelican.", "Fine.", failure(400))
    for chat, text in enumerate(("Name a bird", "100% of Äpfel", "hi")):
        server.send(text, chat=chat)

    def found(path, key, **query):
        return [each[key] for each in server.api.get(path, params=query).json()]

    for search, text in (("PELICAN", "Name a bird"), ("%", "100% of Äpfel"), ("Äpfel 100", "100% of Äpfel")):
        assert found("/runs", "text", search=search) == [text]
        assert found("/workflows/helper/conversations", "title", search=search) == [text]
    assert found("/runs", "text", status="failed") == ["hi"]
    assert found("/workflows/helper/conversations", "title", offset=2, limit=1) == ["Name a bird"]
    server.send("In no chat")
    assert found("/workflows/helper/conversations", "title", chat=0) == ["Name a bird"]
    assert found("/workflows/helper/conversations", "title", chat="") == ["In no chat"]


@pytest.mark.parametrize("erases", [True, False])
def test_deleting_a_workflow_can_erase_its_conversations_and_no_others(server, provider, storage, erases):
    agent = {"conversation_memory": True, "enable_filesystem": True, "filesystem_backend": "store"}
    for name in ("helper", "my_helper"):
        server.put(workflow(model_config(provider), agent, id=name))
        provider.script(call("write_file", file_path="/a.md", content=name), "Noted.")
        server.api.post(f"/workflows/{name}/runs", json={"text": "a secret"}, params={"wait": True})
    server.api.delete("/workflows/helper", params={"conversations": erases}).raise_for_status()

    for table in (runs, tables.threads):
        assert storage.database.first(select(func.count()).select_from(table))[0] == (1 if erases else 2)
    server.put(workflow(model_config(provider), agent))
    for name, is_kept in (("helper", False), ("my_helper", True)):
        provider.script(call("read_file", file_path="/a.md"))
        server.api.post(f"/workflows/{name}/runs", json={"text": "hi"}, params={"wait": True})
        assert ("a secret" in provider.last.text) == is_kept
        assert (name in provider.last.results[-1]) == is_kept


def test_an_edited_initial_file_reaches_users_once_it_is_reset(server, provider):
    def read_with(text):
        agent = {"enable_filesystem": True, "filesystem_backend": "store", "initial_files": {"/a.md": text}}
        server.put(workflow(model_config(provider), agent))
        provider.script(call("read_file", file_path="/a.md"))
        server.send()
        return provider.last.results[-1]

    assert ["old" in read_with(text) for text in ("old", "new")] == [True, True]
    assert server.api.delete("/workflows/helper/nodes/agent/initial-files").json() == 1
    assert "new" in read_with("new")
