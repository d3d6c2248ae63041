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

from deepnode.spec.usage import Usage
from deepnode.workflow.parsing import read_document
from tests.support.replies import call
from tests.support.server import install_plugin
from tests.support.servers import ROOT, TEMPLATES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


@pytest.fixture
def shell(provider, tmp_path):
    (tmp_path / "README.md").symlink_to(ROOT / "README.md")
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


def test_the_http_examples_run(server, shell):
    script = "\n".join(blocks(ROOT / "docs/http.md", "sh")).replace("127.0.0.1:8765", f"127.0.0.1:{server.port}")
    printed = shell(f"set -e; export DEEPNODE_TOKEN={server.environment['DEEPNODE_TOKEN']}\n{script}")
    assert "event: approval" in printed
    assert "Total: 122" in printed


WITH_EXAMPLES = [page for page in PAGES if "```" in page.read_text() and page.name != "http.md"]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, shell, provider, tmp_path):
    provider.script(call("refund", order="12"), "Refunded.", to="You handle refunds")
    printed = ""
    if blocks(page, "toml"):
        entries = tomllib.loads(blocks(page, "toml")[0])["project"]["entry-points"]["deepnode.nodes"]
        install_plugin(tmp_path, blocks(page, "python")[0], entries)
    elif code := blocks(page, "python"):
        (tmp_path / "example.py").write_text("\n".join(code))
        printed += shell("python example.py")
    for line in "".join(blocks(page, "sh")).splitlines():
        printed += shell(line) if "deepnode " in line and "serve" not in line else ""
    for text in blocks(page, "json", "yaml"):
        if re.search(r'format"?: 1', text):
            (tmp_path / "example.yaml").write_text(text)
            printed += shell("deepnode run example.yaml -m hi")
        else:
            schema = "run" if "run_id" in text else "event"
            given = json.loads(text)
            for part in (given, *given["nodes"].values()) if schema == "run" else ():
                part["usage"] = Usage(**part["usage"]).model_dump()  # The page shortens it.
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


@pytest.mark.parametrize("example", sorted(TEMPLATES.iterdir()), ids=lambda path: path.name)
def test_the_templates_fit_the_published_schema(example):
    jsonschema.validate(read_document(example), json.loads((ROOT / "schemas/workflow.json").read_text()))
