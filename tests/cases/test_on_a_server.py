"""Keeping a workflow's cases, and running them with the draft beside the live version."""

import pytest

from tests.support.judging import step
from tests.support.nodes import made_public, model_config, save, workflow
from tests.support.replies import Reply
from tests.support.servers import wait_until
from tests.support.shop import configure
from tests.support.suites import CASES, TEST_RUN, ended, put_cases, results, run_tests

GREETS = {"name": "greets", "message": "Hi", "expect": {"answer": ["ahoy"]}}


@pytest.fixture
def live(server, provider):
    provider.respond = lambda request: "Ahoy!" if "pirate" in request.system else "Hello."
    document = made_public(workflow(model_config(provider), {"system_prompt": "You are a clerk."}, ["knowledge"]))
    server.put(document)
    return document


def save_draft(server, document, **agent):
    server.api.put("/workflows/helper/draft", json=configure(document, "agent", **agent)).raise_for_status()


def outdated_by(server):
    [result] = results(server)
    return {side: result[side]["outdated_by"] for side in ("draft", "live")}


def test_a_judge_at_a_misspelt_provider_is_not_saved(server):
    server.put(workflow({"model": "gpt-4o"}))
    refusal = server.api.put(CASES, json={"judge": "antropic:x", "cases": [GREETS]})
    assert refusal.is_client_error
    assert "Did you mean 'anthropic'?" in refusal.text
    assert server.api.put(CASES, json={"judge": "anthropic:x", "cases": [GREETS]}).is_success


@pytest.mark.databases("sqlite", "postgres")
def test_the_draft_runs_beside_the_live_version(server, live):
    put_cases(server, GREETS)
    save_draft(server, live, system_prompt="You are a pirate.")
    run = run_tests(server)
    assert (run["status"], run["done"], run["total"]) == ("finished", 2, 2)
    assert run["usage"]["total_tokens"] == 220
    [result] = results(server)
    assert result["draft"]["faults"] == []
    assert result["live"]["faults"] == ["the answer lacks 'ahoy': 'Hello.'"]
    assert server.runs() == []
    [spent] = server.api.get("/usage", params={"by": "user"}).json()
    assert (spent["key"], spent["total_tokens"], spent["messages"]) == ("(tests)", 220, 0)


def test_a_result_is_current_only_for_the_version_case_and_documents_that_gave_it(server, live):
    [case] = put_cases(server, GREETS)
    assert run_tests(server)["total"] == 1
    live["nodes"][0]["position"] = {"x": 5, "y": 5}
    save_draft(server, live)
    put_cases(server, case | {"name": "renamed"})
    assert outdated_by(server) == {"draft": None, "live": None}

    save_draft(server, live, system_prompt="You are a pirate.")
    assert outdated_by(server) == {"draft": "workflow", "live": None}
    run_tests(server, live=False)
    assert outdated_by(server) == {"draft": None, "live": None}
    server.api.post("/workflows/helper/releases", json={}).raise_for_status()
    assert results(server)[0]["live"]["faults"] == []

    server.api.put("/workflows/helper/nodes/knowledge/file?path=/a.md", content=b"New.").raise_for_status()
    assert results(server)[0]["draft"]["outdated_by"] == "workflow"
    run_tests(server)
    put_cases(server, case | {"message": "Hello"})
    assert outdated_by(server)["draft"] == "case"


@pytest.mark.databases("sqlite", "postgres")
def test_a_run_shows_its_progress_and_can_be_stopped(server, live, provider, gate):
    provider.script("Ahoy!", Reply("Ahoy!", hold=gate))
    cases = put_cases(server, GREETS, GREETS, GREETS)
    server.api.post(TEST_RUN).raise_for_status()
    provider.wait_for(2)
    run = server.api.get(TEST_RUN).json()
    assert (run["done"], run["at_work"]) == (1, {"draft": cases[1]["id"]})
    assert server.api.post(TEST_RUN).status_code == 409
    server.api.delete(TEST_RUN).raise_for_status()
    run = ended(server)
    assert (run["status"], run["usage"]["interrupted_calls"]) == ("stopped", 1)
    assert [each["draft"] is not None for each in results(server)] == [True, False, False]
    assert len(provider.requests) == 2


