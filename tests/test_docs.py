"""Every example in the docs runs, against the loopback provider."""

import json
import os
import re
import subprocess
import tomllib

import jsonschema
import pytest

from deepnode.agent.shell.bubblewrap import sandbox_trouble
from deepnode.conversations.views import view_of
from deepnode.runs.history.objects import Run
from deepnode.spec.registry import node_types
from deepnode.spec.tool_settings import ActingToolConfig
from deepnode.spec.usage import Usage
from deepnode.workflow.parsing import parse_document, read_document
from tests.support.forking import put_on_path, run_module
from tests.support.replies import call
from tests.support.servers import ROOT, STARTERS, missing

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def files_to_save(page):
    """The blocks that the page tells its reader to save, by path."""
    return dict(re.findall(r"Save this as `(.+?)`:\n\n```\w+\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


def check_schema(name, document):
    jsonschema.validate(document, json.loads((ROOT / f"schemas/{name}.json").read_text()))


@pytest.fixture
def shell(provider, tmp_path):
    (tmp_path / "README.md").symlink_to(ROOT / "README.md")
    environment = os.environ | {
        "OPENAI_API_KEY": "sk-from-the-docs",
        "OPENAI_BASE_URL": provider.url,
        "PATH": put_on_path(tmp_path),
        "PYTHONPATH": str(tmp_path),
    }

    def run(command, exit_code=0):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == exit_code, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout + done.stderr * bool(exit_code)

    run.environment = environment
    return run


@pytest.mark.parametrize(
    ("page", "expected"),
    [("http.md", ["event: approval", "Total: 122"]), ("publishing.md", ["May I use `write_file`?"])],
)
def test_the_http_examples_run(server, shell, page, expected):
    script = "\n".join(blocks(ROOT / "docs" / page, "sh")).replace("127.0.0.1:8765", f"127.0.0.1:{server.port}")
    printed = shell(f"set -e; export DEEPNODE_TOKEN={server.environment['DEEPNODE_TOKEN']}\n{script}")
    assert [text for text in expected if text not in printed] == []


def test_the_open_bot_of_the_publishing_page_runs(shell, tmp_path):
    (example,) = blocks(ROOT / "docs/publishing.md", "yaml")
    (tmp_path / "example.yaml").write_text(example)
    assert "ok" in shell("deepnode run example.yaml -m hi")


TESTED_ELSEWHERE = (
    "README.md",
    "http.md",
    "publishing.md",
    "telegram.md",
    "pipelit.md",
    "langflow.md",
    "deployment.md",
    "writing-a-node.md",
    "tutorial.md",
    "shop.md",
)
WITH_EXAMPLES = [
    page for page in PAGES if blocks(page, "sh", "python", "yaml", "json") and page.name not in TESTED_ELSEWHERE
]
EXPECTED = {
    "documents.md": ["Up to 120 euros [1]. Source: travel.md"],
    "embedding.md": ["Refunded.", "The orders of c-7"],
    "models.md": ["Takes its history back", "Stored 'groq'", "It is 42."],
    "testing.md": [
        "assistant: 1 of 1 passed",
        "briefing: 1 of 1 passed",
        "enable_triage off: 1 of 1 passed",
        "support: 2 of 2 passed",
    ],
    "tools.md": ["ok", "Stored 'shop'"],
    "workspace.md": ["Headline: Bridge reopens"],
}


@pytest.fixture
def run_examples(shell, tmp_path):
    def run(page):
        printed, saved = "", files_to_save(page)
        for path, text in saved.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        if code := blocks(page, "python"):
            (tmp_path / "example.py").write_text("\n".join(code))
            printed += run_module(["example"], cwd=tmp_path, env=shell.environment, check=True).stdout
        for line in "".join(blocks(page, "sh")).splitlines():
            printed += shell(line) if "deepnode " in line and "serve" not in line else ""
        for text in blocks(page, "json", "yaml"):
            if "\ncases:" in text:
                assert text in saved.values()
                check_schema("cases", parse_document(text.encode()))
            elif "enable_execute" in text:
                continue  # It needs bubblewrap, so it has a test of its own.
            elif re.search(r'format"?: 1', text):
                (tmp_path / "example.yaml").write_text(text)
                printed += shell("deepnode run example.yaml -m hi")
            else:
                schema = "run" if "run_id" in text else "event"
                given = json.loads(text)
                for part in (given, *given["nodes"].values()) if schema == "run" else ():
                    part["usage"] = Usage(**part["usage"]).model_dump()  # The page shortens it.
                if schema == "run":
                    given["view"] = view_of(Run(**given), "owner").model_dump(mode="json")
                check_schema(schema, given)
        return printed

    return run


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, run_examples, provider):
    provider.script(call("refund", order="12"), "Refunded.", to="You handle refunds")
    provider.script(call("get_door_code", room="garage"), "It is 4817.", to="one short sentence")
    provider.script(call("list_orders"), to="You help Ann")
    provider.respond = lambda request: request.results[-1] if "list_orders" in request.tools else "ok"
    printed = run_examples(page)
    for text in EXPECTED.get(page.name, ["ok"]):
        assert text in printed


def test_the_readme_triages_its_sum_and_calculates_it(run_examples, provider):
    provider.respond = lambda request: "TOOL 3" if "Sort the last message" in request.text else "ok"
    provider.script(call("calculator", expression="0.175 * 2340"), "It is 409.5.", to="everyday assistant")
    assert "It is 409.5." in run_examples(ROOT / "README.md")
    triage, _step, answer = provider.requests[-3:]
    assert "17.5% of 2,340" in triage.text
    assert "409.5" in answer.text
    assert "write_todos" not in answer.tools


def test_the_tutorial_in_a_terminal(shell, tmp_path):
    page = ROOT / "docs/tutorial.md"
    (tmp_path / "lunch.yaml").write_text(files_to_save(page)["lunch.yaml"])
    _, (_, send), (resume, show) = (text.splitlines() for text in blocks(page, "sh"))
    paused, (promised,) = shell(send, exit_code=3), blocks(page, "text")
    shown_id, run_id = (re.search(r"resume (\w+)", text)[1] for text in (promised, paused))
    assert promised.replace(shown_id, run_id) in paused
    assert "I saved the budget" in shell(resume.replace(shown_id, run_id))
    assert shell(show) == "Lunch costs 102."


def test_the_shell_example_runs(shell, tmp_path):
    if trouble := sandbox_trouble():
        missing(trouble)
    (example,) = [text for text in blocks(ROOT / "docs/workspace.md", "yaml") if "enable_execute" in text]
    (tmp_path / "example.yaml").write_text(example)
    shell("deepnode run example.yaml -m hi")
    assert (tmp_path / "project/where.txt").read_text() == "/workspace\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", re.sub(r"`[^`\n]*`", "", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists()
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_one_page_has_the_settings_of_every_built_in_node():
    listed = set(re.findall(r"generated: settings (\w+)", (ROOT / "docs/settings.md").read_text()))
    built_in = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["deepnode.nodes"]
    shared = set(ActingToolConfig.model_fields)
    assert {name for name in built_in if set(node_types()[name].config.model_fields) - shared} <= listed


def test_the_reference_lists_every_built_in_node():
    built_in = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["deepnode.nodes"]
    table = (ROOT / "docs/workflows.md").read_text().partition("## Node types")[2].partition("\n## ")[0]
    assert {"deep_agent", *re.findall(r"^\| \[?`(\w+)`", table, re.MULTILINE)} == set(built_in)


@pytest.mark.parametrize("example", sorted(STARTERS.glob("*.yaml")), ids=lambda path: path.name)
def test_the_templates_fit_the_published_schema(example):
    check_schema("workflow", read_document(example))
    check_schema("cases", read_document(STARTERS / "cases" / example.name))
