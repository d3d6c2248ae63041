"""`deepnode pipelit` and its hook, in a Python environment of the test's own."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from deepnode.hosts.pipelit.versions import SUPPORTED
from tests.support.servers import ROOT
from tests.test_docs import blocks

MODULES = "import sys; {}; print(*sys.modules)"
WHICH_NODE = "import components, api.executions; print(components.NODE)"


class Environment:
    """It sees this one's packages, and has a site-packages of its own."""

    def __init__(self, folder):
        venv.create(folder / "env", symlinks=True)
        self.folder, self.program = folder, folder / "env/bin/python"
        self.site = Path(self.python("import sysconfig; print(sysconfig.get_path('purelib'))").stdout.strip())
        (self.site / "outer.pth").write_text(f"{sysconfig.get_path('purelib')}\n{ROOT / 'nodes'}\n")

    def run(self, *arguments, cwd=None):
        done = subprocess.run([self.program, *arguments], cwd=cwd or self.folder, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def python(self, code, cwd=None):
        return self.run("-c", code, cwd=cwd)

    def command(self, *arguments, cwd=None):
        return self.run("-m", "deepnode", "pipelit", *arguments, cwd=cwd)


@pytest.fixture
def environment(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if sys.platform == "win32":
        pytest.skip("Pipelit does not run on Windows.")
    return Environment(tmp_path)


def lookalike(folder, version):
    """The files that Pipelit is recognised by, with nothing in them. Returns its platform folder."""
    platform = folder / "pipelit/platform"
    for name in ("components/deep_agent.py", "services/orchestrator.py", "api/__init__.py", "api/executions.py"):
        (platform / name).parent.mkdir(parents=True, exist_ok=True)
        (platform / name).touch()
    (platform / "components/__init__.py").write_text("NODE = 'its own'")
    if version:
        (platform.parent / "VERSION").write_text(f"{version}\n")
    return platform


def test_the_commands_in_the_docs_install_and_leave_nothing_behind(environment, tmp_path):
    pipelit, before = lookalike(tmp_path, SUPPORTED).parent, set(environment.site.rglob("*.*"))
    commands = "".join(blocks(ROOT / "docs/pipelit.md", "sh")).splitlines()
    lines = [line for line in commands if line.startswith("deepnode pipelit")]
    installed, status, removed = (environment.command(*line.split()[2:], cwd=pipelit).stdout for line in lines)
    assert "Restart Pipelit" in installed
    assert "Restart Pipelit" in removed
    assert "ignores require_approval" in removed
    assert "could not be read" in removed
    assert "uses deepnode's Deep Agent" in status
    assert set(environment.site.rglob("*.*")) == before
    assert environment.command("status").stdout.startswith("Not installed")
    assert environment.command("uninstall").stdout == "It was not installed.\n"


def test_other_programs_load_one_small_module_and_keep_their_own_components(environment, tmp_path):
    def loaded(code):
        return set(environment.python(MODULES.format(code)).stdout.split())

    before = loaded("import json")
    assert "no Pipelit in this folder" in environment.command("install").stdout
    assert loaded("import json") - before == {"_deepnode_pipelit"}

    (tmp_path / "components.py").write_text("assert type(__loader__).__name__ == 'SourceFileLoader'")
    assert not {"pydantic", "langchain_core"} & loaded("import components")


@pytest.mark.parametrize(
    ("version", "said"),
    [
        ("0.4.0", f"supports Pipelit {SUPPORTED}, but this is 0.4.0"),
        (None, "there is no VERSION file"),
        (SUPPORTED, "needs components.get_component_factory, which this Pipelit lacks"),
    ],
)
def test_an_unsupported_pipelit_is_told_why_and_keeps_its_own_node(environment, tmp_path, version, said):
    environment.command("install")
    started = environment.python(WHICH_NODE, cwd=lookalike(tmp_path, version))
    assert started.stdout == "its own\n"
    assert started.stderr.count(said) == 1
    assert "Pipelit keeps its own Deep Agent" in started.stderr


def test_the_commands_check_the_version_and_the_folder(environment, tmp_path):
    platform = lookalike(tmp_path, "0.2.0")
    refused = environment.command("install", platform.parent)
    assert (refused.returncode, list(environment.site.glob("_deepnode*"))) == (2, [])
    assert "but this is 0.2.0. Nothing was installed" in refused.stderr
    assert "There is no Pipelit in" in environment.command("install", tmp_path).stderr
    environment.command("install")
    assert environment.command("status", cwd=platform).stdout.startswith("Installed, but unused")


def test_a_hook_that_outlives_deepnode_does_no_harm(environment, tmp_path):
    environment.command("install")
    (environment.site / "outer.pth").unlink()
    started = environment.python(WHICH_NODE, cwd=lookalike(tmp_path, "0.4.0"))
    assert (started.stdout, started.stderr) == ("its own\n", "")


def test_a_hook_that_cannot_be_written_is_explained(environment):
    (environment.site / "_deepnode_pipelit.py").mkdir()
    refused = environment.command("install")
    assert refused.returncode == 1
    assert f"Cannot change {environment.site}" in refused.stderr
