"""What a file tool deletes or replaces in the owner's folder can be restored."""

from datetime import UTC, datetime, timedelta

import pytest

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.storage import trash
from deepnode.storage.disk import DiskFiles
from tests.support.nodes import model_config, say, workflow
from tests.support.replies import call
from tests.support.servers import missing, wait_until

COPIES = "/workflows/helper/nodes/agent/old-copies"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "papers/tax").mkdir(parents=True)
    (tmp_path / "papers/tax/2039.txt").write_text("needle")
    (tmp_path / "papers/todo.txt").write_text("first")
    return tmp_path / "papers"


@pytest.fixture
def settings(root):
    return {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": str(root)}


def delete_days_ago(root, path, days, monkeypatch):
    class Earlier(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(UTC) - timedelta(days=days)

    with monkeypatch.context() as patch:
        patch.setattr(trash, "datetime", Earlier)
        DiskFiles(root, keeps_copies=True).delete(path)


def test_the_owner_restores_a_deleted_folder_and_a_replaced_file(server, provider, root, settings):
    server.put(workflow(model_config(provider), settings))
    edit = call("edit_file", file_path="/todo.txt", old_string="first", new_string="second")
    provider.script(call("delete", file_path="/tax"), edit)
    server.send()
    assert not (root / "tax").exists()
    copies = server.api.get(COPIES).json()
    assert [(each["path"], each["change"]) for each in copies] == [("/todo.txt", "replaced"), ("/tax", "deleted")]

    for each in copies:
        server.api.post(f"{COPIES}/{each['id']}/restore").raise_for_status()
    assert (root / "tax/2039.txt").read_text() == "needle"
    assert (root / "todo.txt").read_text() == "first"

    (displaced,) = server.api.get(COPIES).json()
    server.api.post(f"{COPIES}/{displaced['id']}/restore").raise_for_status()
    assert (root / "todo.txt").read_text() == "second"
    again = server.api.post(f"{COPIES}/{displaced['id']}/restore")
    assert again.status_code == 404
    assert "no such copy" in again.json()["detail"]


def test_a_server_deletes_the_copies_that_have_expired(server, provider, root, settings, monkeypatch):
    delete_days_ago(root, "/todo.txt", 29, monkeypatch)
    delete_days_ago(root, "/tax", 31, monkeypatch)
    server.put(workflow(model_config(provider), settings))
    assert [each["path"] for each in server.api.get(COPIES).json()] == ["/todo.txt"]
    server.restart()
    wait_until(lambda: len(list(root.glob(f"{trash.TRASH}/*.json"))) == 1)
    assert [file.name for file in root.rglob("*.txt")] == ["todo.txt"]


def test_a_new_copy_makes_the_expired_ones_go(root, monkeypatch):
    delete_days_ago(root, "/tax", 31, monkeypatch)
    DiskFiles(root, keeps_copies=True).delete("/todo.txt")
    assert [file.name for file in root.rglob("*.txt")] == ["todo.txt"]


def test_nothing_is_deleted_when_no_copy_can_be_kept(root, tmp_path):
    (root / trash.TRASH).symlink_to(tmp_path)
    with pytest.raises(PermissionError, match="no copy can be kept"):
        DiskFiles(root, keeps_copies=True).delete("/tax")
    assert (root / "tax/2039.txt").exists()


async def test_the_agent_can_neither_read_nor_destroy_the_copies(build, provider, root, settings):
    if trouble := sandbox_trouble():
        missing(trouble)
    provider.script(
        call("delete", file_path="/tax"),
        call("grep", pattern="need.e", path=f"/{trash.TRASH}"),
        call("delete", file_path=f"/{trash.TRASH}"),
        call("execute", command=f"grep -r need.e .; rm -rf {trash.TRASH}; mv {trash.TRASH} moved"),
    )
    await build(**settings, enable_execute=True).ainvoke(say())
    assert "needle" not in provider.last.text
    assert [each.path for each in trash.Trash(root).listed()] == ["/tax"]
