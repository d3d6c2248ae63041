"""However large or many the files, they are streamed, stored once and parsed once."""

import hashlib
import random
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from sqlalchemy import event

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.documents import reading
from deepnode.runs.history.pruning import prune_conversations, prune_runs
from deepnode.spec import limits
from deepnode.spec.limits import MEGABYTE
from tests.support.documents import pdf
from tests.support.nodes import add_step, model_config, say, workflow
from tests.support.replies import call
from tests.support.server import TOKEN
from tests.support.servers import ON_BOTH_DATABASES, missing

FILES = {"enable_filesystem": True, "conversation_memory": True}
KEEPING_STEP = """
import copy
from deepnode import NodeSpec, Port

async def keep(state, control):
    files = [state["files"], copy.deepcopy(state)["node_outputs"]["agent"]["files"]]
    return {"output": repr([dict(each) for each in files]), "originals": files}

KEEP = NodeSpec(type="keep", kind="step", title="Keep", description="Keeps.", build=lambda config, context: keep,
                inputs=(Port("messages", "MESSAGES", "Any."),), outputs=(Port("output", "STRING", "All."),))
"""


async def test_files_past_the_limit_stay_in_the_workspace_and_none_is_loaded_whole(
    send, provider, tmp_path, monkeypatch, within
):
    if trouble := sandbox_trouble():
        missing(trouble)
    monkeypatch.setattr(limits, "HANDED_OVER_BYTES", 100 * MEGABYTE)
    shell = {**FILES, "filesystem_backend": "filesystem", "filesystem_root_dir": ".", "enable_execute": True}
    await send(document := workflow(model_config(provider), shell))
    provider.script(call("execute", command="for n in 0 1 2 3 4 5 6 7 8 9; do truncate -s 45M $n.bin; done"))
    with within(15):
        agent = (await send(document)).nodes["agent"]
    assert [(file.path, file.size) for file in agent.files] == [("/0.bin", 45 * MEGABYTE), ("/1.bin", 45 * MEGABYTE)]
    assert "at most 100 MB of files. These stay in its workspace: /2.bin, /3.bin" in agent.warnings[0]
    assert (tmp_path / "9.bin").stat().st_size == 45 * MEGABYTE


@ON_BOTH_DATABASES
def test_attachments_are_streamed_and_stored_once(server, provider, stored_bytes):
    server.put(workflow(model_config(provider), FILES))
    server.send("warm up")
    before, size, noise = peak_memory(server.process), 12 * MEGABYTE, random.Random(1).randbytes(12 * MEGABYTE - 1)
    ids = [server.api.post(f"/uploads?name={n}.bin", content=bytes([n]) + noise).json()["id"] for n in range(8)]
    run = server.send(files=ids)
    again = server.send(files=ids[:1], user="other")
    download = server.api.get(f"/runs/{run['run_id']}/files", params={"path": "7.bin"}).content
    assert (run["status"], again["status"], stored_bytes()) == ("completed", "completed", 8 * size)
    assert hashlib.sha256(download).digest() == hashlib.sha256(bytes([7]) + noise).digest()
    assert peak_memory(server.process) - before < 4 * size


def peak_memory(process):
    if not psutil.LINUX:
        pytest.skip("needs Linux")
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


@ON_BOTH_DATABASES
async def test_bytes_are_kept_for_as_long_as_anything_refers_to_them(send, storage, provider, stored_bytes):
    content = b"one line\n" * 100_000
    await send(workflow(model_config(provider), FILES), files={"a.txt": content, "copy.txt": content})
    assert stored_bytes() == len(content)
    prune_runs(storage, time.time(), dry_run=False)
    assert storage.conversations.files("local:helper").all() == {
        "/uploads/a.txt": content,
        "/uploads/copy.txt": content,
    }
    prune_conversations(storage, time.time(), dry_run=False)
    assert stored_bytes() == 0


async def test_each_initial_file_costs_the_same_however_many_there_are(build, storage):
    async def rows_read(count):
        files = {f"/docs/{number}.md": f"Page {number} of {count}." for number in range(count)}
        node = build(enable_filesystem=True, filesystem_backend="store", initial_files=files)
        steps.clear()
        await node.ainvoke(say(user=count))
        return len(steps)

    steps = []

    @event.listens_for(storage.database._engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 100)

    assert await rows_read(1000) < 12 * await rows_read(100)


@pytest.fixture
def parsed(monkeypatch):
    names, real = [], reading._short_text

    def noting(given, name, *more):
        names.append(name)
        return real(given, name, *more)

    monkeypatch.setattr(reading, "_short_text", noting)
    return names


async def test_a_long_file_is_split_once_for_all_its_pages(build, provider, parsed):
    table = "".join(f"{number},row\n" for number in range(50_000)).encode()
    provider.script(*(call("read_file", file_path="/uploads/t.csv", offset=at, limit=2) for at in (0, 2, 49_999)))
    await build().ainvoke(say(files={"t.csv": table}))
    assert parsed == ["/uploads/t.csv"]
    assert [f"{row},row" in page for row, page in zip((1, 3, 49_999), provider.last.results, strict=True)] == [True] * 3


async def test_pdfs_that_are_read_in_turn_are_parsed_once_each(build, provider, parsed):
    files = {f"{name}.pdf": pdf(f"The contract with {name}") for name in ("north", "south", "west")}
    reads = [call("read_file", file_path=f"/uploads/{name}", limit=limit) for limit in (5, 6) for name in files]
    provider.script(*reads, call("grep", pattern="south", path="/uploads"))
    await build(enable_filesystem=True).ainvoke(say(files=files))
    assert len(parsed) == 3
    assert "with west" in provider.last.results[5]
    assert "south.pdf" in provider.last.results[6]


@pytest.mark.parametrize("body", [bytes, lambda size: iter([bytes(size // 4)] * 4)], ids=["sized", "chunked"])
def test_a_client_that_sends_all_before_it_reads_is_told_the_limit(server, body):
    request = Request(f"{server.url}/api/v1/uploads?name=a", body(60 * MEGABYTE), {"authorization": f"Bearer {TOKEN}"})
    with pytest.raises(HTTPError) as refused:
        build_opener(ProxyHandler({})).open(request)
    assert refused.value.code == 413
    assert b"limit of 25 MB" in refused.value.read()


def test_another_packages_step_can_copy_and_keep_its_files(server, provider):
    server.install_plugin(KEEPING_STEP, keep="KEEP")
    server.put(add_step(workflow(model_config(provider), FILES), "keep", ["chat", "agent"], kind="keep"))
    provider.script(call("write_file", file_path="/b.txt", content="written"))
    run = server.send(files=[server.api.post("/uploads?name=a.txt", content=b"sent").json()["id"]])
    assert run["output"] == "[{'a.txt': b'sent'}, {'/b.txt': b'written'}]"
