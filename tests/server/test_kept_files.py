"""The routes behind the Files view."""

import pytest
from sqlalchemy import select

from deepnode.storage.tables import metadata
from tests.support.documents import docx
from tests.support.nodes import add_step, model_config, workflow
from tests.support.replies import call, calls

AGENT = "/workflows/helper/nodes/agent"
KEEPS = {"enable_filesystem": True, "filesystem_backend": "conversation", "memory_files": ["/memories/user.md"]}


def listed(server, folder="/", **who):
    return [each["path"] for each in server.api.get(f"{AGENT}/files", params={"folder": folder, **who}).json()]


def test_the_owner_sees_and_changes_what_an_agent_keeps(server, provider):
    server.put(workflow(model_config(provider), KEEPS | {"permissions": [{"paths": ["*.key"], "mode": "deny"}]}))
    provider.script(call("write_file", file_path="/a.md", content="one"))
    server.send(user="1")
    assert (listed(server, user="1"), listed(server, user="2")) == (["/a.md", "/memories"], ["/memories"])

    def put(path, content, **headers):
        return server.api.put(f"{AGENT}/file", params={"path": path, "user": "1"}, content=content, headers=headers)

    opened = server.api.get(f"{AGENT}/file-text", params={"path": "/a.md", "user": "1"}).json()
    assert opened["lines"] == ["one"]
    assert opened["is_editable"] is True
    assert [put("/a.md", text, **{"if-match": opened["revision"]}).status_code for text in ("two", "lost")] == [
        204,
        409,
    ]
    for path, content in {"/memories/user.md": "Likes tea.", "/b.docx": docx("Terms"), "/c.key": "x"}.items():
        put(path, content).raise_for_status()
    server.api.delete(f"{AGENT}/file", params={"path": "/c.key", "user": "1"}).raise_for_status()
    provider.script(calls(*(call("read_file", file_path=path) for path in ("/a.md", "/b.docx"))))
    server.send(user="1")
    assert provider.last.results == ["two", "Terms"]
    assert "Likes tea." in provider.last.system

    refusals = {path: put(path, "x").json()["detail"] for path in ("/../a", "/scratch/a", "/large_tool_results/a")}
    assert [text.split(": ")[1][:12] for text in refusals.values()] == ["'..' is not ", "this agent k", "this folder "]
    assert server.api.get(f"{AGENT}/file", params={"path": "/a.md", "user": "2"}).status_code == 404


@pytest.mark.databases("sqlite", "postgres")
def test_forgetting_a_user_leaves_nothing_of_them_and_all_of_the_others(server, provider, storage, home):
    rules = {"tool_rules": [{"tool": "write_file", "action": "allow"}, {"tool": "ls", "action": "ask"}]}
    document = workflow(model_config(provider), KEEPS | rules | {"conversation_memory": True})
    on_disk = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "data/{{ user }}"}
    server.put(add_step(document, "second", ["agent"], on_disk | rules))
    for user in ("needle", "other"):
        upload = server.api.post("/uploads", params={"name": "in.txt"}, content=f"{user}'s attachment").json()
        writes = [call("write_file", file_path=path, content=f"{user} {path}") for path in ("/a", "/memories/user.md")]
        provider.script(calls(*writes), f"Hello, {user}.", writes[0], "Done.", call("ls"))
        server.send(f"I am {user}.", user=user, files=[upload["id"]])
        assert server.send(user=user, chat="waits")["status"] == "waiting"

    erased = server.api.delete("/workflows/helper/user", params={"user": "needle"}).json()
    assert erased == {"conversations": 2, "runs": 2, "files": 3, "cases": 0, "folders": [str(home / "data/needle")]}
    rows = repr([storage.database.rows(select(table)) for table in metadata.sorted_tables])
    assert "needle" not in rows and "other's attachment" in rows
    assert storage.conversations.load("needle:helper").messages == []
    assert [file.read_text() for file in home.glob("data/*/a")] == ["other /a"]
    assert server.api.get("/workflows/helper/users").json() == [{"user": "other", "chats": ["waits", None]}]


def test_a_deleted_workflow_can_take_its_documents_along(server, provider, home):
    server.put(document := workflow(model_config(provider), tools=["knowledge"]))
    node = "/workflows/helper/nodes/knowledge"
    server.api.put(f"{node}/file", params={"path": "/a.md"}, content="owl").raise_for_status()
    server.api.get(f"{node}/index").raise_for_status()
    server.api.delete("/workflows/helper", params={"conversations": True})
    server.put(document)
    assert (server.api.get(f"{node}/files").json(), list(home.glob("knowledge/*"))) == ([], [])
