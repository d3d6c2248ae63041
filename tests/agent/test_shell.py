import shutil

import pytest

from deepnode import DeepNodeError
from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.kit import text_of
from deepnode.storage.disk_space import survey
from tests.support.documents import xlsx, zipped
from tests.support.nodes import say
from tests.support.replies import call
from tests.support.servers import missing

SHELL = {"enable_filesystem": True, "filesystem_backend": "filesystem", "enable_execute": True}


@pytest.fixture
def execute(build, provider, tmp_path):
    if trouble := sandbox_trouble():
        missing(trouble)
    (tmp_path / "root").mkdir()

    async def run(command, root=tmp_path / "root", **args):
        provider.script(call("execute", command=command, **args))
        run.result = await build(filesystem_root_dir=str(root), **SHELL).ainvoke(say())
        return provider.last.results[0]

    return run


async def test_a_command_works_on_the_root_and_its_files_are_returned(execute, tmp_path):
    (tmp_path / "root/in.txt").write_text("owl")
    assert await execute("tr a-z A-Z < in.txt | tee out.txt") == "OWL\n\nExit code 0."
    assert (tmp_path / "root/out.txt").read_text() == "OWL"
    assert "/out.txt" in str(execute.result["files"])


async def test_the_shell_sees_no_secret(execute, monkeypatch, storage, home, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "needle-in-the-environment")
    home.mkdir(exist_ok=True)
    (home / "stored").write_text("needle-in-the-data-directory")
    seen = await execute("env; cat /proc/[0-9]*/environ home/stored | tr '\\0' ' '", root=tmp_path)
    assert "PATH=" in seen
    assert "needle" not in seen


@pytest.mark.parametrize("command", ["python -c 'import no_such_package'", "pip install no-such-package 2>&1 | tail"])
async def test_a_missing_package_is_answered_with_the_setting(execute, command):
    told = await execute(command)
    assert "'shell_packages'" in told
    assert "break-system-packages" not in told


@pytest.mark.parametrize(("total", "is_told"), [("=SUM(A1:A2)", True), (3, False)])
async def test_the_model_hears_of_a_workbook_whose_totals_would_open_blank(execute, tmp_path, total, is_told):
    (tmp_path / "root/made").write_bytes(xlsx(Sums=[[1], [2], [total]]))
    assert ("/sums.xlsx has formulas with no stored result" in await execute("cp made sums.xlsx")) == is_told


async def test_the_shell_has_no_network(execute, provider):
    port = provider.root.rpartition(":")[2]
    assert "refused" in await execute(f"bash -c 'echo > /dev/tcp/127.0.0.1/{port}'")
    assert "1\n\nExit code 0." in await execute("grep -c : /proc/net/dev")


async def test_the_shell_reaches_nothing_outside_its_root(execute, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("needle")
    (tmp_path / "root/link").symlink_to(outside)
    seen = await execute(f"cat {outside} ../outside.txt link; echo changed > link; touch ../new")
    assert "needle" not in seen
    assert "Read-only file system" in seen
    assert outside.read_text() == "needle"


async def test_time_and_output_are_bounded(execute):
    assert "Stopped: it ran for more than 1 s." in await execute("echo begun; sleep 600", timeout_seconds=1)
    assert "Stopped: its output passed 100,000 bytes." in await execute("yes")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"enable_filesystem": False}, "Turn on Files"),
        ({"permissions": [{"paths": ["/"], "mode": "deny"}]}, "permissions"),
    ],
)
def test_validation_says_what_stands_in_the_way(build, tmp_path, change, cause):
    with pytest.raises(DeepNodeError, match=f"enable_execute.*{cause}"):
        build(**{**SHELL, "filesystem_root_dir": str(tmp_path), **change})


def test_a_missing_sandbox_is_named(build, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeepNodeError, match="bubblewrap is not installed"):
        build(filesystem_root_dir=str(tmp_path), **SHELL)


@pytest.fixture
def shell(execute, build, provider):
    """Runs commands in one turn, and returns their results."""

    async def run(*commands, state=None, **settings):
        provider.script(*(call("execute", command=each) if isinstance(each, str) else each for each in commands), "ok")
        run.result = await build(**SHELL | {"conversation_memory": True} | settings).ainvoke(say(**state or {}))
        return [each.removesuffix("Exit code 0.").strip() for each in provider.last.results[-len(commands) :]]

    return run


@pytest.mark.parametrize("backend", ["state", "conversation", "store", "filesystem"])
async def test_the_shell_and_the_file_tools_share_their_files(shell, tmp_path, home, backend):
    (skill := tmp_path / "skills/sums").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Adds.\n---")
    *_, read, refused = await shell(
        call("write_file", file_path="/workspace/old.txt", content="1"),
        call("write_file", file_path="/scratch/s.txt", content="2"),
        "mkdir out",
        "cat old.txt /scratch/s.txt /uploads/in.txt > out/all.txt; rm old.txt; head -c 3 /skills/sums/* >> out/all.txt",
        call("read_file", file_path="/out/all.txt"),
        "ls /src; touch /src/new",
        state={"files": {"in.txt": b"3"}},
        filesystem_backend=backend,
        skills=[str(skill)],
        read_only_folders={"/src": str(tmp_path / "skills")},
    )
    assert (read, shell.result["files"]) == ("123---", {"/out/all.txt": b"123---"})
    assert refused.startswith("sums\n") and "Read-only file system" in refused
    assert list(home.glob("shell/stages/*")) == []


