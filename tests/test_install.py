"""The package works when installed outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import httpx
import pytest

from tests.hosts.langflow.flows import AGENT, quiet_environment
from tests.support.nodes import model_config, save, workflow
from tests.support.replies import call
from tests.support.server import Server
from tests.support.servers import ROOT, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.installs, pytest.mark.timeout(1200)]


def run(*command, cwd, env=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments, cwd):
    return run(sys.executable, "-m", "uv", *arguments, cwd=cwd)


def copy_of_the_working_tree(copy):
    """As a fresh clone would have it."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = copy_of_the_working_tree(tmp_path_factory.mktemp("repository"))
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m copy"):
        run("git", *command.split(), cwd=copy)
    return copy


@cache
def from_wheel(repository):
    uv("build", cwd=repository)
    (wheel,) = repository.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        top = {Path(name).parts[0] for name in archive.namelist()}
        assert "deepnode/hosts/langflow/extension.json" in archive.namelist()
    assert {name for name in top if not name.endswith(".dist-info")} == {"deepnode"}
    return wheel


def from_git(repository):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_runs_a_workflow_and_serves_the_canvas(repository, provider, tmp_path, source):
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    uv("pip", "install", "--python", "env", "-c", ROOT / "constraints.txt", source(repository), cwd=tmp_path)
    provider.script(call("calculator", expression="6*7"), "Installed.")
    path = save(workflow(model_config(provider), {"conversation_memory": True}, ["calculator"]), tmp_path)
    assert run(tmp_path / "env/bin/deepnode", "run", path, "-m", "hi", cwd=tmp_path) == "Installed.\n"
    assert provider.last.results == ["42"]
    with Server(tmp_path, tmp_path / "env/bin/python") as server:
        script = re.search(r'src="(/assets/[^"]+js)"', httpx.get(server.url).text)[1]
        assert httpx.get(server.url + script).status_code == 200


def test_langflow_finds_the_component_of_an_installed_wheel(repository, tmp_path):
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    wanted = ["-c", ROOT / "constraints-lowest.txt", "lfx", from_wheel(repository)]
    uv("pip", "install", "--python", "env", *wanted, cwd=tmp_path)
    discover = (
        "from lfx.extension import load_installed_extensions as load;"
        "print([(found.errors, [each.namespaced_id for each in found.components]) for found in load()])"
    )
    environment = os.environ | quiet_environment(tmp_path / "langflow")
    printed = run(tmp_path / "env/bin/python", "-c", discover, cwd=tmp_path, env=environment)
    assert printed.splitlines()[-1] == str([([], [AGENT])])


def test_a_source_install_without_node_runs_and_says_what_serve_lacks(tmp_path):
    source = copy_of_the_working_tree(tmp_path / "source")
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", "env", "-c", ROOT / "constraints.txt", source]
    subprocess.run(install, cwd=tmp_path, env=os.environ | {"PATH": str(tmp_path / "env/bin")}, check=True)
    path = save(workflow({"script": ["Scripted."]}, model_type="scripted_model"), tmp_path)
    assert run(tmp_path / "env/bin/deepnode", "run", path, "-m", "hi", cwd=tmp_path) == "Scripted.\n"
    with Server(tmp_path, tmp_path / "env/bin/python") as server:
        assert "without Node" in httpx.get(server.url).text
        assert server.api.get("/node-types").status_code == 200
        assert wait_until(lambda: "without Node" in server.log.read_text())
