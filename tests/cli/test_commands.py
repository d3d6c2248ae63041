"""`validate`, `credentials`, and mistakes on the command line."""

import subprocess
import sys

import pytest

from deepnode.cli.console import markdown, out
from deepnode.workflow.parsing import parse_document
from deepnode.workflow.validation import validate
from tests.support.nodes import save, workflow


def test_validate_lists_every_problem(cli, tmp_path):
    done = cli("validate", save(workflow({"provider": "opnai", "model": "m"}, {"enable_todo": True}), tmp_path))
    assert (done.returncode, done.stderr.splitlines()[0], done.stderr.count("Did you mean")) == (
        2,
        "The workflow has 2 problems:",
        2,
    )


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "flow.json"]])
def test_quick_commands_import_no_agent_library(tmp_path, arguments):
    save(workflow({"model": "gpt-4o"}, {"max_cost_usd": 1}, ["calculator", "datetime"]), tmp_path)
    command = [sys.executable, "-X", "importtime", "-m", "deepnode", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"openai", "anthropic", "ollama", "google.genai", "deepagents", "langchain_core"} == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nope.json -m hi", "Cannot read the workflow file nope.json"),
        ("run flow.json -m hi", "variable OPENAI_API_KEY"),
        ("run flow.json -m hi", "deepnode credentials add NAME"),
        ("run flow.json -m hi --file nope.txt", "Cannot attach nope.txt"),
        ("run flow.json -m hi --file .", "Cannot attach"),
        ("run flow.json -m hi --file big.bin", "the limit is 25 MB"),
        ("resume nope --approve", "There is no run 'nope'"),
        ("resume nope --approve --reject", "not both"),
        ("credentials add work", "with --provider"),
        ("credentials add work --provider opnai", "There is no provider 'opnai'. Did you mean 'openai'?"),
        ("credentials add openai", "The key is empty"),
        ("credentials add openai sk-in-the-open", "never an argument"),
        ("credentials remove work", "No credential is named 'work'"),
    ],
)
def test_a_mistake_exits_with_2_and_names_the_cause(cli, tmp_path, arguments, message):
    save(workflow({"model": "gpt-4o"}), tmp_path)
    with (tmp_path / "big.bin").open("wb") as file:
        file.truncate(25 * 1024 * 1024 + 1)
    done = cli(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "sk-in-the-open" not in done.stderr


def test_a_piped_key_is_stored_used_listed_and_removed(cli, provider, tmp_path):
    assert cli("credentials", "add", "local", "--base-url", provider.url, stdin="sk-piped-key\r\n").returncode == 0
    cli(
        "run",
        save(workflow({"provider": "openai_compatible", "model": "m", "credential": "local"}), tmp_path),
        "-m",
        "hi",
    )
    assert provider.last.headers["authorization"] == "Bearer sk-piped-key"
    assert cli("credentials", "list").stdout.split() == ["local", "openai_compatible", provider.url]
    cli("credentials", "remove", "local")
    assert "No credentials" in cli("credentials", "list").stdout


def test_markdown_in_a_terminal_loses_no_text():
    with out.capture() as shown:
        out.print(markdown("Use List<int>\n<div>kept</div> 2*3*4 __init__.py 2**3**4 **bold**"))
    assert shown.get().split() == ["Use", "List<int>", "<div>kept</div>", "2*3*4", "__init__.py", "2**3**4", "bold"]


@pytest.mark.parametrize(("local", "zone"), [("Asia/Tokyo", "Asia/Tokyo"), ("UTC", "UTC"), ("JST-9", "UTC")])
def test_a_starter_gets_the_machines_time_zone(cli, monkeypatch, local, zone):
    monkeypatch.setenv("TZ", local)
    assert validate(parse_document(cli("template", "tour").stdout.encode())).timezone == zone