@pytest.mark.parametrize("backend", ["conversation", "store", "filesystem"])
async def test_one_users_shell_never_sees_anothers_files(shell, tmp_path, backend):
    settings = {"filesystem_backend": backend, "filesystem_root_dir": f"{tmp_path}/data/{{{{ user }}}}"}
    settings["after_outside_text"] = "allow"
    await shell("echo needle > own.txt", state={"user": "1", "files": {"in.txt": b"needle"}}, **settings)
    look = f"grep -rls needle /workspace /uploads /scratch /tmp {tmp_path} | sort"
    assert await shell(look, state={"user": "1"}, **settings) == ["/uploads/in.txt\n/workspace/own.txt"]
    assert await shell(look, state={"user": "2"}, **settings) == [""]


async def test_a_link_that_a_command_makes_is_not_followed_and_is_named(shell, tmp_path):
    (tmp_path / "outside").write_text("needle")
    (told,) = await shell(f"ln -s {tmp_path}/outside link; echo a > a", filesystem_backend="conversation")
    assert shell.result["files"] == {"/a": b"a\n"}
    assert told.endswith("not kept: /link (it is a link, or no ordinary file).")
    assert told.endswith(*shell.result["_warnings"])


async def test_memory_and_processes_are_bounded(shell):
    memory, processes = await shell(
        "python -c 'bytearray(3 * 2**30)'", "for n in $(seq 300); do sleep 60 & done; wait", filesystem_backend="state"
    )
    assert "2 GB of memory" in memory
    assert "256 processes" in processes


async def test_the_memory_of_all_its_processes_counts_together(shell, monkeypatch):
    monkeypatch.setattr("deepnode.agent.shell.resources.SHELL_MEMORY_BYTES", 100 * 2**20)
    hold = "python -c 'import time; held = b\"x\" * 60 * 2**20; time.sleep(50)'"
    assert (await shell(f"{hold} & {hold}"))[0].startswith("Stopped: it passed the limit of")


@pytest.mark.parametrize("backend", ["conversation", "filesystem"])
async def test_a_file_past_the_disk_limit_is_refused(shell, home, backend):
    (told,) = await shell("fallocate -l 3G big", filesystem_backend=backend)
    assert "1 GB of disk" in told
    assert survey(home).total < 20 * 2**20


@pytest.mark.parametrize("backend", ["conversation", "filesystem"])
@pytest.mark.parametrize(
    "command",
    [
        "for n in 1 2 3 4; do fallocate -l 4M $n; done",
        "fallocate -l 12M .hidden; sleep 50",
        "fallocate -l 12M kept.txt",
        "exec 3> gone; rm gone; head -c 12M /dev/zero >&3; sleep 50",
    ],
)
async def test_all_that_a_command_writes_counts_towards_the_disk_limit(shell, monkeypatch, backend, command):
    monkeypatch.setattr("deepnode.spec.limits.SHELL_DISK_BYTES", 10 * 2**20)
    monkeypatch.setattr("deepnode.agent.shell.disk_use._SURVEY_SECONDS", 0)
    _, told, left = await shell(
        "echo earlier > kept.txt", command, "cat kept.txt; du -sm . | cut -f1", filesystem_backend=backend
    )
    assert told.startswith("Stopped: it passed the limit of 1 GB of disk.")
    text, megabytes = left.split()
    assert text == "earlier"
    assert int(megabytes) <= 5


async def test_packages_are_installed_once_and_only_from_wheels(shell, tmp_path, monkeypatch):
    about = {"METADATA": "Metadata-Version: 2.1\nName: sums\nVersion: 1", "WHEEL": "Wheel-Version: 1.0", "RECORD": ""}
    parts = {"sums.py": "TOTAL = 42", **{f"sums-1.dist-info/{name}": text for name, text in about.items()}}
    (wheel := tmp_path / "sums-1-py3-none-any.whl").write_bytes(zipped(parts))
    (tmp_path / "built-1.zip").write_bytes(zipped({"built-1/setup.py": f"open('{tmp_path}/ran', 'w')"}))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    for _ in range(2):
        assert await shell("python -c 'import sums; print(sums.TOTAL)'", shell_packages=["sums"]) == ["42"]
        wheel.unlink(missing_ok=True)
    (told,) = await shell("true", shell_packages=["built"])
    assert "No matching distribution found for built" in told
    assert len(shell.result["_warnings"]) == 1
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
async def test_libreoffice_starts_and_finds_the_fonts(execute, tmp_path):
    if not shutil.which("soffice"):
        missing("LibreOffice. On Debian: apt-get install libreoffice-writer")
    told = await execute("echo Hello > a.txt; soffice --headless --convert-to pdf a.txt", timeout=250)
    assert "Fontconfig" not in told
    assert text_of((tmp_path / "root/a.pdf").read_bytes()) == "[Page 1]\nHello"
