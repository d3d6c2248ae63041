"""Another package's trigger fires, and one that goes wrong harms only its own node."""

from pathlib import Path

import pytest

from tests.support.server import Server, install_plugin
from tests.support.servers import wait_until

SOURCE = (Path(__file__).parent / "faulty_nodes.py").read_text()
SORRY = "Sorry, something went wrong with that message. Please send it again."


@pytest.fixture
def server(tmp_path):
    install_plugin(
        tmp_path, SOURCE, {name: f"my_nodes:{name.upper()}" for name in ("ticker", "faulty", "deaf", "slow")}
    )
    server = Server(tmp_path)
    server.environment["PYTHONPATH"] = str(tmp_path)
    with server:
        yield server


def workflow(triggers, last):
    return {
        "format": 1,
        "id": "helper",
        "active": True,
        "nodes": [*triggers, {"id": "last", **last}],
        "edges": [{"source": trigger["id"], "target": "last"} for trigger in triggers],
    }


def statuses(server):
    return {status["node"]: status for status in server.api.get("/workflows/helper/triggers").json()}


def test_a_trigger_submits_by_its_own_node_and_a_key_runs_once(server):
    triggers = [{"id": "chat", "type": "trigger_chat"}, {"id": "clock", "type": "ticker"}]
    document = workflow(triggers, {"type": "reply", "config": {"text": "Tick: {{ trigger.payload.tick }}"}})
    server.put(document | {"active": False})
    assert statuses(server)["clock"]["state"] == "off"
    assert server.api.get("/workflows").json()[0]["active"] is False
    server.put(document)
    wait_until(lambda: statuses(server)["clock"]["state"] == "online" and len(server.api.get("/runs").json()) == 2)
    server.restart()
    wait_until(lambda: statuses(server)["clock"]["state"] == "online")
    runs = [server.run(run) for run in server.api.get("/runs").json()]
    assert [(run["output"], {*run["nodes"]}) for run in runs] == [
        (f"Tick: {key}", {"clock", "last"}) for key in ("second", "first")
    ]


def test_each_fault_stays_with_its_node(server):
    shown = {
        "start": "RuntimeError: broken start",
        "nonsense from start": "has to return a Trigger, not str",
        "connect": "broken connect",
        "listen": "broken listen",
        "facts": "broken facts",
        "nonsense from facts": "not a valid JSON value",
    }
    logged = {"prepare": "broken prepare", "nonsense from prepare": "instance of Reply", "send": "broken send"}
    answered = {"handle": SORRY, "nonsense from handle": SORRY}
    answered |= dict.fromkeys(["none", "close", "receive", "show_progress"], "done")
    ids = {fault: fault.replace(" ", "_") for fault in [*shown, *logged, *answered]}
    triggers = [{"id": node, "type": "faulty", "config": {"fault": fault}} for fault, node in ids.items()]
    server.put(workflow(triggers, {"type": "slow", "version": 2}))

    def is_settled():
        now, log = statuses(server), server.log.read_text()
        return (
            all(cause in now[ids[fault]]["detail"] for fault, cause in shown.items())
            and all(cause in log for cause in [*logged.values(), "broken show_progress"])
            and all(now[ids[fault]]["facts"].get("sent") == text for fault, text in answered.items())
        )

    wait_until(is_settled)
    assert {node for node, status in statuses(server).items() if status["state"] == "problem"} == {*map(ids.get, shown)}
    refused = server.api.post(f"{server.url}/hooks/helper/receive")
    assert refused.status_code == 500
    assert "broken" not in refused.text

    # Nothing was lost: once a node is mended, its answer goes out.
    for trigger in triggers:
        trigger["config"]["fault"] = f"mended {trigger['id']}"
    server.put(workflow(triggers, {"type": "slow", "version": 2}))
    mended = ["start", "connect", "listen", *logged]
    wait_until(lambda: all(statuses(server)[ids[fault]]["facts"].get("sent") == "done" for fault in mended))
    assert "broken close" in server.log.read_text()


def test_a_trigger_that_nothing_starts_is_pointed_out(server):
    triggers = [{"id": "chat", "type": "trigger_chat"}, {"id": "deaf", "type": "deaf"}]
    check = server.api.post("/workflow-checks", json=workflow(triggers, {"type": "reply"})).json()
    assert (check["problems"], [(each["node"], each["code"]) for each in check["warnings"]]) == ([], [("deaf", "idle")])


def test_settings_that_cannot_be_migrated_are_named_and_kept(server):
    document = workflow([{"id": "chat", "type": "trigger_chat"}], {"type": "slow", "config": {"old": 1}})
    server.put(document)
    (problem,) = server.api.post("/workflow-checks", json=document).json()["problems"]
    assert (problem["node"], problem["code"]) == ("last", "failed_migration")
    assert server.api.get("/workflows/helper").json() == document
