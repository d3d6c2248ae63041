"""`deepnode migrate` copies an embedded installation into PostgreSQL, whole."""

import re
import threading

from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ROOT
from tests.test_docs import blocks

AGENT = {
    "conversation_memory": True,
    "enable_filesystem": True,
    "filesystem_backend": "store",
    "require_approval": ["calculator"],
    "subagents": [helper("clerk")],
}


def everything(server):
    runs = [server.run(run, wait=False) for run in server.api.get("/runs").json()]
    ended = [run for run in runs if run["status"] in ("completed", "waiting")]
    events = {run["run_id"]: [event for _, event in server.events(run)] for run in ended}
    calls = [(run_id, event["call_id"]) for run_id in events for event in events[run_id] if event["type"] == "usage"]
    paths = ["/workflows/helper", "/credentials", "/workflows/helper/conversation/memory"]
    paths += [f"/runs/{run_id}/requests/{call_id}" for run_id, call_id in calls]
    return ended, events, [server.api.get(path).raise_for_status().json() for path in paths]


def test_all_that_was_stored_opens_on_postgres_and_unfinished_runs_go_on(server, provider, postgres, cli, monkeypatch):
    key = {"provider": "openai", "secret": "sk-test-stored-key", "base_url": provider.url}
    server.api.put("/credentials/work", json=key).raise_for_status()
    server.put(workflow(model_config(provider, credential="work"), AGENT, ["calculator"]))
    upload = server.api.post("/uploads?name=a.bin", content=bytes(range(256))).json()
    provider.script(call("write_file", file_path="/kept.md", content="Kept."), "Saved.", task("clerk"))
    reads = [call("read_file", file_path=f"/missing-{number}") for number in range(5)]
    provider.script(calls(*reads[:3], call("calculator", expression="6*7"), *reads[3:]), to="clerk")
    first, waiting = server.send("Remember \x00 this", files=[upload["id"]]), server.send("Work it out")
    never = threading.Event()
    provider.script(Reply("lost", hold=never))
    cut_off = server.send("Slow", user="other", wait=False)
    provider.wait_for(5)
    before = everything(server)

    monkeypatch.setenv("DEEPNODE_DATABASE_URL", postgres.new_database())
    assert "A server is already using" in cli("migrate").stderr
    server.kill()
    never.set()
    lines = "".join(blocks(ROOT / "docs/deployment.md", "sh")).splitlines()
    examples = [line for line in lines if line.startswith("deepnode ")]
    copied, *pruned = (cli(*example.split()[1:]).stdout for example in examples)
    assert "Copied 1 workflow, 3 runs, 1 credential" in copied
    assert [said.partition(" from ")[0] for said in pruned] == [
        f"{verb} 0 runs and 0 conversations" for verb in ("Would remove", "Removed")
    ]
    again = cli("migrate")
    assert again.returncode == 2
    assert "Nothing was copied" in again.stderr

    server.start()
    assert server.run(cut_off)["output"] == "ok"
    runs, events, rest = everything(server)
    assert (runs[1:], rest[:3], rest[-len(before[2]) + 3 :]) == (before[0], before[2][:3], before[2][3:])
    assert before[1].items() <= events.items()
    assert server.api.get(f"/runs/{first['run_id']}/files", params={"path": "a.bin"}).content == bytes(range(256))

    server.decide(waiting).raise_for_status()
    usage = server.run(waiting)["usage"]
    assert (usage["llm_calls"], usage["tool_invocations"]) == (4, 7)
    results = [re.search(r"missing-\d|42", result)[0] for result in provider.sent_to("clerk")[-1].results]
    assert results == ["missing-0", "missing-1", "missing-2", "42", "missing-3", "missing-4"]
    provider.script(call("read_file", file_path="/kept.md"))
    assert server.send("Read it")["status"] == "completed"
    assert "Kept." in provider.last.results[-1]
    assert "Remember \x00 this" in provider.last.text
    assert provider.last.headers["authorization"] == "Bearer sk-test-stored-key"
