"""Questions, the owner's approvals and steering, over HTTP."""

import threading

import pytest

from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import wait_until

ASK = call("ask_user", question="Which day?", options=["Monday", "Friday"])
SUM = call("calculator", expression="6*7")


@pytest.fixture
def put(server, provider):
    return lambda **agent: server.put(
        workflow(model_config(provider), {"conversation_memory": True, **agent}, ["calculator"])
    )


def answer(server, run, text, **more):
    body = {"question_id": run["questions"][0]["id"], "text": text, **more}
    return server.api.post(f"/runs/{run['run_id']}/answers", json=body, params={"wait": True})


def events_of(server, run, kind):
    return [event for _, event in server.events(run) if event["type"] == kind]


@pytest.mark.databases("sqlite", "postgres")
def test_a_subagents_questions_are_answered_after_a_restart_and_the_same_run_goes_on(server, provider, put):
    put(enable_questions=True, subagents=[helper("planner")])
    provider.script(task("planner"))
    provider.script(ASK, call("ask_user", question="When?"), "Booked.", to="the planner")
    first = server.send(user="7")
    assert [(each["question"], each["user"]) for each in server.api.get("/questions").json()] == [("Which day?", "7")]
    server.restart()
    assert [answer(server, first, " ").status_code, answer(server, first, "x", question_id="q1").status_code] == [
        422,
        404,
    ]
    second = answer(server, first, "Friday").json()
    assert "already answered" in answer(server, first, "Monday").json()["detail"]
    assert server.send("Noon", user="stranger")["run_id"] != first["run_id"]
    server.restart()
    done = server.send("At noon", user="7")
    assert (second["output"], done["run_id"], done["output"]) == ("When?", first["run_id"], "ok")
    assert provider.sent_to("the planner")[-1].results == ["The user answered: Friday", "The user answered: At noon"]
    assert [each["decision"]["by"] for each in events_of(server, done, "decision")] == ["owner", "7"]


@pytest.mark.parametrize("by_button", [False, True])
@pytest.mark.parametrize("asker", ["agent", "subagent", "subagent that went on"])
def test_an_answer_stays_in_the_conversation_when_its_run_is_stopped(server, provider, put, asker, by_button):
    put(enable_questions=True, require_approval=["calculator"], approver="owner", subagents=[helper("planner")])
    provider.script(calls(ASK if asker == "agent" else task("planner"), SUM))
    provider.script(ASK, call("ask_user", question="When?"), to="the planner")
    waiting = server.send()
    waiting = answer(server, waiting, "Saturday").json() if by_button else server.send("Saturday")
    if asker == "subagent that went on":
        body = {"approval_id": waiting["approvals"][0]["id"], "decision": "approve"}
        waiting = server.api.post(f"/runs/{waiting['run_id']}/decisions", json=body, params={"wait": True}).json()
        assert waiting["output"] == "When?"
    server.api.post(f"/runs/{waiting['run_id']}/stop")
    wait_until(lambda: server.api.get(f"/runs/{waiting['run_id']}").json()["status"] == "stopped")
    server.send("Go on")
    assert provider.last.results[0].endswith("user answered: Saturday")
    assert provider.last.text.count("Saturday") == 1


def test_later_messages_wait_for_the_owner_and_each_decision_is_an_event(server, provider, put):
    put(require_approval=["calculator"], approver="owner")
    provider.script(calls(SUM, call("calculator", expression="1+1")))
    waiting = server.send("first", user="7")
    later = [server.send(text, user="7", wait=False) for text in ("second", "third")]
    listed = server.api.get("/approvals").json()
    assert [(each["args"]["expression"], each["user"], each["text"]) for each in listed] == [
        ("6*7", "7", "first"),
        ("1+1", "7", "first"),
    ]
    server.decide(waiting, "edit", args={"expression": "7*7"}, by="night shift").raise_for_status()
    *_, (_, decided), (_, last) = server.events(waiting)
    assert (decided["approval"]["args"], decided["decision"]["args"]) == ({"expression": "6*7"}, {"expression": "7*7"})
    assert decided["decision"]["by"] == "night shift"
    assert decided["decision"]["at"] > 0
    assert last["status"] == "waiting"
    assert (len(provider.requests), server.api.get("/ready").json()["queued"]) == (1, 0)
    server.decide(waiting, "reject", index=1).raise_for_status()
    assert [server.run(run)["status"] for run in (waiting, *later)] == ["completed"] * 3
    assert provider.last.texts("user") == ["first", "second", "third"]
    assert [each["decision"]["decision"] for each in events_of(server, waiting, "decision")] == ["edit", "reject"]


def test_a_call_is_decided_and_runs_while_another_subagent_still_works(server, provider, put, gate):
    put(require_approval=["calculator"], subagents=[helper("quick"), helper("slow")])
    provider.script(calls(task("quick"), task("slow")))
    provider.script(SUM, to="the quick")
    provider.script(Reply("At last.", hold=gate), to="the slow")
    run = server.send(wait=False)
    wait_until(lambda: server.api.get("/approvals").json())
    running = server.run(run, wait=False)
    assert (running["status"], server.decide(running).status_code, server.decide(running).status_code) == (
        "running",
        200,
        409,
    )
    wait_until(lambda: provider.sent_to("the quick")[-1].results == ["42"])
    gate.set()
    assert server.run(run)["status"] == "completed"
    assert [len(events_of(server, run, kind)) for kind in ("approval", "decision", "run")] == [1, 1, 2]


def test_an_undecided_call_is_rejected_in_the_end_and_a_late_decision_refused(server, provider, put):
    put(require_approval=["calculator"], approval_timeout_hours=1 / 3600)
    provider.script(SUM)
    run = server.send()
    done = wait_until(lambda: (now := server.run(run))["status"] == "completed" and now)
    assert "did not decide in time" in provider.last.results[0]
    late = {"approval_id": events_of(server, done, "decision")[0]["approval"]["id"], "decision": "approve"}
    refused = server.api.post(f"/runs/{run['run_id']}/decisions", json=late)
    assert (refused.status_code, refused.json()["detail"][:8]) == (409, "Too late")


def test_a_steering_message_arrives_once_through_a_kill_and_stays_after_a_stop(server, provider, put, gate):
    put(while_busy="steer")
    never = threading.Event()
    provider.script(Reply(calls=SUM.calls, hold=gate), Reply(hold=never), Reply(hold=never))
    run = server.send("first", wait=False)
    provider.wait_for(1)
    upload = server.api.post("/uploads", params={"name": "a.txt"}, content="a").json()
    second = server.send("second", wait=False, files=[upload["id"]])
    gate.set()
    provider.wait_for(2)
    server.restart()
    provider.wait_for(3)
    server.api.post(f"/runs/{run['run_id']}/stop")
    never.set()
    server.send("third")
    heard = ["first", "second\n\nAttached files:\n- /uploads/a.txt (1 bytes)", "third"]
    assert [request.texts("user") for request in provider.requests[1:]] == [heard[:2], heard[:2], heard]
    assert server.run(second)["joined_to"] == run["run_id"]
    assert [each["id"] for each in events_of(server, run, "message")] == [second["run_id"]]
