"""The nodes of `stranger.py` load and run."""

from tests.support.nodes import add_step, workflow
from tests.support.replies import call
from tests.support.servers import wait_until


def signing(signature):
    document = workflow({"model": "gpt-4o-mini"}, {"system_prompt": "You are counting."}, ["word_count"], id="signed")
    return add_step(document, "sign", ["agent"], {"signature": signature}, "sign")


def put_report(server):
    types = {"chat": "trigger_chat", "report": "report", "words": "word_count"}
    nodes = [{"id": node_id, "type": kind} for node_id, kind in types.items()]
    edges = [{"source": "chat", "target": "report"}, {"source": "words", "target": "report", "label": "tool"}]
    server.put({"format": 1, "id": "reporting", "nodes": nodes, "edges": edges})


def test_a_tool_and_a_step_that_returns_a_dict(on_sqlite):
    on_sqlite.server.put(signing("Written for {{ user }}"))
    on_sqlite.script("counting", call("count_words", text="one two three"), "Three.")
    assert on_sqlite.send("signed", "Count.", user="7")["output"] == "Three.\nWritten for 7"
    assert on_sqlite.request_to("counting").results == ["3"]


def test_a_model(on_sqlite):
    on_sqlite.server.put(workflow({}, model_type="parrot", id="parroting"))
    assert on_sqlite.send("parroting", "hi")["output"] == "Squawk."


def test_a_check_names_its_setting(on_sqlite):
    [problem] = on_sqlite.api.post("/workflow-checks", json=signing("nobody")).json()["problems"]
    assert problem["node"] == "sign"
    assert problem["setting"] == "signature"
    assert "somebody has to sign" in problem["message"].lower()


def test_a_step_has_its_state_and_context_and_its_ports_are_kept(on_sqlite):
    put_report(on_sqlite.server)
    run = on_sqlite.send("reporting", "go", user="7")
    seen = {"ids": ["reporting", "report"], "tools": ["count_words"], "user": "7", "trigger": "go", "earlier": "go"}
    assert run["output"] == "Reported."
    assert run["nodes"]["report"]["data"] == seen
    assert on_sqlite.read(f"/runs/{run['run_id']}/files?node=report&path=/report.bin") == "00ff"


def test_an_exception_fails_the_run(on_sqlite):
    put_report(on_sqlite.server)
    run = on_sqlite.send("reporting", "fail")
    assert run["status"] == "failed"
    assert "the report broke" in run["error"]


def test_a_slow_step_sees_the_stop(on_sqlite):
    put_report(on_sqlite.server)
    run = on_sqlite.send("reporting", "wait", wait=False)
    wait_until((on_sqlite.home / "waiting").exists)
    on_sqlite.api.post(f"/runs/{run['run_id']}/stop").raise_for_status()
    assert wait_until((on_sqlite.home / "saw the stop").exists)
