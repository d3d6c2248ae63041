"""Every example in the docs runs, against the loopback provider."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from tests.support.replies import call
from tests.support.servers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def install_plugin(page, folder):
    """What pip would leave for a package with the page's module and entry points."""
    (folder / "my_nodes.py").write_text(blocks(page, "python")[0])
    entries = tomllib.loads(blocks(page, "toml")[0])["project"]["entry-points"]["deepnode.nodes"]
    info = folder / "my_nodes-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my_nodes\nVersion: 1\n")
    lines = ["[deepnode.nodes]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture
def shell(provider, tmp_path):
    for name in ("examples", "README.md"):
        (tmp_path / name).symlink_to(ROOT / name)
    environment = os.environ | {
        "OPENAI_API_KEY": "sk-from-the-docs",
        "OPENAI_BASE_URL": provider.url,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path),
    }

    def run(command):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name)
def test_the_examples_run(page, shell, provider, tmp_path):
    provider.script(call("refund", order="12"), "Refunded.", to="You handle refunds")
    printed = ""
    if blocks(page, "toml"):
        install_plugin(page, tmp_path)
    elif code := blocks(page, "python"):
        (tmp_path / "example.py").write_text("\n".join(code))
        printed += shell("python example.py")
    for line in "".join(blocks(page, "sh")).splitlines():
        printed += shell(line) if "deepnode " in line else ""
    for text in blocks(page, "json", "yaml"):
        if re.search(r'format"?: 1', text):
            (tmp_path / "example.yaml").write_text(text)
            printed += shell("deepnode run example.yaml -m hi")
        else:
            schema = "run" if "run_id" in text else "event"
            given = json.loads(text)
            jsonschema.validate(given, json.loads((ROOT / f"schemas/{schema}.json").read_text()))
    expected = {"companions.md": "It is 42.", "embedding.md": "Refunded.", "writing-a-node.md": "ok\nWritten for local"}
    assert expected.get(page.name, "ok") in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("example", sorted((ROOT / "examples").iterdir()), ids=lambda path: path.name)
def test_the_examples_fit_the_published_schema(example):
    from deepnode.workflow.parsing import read_document

    jsonschema.validate(read_document(example), json.loads((ROOT / "schemas/workflow.json").read_text()))
