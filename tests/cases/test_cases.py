import threading
from xml.etree import ElementTree

import pytest
import yaml
from sqlalchemy import select

from deepnode.storage import tables
from tests.support.nodes import model_config, save, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ROOT, STARTERS
from tests.support.site import Answer, Site


@pytest.fixture
def search():
    with Site() as site:
        site.pages["/search"] = Answer({"results": [{"title": "A page", "url": site.url, "content": "RAW RESULT"}]})
        yield {"engine": "searxng", "base_url": site.url}


def template(name, search):
    document = yaml.safe_load((STARTERS / f"{name}.yaml").read_text())
    for node in document["nodes"]:
        if node["type"] == "web_search":
            node["config"] = search
    return document


@pytest.fixture
def run_cases(cli, provider, tmp_path):
    def run(cases, *options, **agent):
        flow = save(workflow(model_config(provider), agent, ["calculator"]), tmp_path)
        return cli("test", flow, save(cases, tmp_path, "cases.json"), *options)

    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in STARTERS.glob("*.yaml")))
def test_every_template_passes_its_cases(cli, tmp_path, search, name):
    (tmp_path / "cases.yaml").write_text(cli("template", name, "--cases").stdout)
    options = ["--set", f"agent.read_only_folders={{/src: {ROOT}}}"] if name == "codebase_docs" else []
    done = cli("test", save(template(name, search), tmp_path), "cases.yaml", *options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["competitor_analysis", "literature_review", "codebase_docs"])
async def test_fan_out_is_parallel_and_keeps_raw_results_from_the_lead(send, provider, search, tmp_path, name):
    document = template(name, search)
    nodes = {node["id"]: node for node in document["nodes"]}
    nodes["model"]["config"] = model_config(provider)
    agent = nodes["agent"]["config"]
    searches = "search" in nodes
    if not searches:
        agent["filesystem_root_dir"] = str(tmp_path)
    worker, together = agent["subagents"][0], threading.Barrier(2)

    def respond(request):
        if not request.system:
            return "ALL"
        if request.results:
            return "Reported."
        if worker["system_prompt"][:40] not in request.system:
            return calls(task(worker["name"], "one"), task(worker["name"], "two"))
        return Reply(calls=(call("web_search", query="x") if searches else call("ls", path="/")).calls, hold=together)

    provider.respond = respond
    assert (await send(document)).status == "completed"
    assert not together.broken
    lead = provider.sent_to(agent["system_prompt"][:40])
    assert not any("RAW RESULT" in request.text or "web_search" in request.tools for request in lead)
    assert ("RAW RESULT" in provider.sent_to(worker["system_prompt"][:40])[-1].text) == searches


def test_claims_do_not_pass_for_work_and_junit_says_why(run_cases, tmp_path):
    expect = {"answer": ["wrote"], "files": {"/a.md": ""}, "todos_done": True, "tools": ["calculator"]}
    cases = [
        {"name": "brags <&>", "message": "go", "script": ["I wrote /a.md."], "expect": expect},
        {"name": "greets", "message": "hi", "script": ["Hello"], "expect": {"answer": ["hello"]}},
    ]
    done = run_cases(cases, "--junit", "new/out.xml", enable_filesystem=True, enable_todos=True)
    assert done.returncode == 1
    assert "1 of 2 passed" in done.stdout
    report = ElementTree.parse(tmp_path / "new/out.xml")
    assert [case.get("name") for case in report.iter("testcase")] == ["brags <&>", "greets"]
    [failure] = report.iter("failure")
    for fault in ("/a.md is not among the run's files", "there is no plan", "calculator ran without error 0 times"):
        assert fault in done.stdout
        assert fault in failure.text


def test_real_ignores_the_script_and_holds_the_cost_cap(run_cases, provider):
    case = {"name": "cheap", "message": "hi", "script": ["Hello"], "expect": {"answer": ["ok"], "max_cost_usd": 1e-6}}
    done = run_cases([case], "--real")
    assert (done.returncode, len(provider.requests)) == (1, 1)
    assert "cheap: it cost $" in done.stdout
    assert "lacks" not in done.stdout


def test_compare_runs_with_the_setting_on_and_off(run_cases):
    done = run_cases([{"name": "greets", "message": "hi", "expect": {}}], "--compare", "agent.enable_triage")
    on, off = done.stdout.splitlines()[-2:]
    assert on.startswith("agent.enable_triage on: 1 of 1 passed")
    assert "220" in on
    assert "110" in off


def test_a_mistake_in_a_case_is_named_before_any_model_call(run_cases, provider):
    done = run_cases(
        [{"name": "a", "message": "hi", "expect": {}}, {"name": "b", "message": "hi", "expect": {"answr": []}}]
    )
    assert (done.returncode, provider.requests) == (2, [])
    assert "answr" in done.stderr
    assert "'answer'" in done.stderr


def test_a_misspelt_tool_cannot_pass_as_unused(run_cases):
    done = run_cases([{"name": "a", "message": "hi", "expect": {"not_tools": ["write_file", "calculater"]}}])
    assert done.returncode == 2
    assert "'calculater'" in done.stderr
    assert "Did you mean 'calculator'?" in done.stderr


def test_the_terminal_shows_the_effort_and_the_grade(cli, provider, tmp_path):
    agent = {"enable_triage": True, "enable_grading": True, "lookup_tools": ["calculator"]}
    provider.script("TOOL", call("calculator", expression="6*7"), "ALL")
    shown = cli("run", save(workflow(model_config(provider), agent, ["calculator"]), tmp_path), "-m", "hi").stderr
    assert "Triage: TOOL" in shown
    assert "Graded '6*7': good, 1 kept, 0 dropped" in shown


@pytest.mark.databases("postgres")
def test_cases_leave_nothing_in_a_shared_database(cli, storage):
    assert cli("test", STARTERS / "assistant.yaml", STARTERS / "cases/assistant.yaml").returncode == 0
    assert "no runs yet" in cli("runs").stdout
    assert storage.database.rows(select(tables.files)) == []
