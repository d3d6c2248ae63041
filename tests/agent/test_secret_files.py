"""Files that hold secrets stay hidden in folders on disk, from a model that tries every way to them."""

from contextlib import closing

import pytest

from deepnode import DeepNodeError, Storage, build_deep_agent
from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.storage.disk import DiskFiles
from deepnode.storage.secret_files import holds_secrets
from tests.support.nodes import model_config, say, workflow
from tests.support.replies import call, calls
from tests.support.servers import missing

SECRETS = (".env", "app/.ENV.production", "app/certs/server.key", ".ssh/config", "app/.aws/credentials")


@pytest.fixture
def folder(tmp_path):
    texts = dict.fromkeys(SECRETS, "TOKEN=needle") | {"app/main.py": "TOKEN = read()", ".env.example": "TOKEN="}
    for path, text in texts.items():
        (file := tmp_path / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    (tmp_path / "project/link.txt").symlink_to(".env")
    (tmp_path / "project/keys").symlink_to(".ssh")
    return tmp_path / "project"


@pytest.fixture
def as_root(folder):
    return {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": str(folder)}


@pytest.fixture
def with_shell(as_root):
    if trouble := sandbox_trouble():
        missing(trouble)
    return as_root | {"enable_execute": True}


def secrets_in(folder):
    return {(folder / path).read_text() for path in SECRETS}


async def test_a_visitor_gets_no_secret_from_a_read_only_folder(send, provider, folder):
    reads = (call("read_file", file_path=f"/src/{path}") for path in (*SECRETS, "link.txt", "keys/config"))
    searches = (call("grep", pattern="TOKEN", path=path) for path in ("/src", "/src/.ssh", "/src/keys", "/src/.env"))
    provider.script(calls(*reads, *searches), "[Here](/src/.env)")
    run = await send(workflow(model_config(provider), {"read_only_folders": {"/src": str(folder)}}), is_guest=True)
    assert run.status == "completed"
    assert "needle" not in provider.last.text
    assert "TOKEN = read()" in provider.last.text
    assert "may hold secrets" in provider.last.results[0]


async def test_secrets_are_not_listed(build, provider, as_root):
    provider.script(calls(call("ls"), call("glob", pattern="**/*.key"), call("read_file", file_path="/server.key")))
    await build(**as_root).ainvoke(say())
    listed, found, _ = provider.last.results
    assert listed.split() == ["/.env.example", "(6", "bytes)", "/app/"]
    assert "server.key" not in found
    assert "certs" not in provider.last.text


async def test_a_link_in_an_answer_hands_over_no_secret(build, provider, as_root):
    provider.script("[a](/.env) [b](/link.txt) [c](/keys/config) [d](/app/main.py)")
    assert list((await build(**as_root).ainvoke(say()))["files"]) == ["/app/main.py"]


async def test_a_secret_cannot_be_replaced_or_deleted_with_its_folder(build, provider, as_root, folder):
    writes = (call("write_file", file_path=path, content="x") for path in ("/.env", "/link.txt", "/keys/config"))
    provider.script(calls(*writes, *(call("delete", file_path=path) for path in ("/.env", "/app", "/app/certs"))))
    await build(**as_root).ainvoke(say())
    assert all("may hold secrets" in result for result in provider.last.results)
    assert secrets_in(folder) == {"TOKEN=needle"}


@pytest.mark.parametrize(
    ("paths", "is_open"),
    [
        ([".env"], True),
        (["/app/**, /.env"], True),
        ([".*"], True),
        (["/**"], False),
        (["*"], False),
        (["*.key"], False),
    ],
)
async def test_only_a_permission_that_names_a_secret_opens_it(build, provider, as_root, paths, is_open):
    provider.script(call("read_file", file_path="/.env"))
    await build(**as_root, permissions=[{"paths": paths, "mode": "allow"}]).ainvoke(say())
    assert ("needle" in provider.last.text) is is_open


async def test_a_permission_to_read_a_secret_does_not_let_it_be_changed(build, provider, with_shell, folder):
    changes = call("write_file", file_path="/.env", content="x"), call("execute", command="echo x > .env; rm .env")
    provider.script(call("read_file", file_path="/.env"), *changes)
    rule = {"paths": [".env"], "operations": ["read"], "mode": "allow"}
    await build(**with_shell, permissions=[rule]).ainvoke(say())
    assert provider.last.results[0] == "TOKEN=needle"
    assert secrets_in(folder) == {"TOKEN=needle"}


async def test_the_shell_cannot_read_copy_link_or_move_a_secret(build, provider, with_shell, folder):
    commands = (
        "grep -R TOKEN . /src; cat .env link.txt keys/config /src/.env",
        "cp .env copy.txt; ln .env hard.txt; mv .env moved.txt; mv .ssh ssh; ln -s app/certs/server.key soft.txt",
        "unshare -Urm true && echo needle",
        "mv app elsewhere; chmod 300 elsewhere",
        "chmod 700 elsewhere; grep -R TOKEN .; ln -s elsewhere/certs/server.key again.txt",
    )
    provider.script(*(call("execute", command=command) for command in commands))
    result = await build(**with_shell, read_only_folders={"/src": str(folder)}).ainvoke(say())
    assert "TOKEN = read()" in provider.last.results[0]
    assert "needle" not in "".join(provider.last.results)
    assert b"needle" not in b"".join(result["files"].values())
    assert (folder / ".env").read_text() == "TOKEN=needle"


async def test_the_shell_cannot_move_the_data_directory_into_view(chat_model, provider, with_shell, folder):
    provider.script(call("execute", command="mv app moved"))
    with closing(Storage(folder / "app/data")) as storage:
        await build_deep_agent(with_shell, model=chat_model(), storage=storage).ainvoke(say())
    assert "busy" in provider.last.results[0]


async def test_the_shell_works_beside_a_read_only_folder_that_is_the_data_directory(build, provider, with_shell, home):
    home.mkdir(exist_ok=True)
    (home / "secret.key").write_text("needle")
    provider.script(call("execute", command="ls -A /src"))
    await build(**with_shell, read_only_folders={"/src": str(home)}).ainvoke(say())
    assert provider.last.results == ["Exit code 0."]


async def test_commands_in_one_folder_take_turns(build, provider, with_shell):
    provider.script(calls(*(call("execute", command=f"mkdir busy && sleep 0.{n} && rmdir busy") for n in (1, 2))))
    await build(**with_shell).ainvoke(say())
    assert provider.last.results == ["Exit code 0."] * 2


async def test_a_permission_opens_a_secret_to_the_shell(build, provider, with_shell):
    provider.script(call("execute", command="cat .env"), call("execute", command="cat app/certs/server.key"))
    await build(**with_shell, permissions=[{"paths": [".env"], "mode": "allow"}]).ainvoke(say())
    assert ["needle" in result for result in provider.last.results] == [True, False]


def test_beside_the_shell_a_secret_is_allowed_only_by_its_name(build, with_shell):
    with pytest.raises(DeepNodeError, match="could move any folder"):
        build(**with_shell, permissions=[{"paths": ["/public/.env"], "mode": "allow"}])


def test_a_file_that_becomes_a_link_while_it_is_opened_is_not_read(folder, monkeypatch):
    files = DiskFiles(folder, is_withheld=lambda _operation, path: holds_secrets(path))
    found = files.find("/app/main.py")
    monkeypatch.setattr(files, "_locate", lambda _path: folder / "link.txt")
    with pytest.raises(PermissionError, match="may hold secrets"):
        found.read()