def test_a_run_whose_server_died_says_so_and_leaves_nothing(server, live, provider, gate, home):
    provider.script(Reply("Ahoy!", hold=gate))
    put_cases(server, GREETS)
    server.api.post(TEST_RUN).raise_for_status()
    provider.wait_for(1)
    server.restart()
    assert server.api.get(TEST_RUN).json()["status"] == "interrupted"
    assert run_tests(server)["status"] == "finished"
    assert list((home / "trials").iterdir()) == []


def test_a_broken_draft_is_refused_and_a_broken_case_fails_alone(server, live):
    put_cases(server, GREETS | {"expect": {"not_tools": ["refnud"]}}, {"name": "any", "message": "Hi"})
    run_tests(server)
    broken, other = results(server)
    assert "not_tools names 'refnud'" in broken["draft"]["faults"][0]
    assert other["draft"]["faults"] == []
    save_draft(server, live, system_prompt="{{ tod")
    assert server.api.post(TEST_RUN).status_code == 422


def test_two_tabs_do_not_replace_each_others_cases(server, live):
    seen = {"if-match": server.api.get(CASES).headers["etag"]}
    assert server.api.put(CASES, json={"cases": [GREETS]}, headers=seen).status_code == 200
    assert server.api.put(CASES, json={"cases": []}, headers=seen).status_code == 412
    assert [case["name"] for case in server.api.get(CASES).json()["cases"]] == ["greets"]


def test_what_cannot_be_kept_is_refused_with_its_cause(server, live):
    put_cases(server, *[GREETS] * 500)
    assert "at most 500 cases" in server.api.put(CASES, json=[GREETS] * 501).json()["detail"]
    assert "at most 500 cases" in server.api.post(f"/runs/{server.send()['run_id']}/case").json()["detail"]
    assert "from a path" in server.api.put(CASES, json=[GREETS | {"attachments": ["token"]}]).json()["detail"]
    assert "'answer'" in server.api.put(CASES, content="[{name: a, message: b, expect: {answr: c}}]").json()["detail"]
    assert server.api.put("/workflows/nobody/cases", json=[]).status_code == 404
    assert len({case["id"] for case in server.api.get(CASES).json()["cases"]}) == 500


def test_a_download_runs_elsewhere_with_the_workflows_documents(server, live, cli, tmp_path, monkeypatch):
    server.api.put("/workflows/helper/nodes/knowledge/file?path=/a.md", content=b"Returns take 9 days.")
    script = [step("search_knowledge", query="returns"), "Done."]
    put_cases(server, {"name": "a", "message": "Hi", "script": script, "expect": {"tool_results": ["9 days"]}})
    (tmp_path / "helper.zip").write_bytes(server.api.get("/workflows/helper/archive").content)
    (tmp_path / "cases.json").write_bytes(server.api.get(CASES).content)
    monkeypatch.setenv("DEEPNODE_HOME", str(tmp_path / "ci"))
    assert "helper: 1 of 1 passed" in cli("test", "helper.zip", "cases.json").stdout
    assert cli("test", save(live, tmp_path), "cases.json").returncode == 1
    (tmp_path / "helper.zip").write_text("damaged")
    assert "not an archive" in cli("test", "helper.zip", "cases.json").stderr


def test_a_deleted_workflows_cases_stop_and_do_not_pass_to_the_next(server, live, provider, gate, home):
    provider.script(Reply("Ahoy!", hold=gate))
    put_cases(server, GREETS)
    server.api.post(TEST_RUN).raise_for_status()
    provider.wait_for(1)
    server.api.delete("/workflows/helper").raise_for_status()
    wait_until(lambda: not any((home / "trials").iterdir()))
    server.put(live)
    assert server.api.get(CASES).json()["cases"] == []
    assert server.api.get(TEST_RUN).json() is None


def test_each_version_searches_its_own_texts(server, live):
    script = [step("search_knowledge", query="returns"), "Done."]
    put_cases(server, {"name": "a", "message": "Hi", "script": script, "expect": {"tool_results": ["9 days"]}})
    server.put(configure(live, "knowledge", texts={"returns.md": "Returns take 5 days."}))
    save_draft(server, configure(live, "knowledge", texts={"returns.md": "Returns take 9 days."}))
    run_tests(server)
    [result] = results(server)
    assert result["draft"]["faults"] == []
    assert result["live"]["faults"] == ["no tool's result contains '9 days'"]
