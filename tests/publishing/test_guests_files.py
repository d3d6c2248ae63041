"""Guests' files are kept apart, and each guest can store only so much."""

import pytest

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.spec.errors import TooLargeError
from deepnode.spec.identity import Speaker
from deepnode.storage.disk_space import survey
from tests.support.nodes import model_config, workflow
from tests.support.replies import call
from tests.support.servers import missing

ON_DISK = {"enable_filesystem": True, "filesystem_backend": "filesystem"}
LIMIT = 100_000


def write(path, letter):
    return call("write_file", file_path=path, content=letter * (LIMIT * 6 // 10))


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr("deepnode.spec.limits.GUEST_BYTES", LIMIT)


def test_each_visitor_has_a_folder_of_their_own_which_forget_removes(server, provider, put, home):
    put(public=True, **ON_DISK)
    provider.script(call("write_file", file_path="/mine.txt", content="a needle"), "Saved.")
    server.send(user="visitor-1")
    for other in ("visitor-2", "local"):
        provider.script(call("grep", pattern="need.e"), call("delete", file_path="/mine.txt"), "Done.")
        server.send(user=other)
        assert provider.last.results[0] == "No matches found"
        assert "no such file" in provider.last.results[1]
    shown = server.api.get("/workflows/helper/nodes/agent/file", params={"path": "/mine.txt", "user": "visitor-1"})
    assert shown.text == "a needle"

    (folder,) = server.api.delete("/workflows/helper/user", params={"user": "visitor-1"}).json()["folders"]
    assert folder.endswith("visitor-1")
    assert list(home.rglob("mine.txt")) == []


@pytest.mark.databases("sqlite", "postgres")
@pytest.mark.parametrize("backend", ["state", "conversation", "store", "filesystem"])
async def test_a_guests_files_count_together_across_conversations(send, provider, small_limit, backend):
    document = workflow(model_config(provider), ON_DISK | {"filesystem_backend": backend})

    async def told(user, chat, letter, *, is_guest=True):
        provider.script(write(f"/{letter}.txt", letter), "Done.")
        await send(document, speaker=Speaker(user, chat), is_guest=is_guest)
        return provider.last.results[0]

    assert "limit" not in await told("ann", "1", "a")
    assert "MB for all that this user has stored" in await told("ann", "2", "b")
    assert "limit" not in await told("anna", "1", "c")
    assert "limit" not in await told("ann", "3", "d", is_guest=False)


async def test_deleting_a_file_makes_room(send, provider, small_limit):
    provider.script(write("/a", "a"), write("/b", "b"), call("delete", file_path="/a"), write("/b", "b"))
    await send(workflow(model_config(provider), {"enable_filesystem": True}), is_guest=True)
    assert ["limit" in result for result in provider.last.results] == [False, True, False, False]


async def test_an_attachment_past_the_limit_is_refused_before_it_is_stored(send, provider, small_limit):
    document, first = workflow(model_config(provider)), {"a.txt": b"a" * (LIMIT - 10)}
    await send(document, files=first, is_guest=True)
    with pytest.raises(TooLargeError, match="MB, which is the limit"):
        await send(document, files={"b.txt": b"b" * 20}, is_guest=True)
    assert (await send(document, files=first, is_guest=True)).status == "completed"


@pytest.mark.parametrize(
    "command",
    [
        "fallocate -l 101M big; ln big same",
        "mkdir .deepnode-trash; fallocate -l 101M .deepnode-trash/big",
        "touch big; fallocate --keep-size -l 101M big",
        "mkdir closed; fallocate -l 101M closed/big; chmod 0 closed",
    ],
)
async def test_a_guest_cannot_hide_a_large_file_in_their_folder(send, provider, home, command):
    if trouble := sandbox_trouble():
        missing(trouble)
    provider.script(call("execute", command=command))
    await send(workflow(model_config(provider), ON_DISK | {"enable_execute": True}), is_guest=True)
    assert "the limit is 100 MB" in provider.last.results[0]
    assert survey(home).total < 20 * 2**20


@pytest.mark.parametrize("backend", ["conversation", "filesystem"])
async def test_a_guests_command_cannot_keep_more_than_100_mb(send, provider, home, backend):
    if trouble := sandbox_trouble():
        missing(trouble)
    provider.script(call("execute", command="echo a > small; fallocate -l 101M big"), call("ls"))
    settings = ON_DISK | {"filesystem_backend": backend, "enable_execute": True}
    await send(workflow(model_config(provider), settings), is_guest=True)
    assert "/big (the limit is 100 MB" in provider.last.results[0]
    assert provider.last.results[1] == "/small (2 bytes)"
    assert survey(home).total < 20 * 2**20
