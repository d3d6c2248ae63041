import pytest

from deepnode import DeepNodeError
from deepnode.agent.files.bubblewrap import sandbox_trouble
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
        ({"filesystem_backend": "state"}, "filesystem"),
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
