"""The agent never talks over a person, whatever it was doing, and whatever its model does."""

import json

import pytest

from deepnode.conversations.views import view_of
from deepnode.runs.handovers import PersonsReply
from deepnode.spec.control import Control
from tests.support.cluster import Cluster
from tests.support.handover import HAND_OVER, Staff, records_in
from tests.support.nodes import helper, model_config, save, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.site import Answer, refunds

REFUND = call("refund", body='{"order": 12}')


@ON_BOTH_DATABASES
def test_a_refund_is_approved_while_a_person_has_it_and_the_server_is_killed_at_each_step(
    server, provider, staff, shop
):
    provider.script(REFUND, "Your money is on its way.")
    refund = server.send("Refund me")
    for step in (
        lambda: server.send("/person"),
        lambda: staff.reply("Hello, which order?"),
        lambda: server.send("Number 12"),
        lambda: server.decide(refund).raise_for_status() and staff.until_held(refund),
    ):
        step()
        server.restart()
    held = server.run(refund)
    assert held["view"]["output"] == ""
    assert [action["outcome"] for action in held["actions"]] == ["done"]
    assert len(provider.requests) == 1

    staff.give_back()
    assert server.run(refund)["output"] == "Your money is on its way."
    assert len(refunds(shop)) == 1
    assert provider.last.turns[-1].text.startswith("<handover>")
    assert records_in(provider.last) == [
        [
            {"from": "user", "text": "(Asked for a person.)"},
            {"from": "staff", "name": "owner", "text": "Hello, which order?"},
            {"from": "user", "text": "Number 12"},
        ]
    ]
    assert staff.notices() == ["asked", "given_back"]


@ON_BOTH_DATABASES
def test_an_answer_under_way_is_cut_off_and_counted(server, provider, staff, gate):
    provider.script(Reply("Have you tried restarting?", stall=gate), "You are welcome.")
    run, queued = server.send("It is broken", wait=False), server.send("Hello?", wait=False)
    provider.wait_for(1)
    staff.reply("I am on it.")
    run = server.run(run)
    assert (run["ending"], run["view"]["output"]) == ("handed_over", "")
    assert run["usage"]["interrupted_calls"] == 1
    assert server.run(queued)["ending"] == "handed_over"

    staff.give_back()
    assert server.send("Thanks")["output"] == "You are welcome."
    assert "restarting" not in provider.last.text
    assert "was not sent to the user" in provider.last.text
    assert [line["text"] for line in records_in(provider.last)[0]] == ["Hello?", "I am on it."]
    assert len(provider.requests) == 2


@pytest.mark.databases("postgres")
def test_an_answer_that_another_process_finishes_just_then_is_not_sent(tmp_path, provider, support, gate):
    with Cluster(tmp_path) as cluster:
        server = cluster.server
        server.put(support())
        cluster.add_workers(1)
        key = server.new_key()["key"]
        provider.script(Reply("Have you tried restarting?", hold=gate))
        as_member = {"authorization": f"Bearer {key}"}
        run = server.api.post("/workflows/helper/runs", json={"text": "It is broken"}, headers=as_member).json()
        provider.wait_for(1)
        Staff.of(server, run).reply("I am on it.")
        gate.set()
        view = server.run(run)["view"]
        assert (view["ending"], view["answer"]) == ("handed_over", "")
        events = server.api.get(f"/runs/{run['run_id']}/events", headers=as_member).text
        assert "event: token\n" not in events


def test_an_action_under_way_is_seen_through_and_not_hidden(server, provider, support, shop):
    server.put(support(require_approval=[]))
    shop.pages["/refunds"] = Answer("Refunded.", stalls=True)
    provider.script(REFUND)
    run = server.send("Refund me", wait=False)
    wait_until(lambda: refunds(shop))
    Staff(server).reply("I am on it.")
    shop.closing.set()
    run = server.run(run)
    assert [action["outcome"] for action in run["actions"]] == ["done"]
    assert "Part of it was done already" in run["view"]["remark"]
    assert len(provider.requests) == 1


@ON_BOTH_DATABASES
def test_a_task_and_its_report_wait_until_the_conversation_is_back(server, provider, support, gate):
    server.put(support(subagents=[helper("scout", background=True)]))
    provider.script(task("scout", "Find it"), "On it.", "Here it is.")
    provider.script(Reply("Too early.", hold=gate), "I found gold.", to="the scout")
    (work,) = server.send("Go")["tasks"]
    provider.wait_for(3)
    (staff := Staff(server)).reply("I will look myself.")
    staff.until_held(work)
    assert len(provider.requests) == 3
    assert "hand_over" not in provider.sent_to("the scout")[0].tools

    staff.give_back()
    wait_until(lambda: staff.conversation()[-1]["output"] == "Here it is.")
    assert "I found gold." in provider.last.texts("user")[-1]
    assert records_in(provider.last)[0][0]["text"] == "I will look myself."
    assert "hand_over" not in provider.last.tools


def test_a_schedule_waits_until_the_conversation_is_back(server, provider, support, clock):
    document = support() | {"active": True}
    config = {"cron": "0 8 * * *", "text": "Any news?"}
    document["nodes"].append({"id": "daily", "type": "trigger_schedule", "config": config})
    document["edges"].append({"source": "daily", "target": "agent"})
    server.put(document)
    provider.script("Good morning.")
    server.send("/person")
    wait_until(lambda: server.api.get("/workflows/helper/schedules").json())
    clock.set("2040-01-02 08:00Z")
    staff = Staff(server)
    (due,) = wait_until(lambda: [run for run in staff.conversation() if run["kind"] == "schedule"])
    staff.reply("I am here.")
    assert server.run(due, wait=False)["status"] == "queued"
    staff.give_back()
    assert server.run(due)["output"] == "Good morning."
    assert records_in(provider.last)[0][-1]["text"] == "I am here."


def test_messages_leave_a_waiting_call_alone_and_do_not_queue_up(server, provider, support):
    server.put(support(approver="user"))
    provider.script(REFUND)
    refund = server.send("Refund me")
    (staff := Staff(server)).reply("Let me check that first.")
    assert {server.send(f"Message {number}")["ending"] for number in range(25)} == {"handed_over"}
    assert server.run(refund)["approvals"] == refund["approvals"]
    assert staff.handover()["handover"]["unanswered"] == 25


def test_an_open_question_ends_so_that_it_takes_no_later_message_for_its_answer(server, provider, support):
    server.put(support(enable_questions=True))
    provider.script(call("ask_user", question="Which day?"), "You are welcome.")
    asking = server.send("Book it")
    (staff := Staff(server)).reply("I have booked Friday.")
    assert server.run(asking)["ending"] == "handed_over"
    staff.give_back()
    assert server.send("Thanks")["run_id"] != asking["run_id"]


@ON_BOTH_DATABASES
def test_an_approved_call_runs_at_once_though_its_run_has_a_question_open(server, provider, support, shop):
    server.put(support(enable_questions=True))
    provider.script(calls(REFUND, call("ask_user", question="Which day?")), "Refunded, and booked.")
    run = server.send("Refund me, and book another")
    (staff := Staff(server)).reply("Let me see.")
    server.decide(run).raise_for_status()
    assert server.run(run)["questions"] == run["questions"]
    assert len(refunds(shop)) == 1

    staff.give_back()
    assert server.send("Friday")["output"] == "Refunded, and booked."
    assert len(refunds(shop)) == 1


def test_a_question_beside_the_hand_over_ends_too(server, provider, support):
    server.put(support(enable_questions=True))
    provider.script(calls(call("ask_user", question="Which day?"), HAND_OVER), "You are welcome.")
    asking = server.send("Book it, or get a person")
    assert asking["ending"] == "handed_over"
    assert asking["questions"] == []
    Staff(server).give_back()
    assert server.send("Thanks")["run_id"] != asking["run_id"]


@ON_BOTH_DATABASES
def test_the_agent_hands_over_once_and_says_no_more(server, provider, staff):
    provider.script(calls(HAND_OVER, HAND_OVER))
    run = server.send("A person, please")
    assert run["ending"] == "handed_over"
    assert run["actions"] == []
    assert len(provider.requests) == 1
    server.send("/person")
    assert staff.notices() == ["asked"]
    inbox = server.api.get("/inbox").json()
    assert inbox["count"] == 1
    assert staff.handover()["text"] == "They want a person."
    assert staff.handover()["handover"]["asked_by"] == "agent"


def test_a_call_beside_the_hand_over_still_waits_for_the_owner(server, provider, staff, shop):
    provider.script(calls(REFUND, HAND_OVER), "Refunded, as agreed.")
    run = server.send("Refund me, and get a person")
    assert staff.notices() == ["asked"]
    decision = {"approval_id": run["approvals"][0]["id"], "decision": "approve"}
    held = server.api.post(f"/runs/{run['run_id']}/decisions?wait=true", json=decision).json()
    assert held["view"]["is_held"] is True
    assert len(refunds(shop)) == 1
    staff.give_back()
    assert server.run(run)["output"] == "Refunded, as agreed."


def test_it_cannot_hand_over_again_as_soon_as_it_is_back(server, provider, staff):
    provider.script(HAND_OVER, HAND_OVER, "How can I help?", HAND_OVER)
    server.send("A person, please")
    staff.reply("All sorted.")
    staff.give_back()
    assert server.send("Thanks")["output"] == "How can I help?"
    assert "only just come back" in provider.last.results[-1]
    assert staff.handover() is None
    server.send("No, I need a person again")
    assert staff.notices() == ["asked", "given_back", "asked"]


def test_a_promise_of_a_transfer_makes_no_notice(server, provider, staff):
    provider.script("I have passed you on to a colleague.")
    view = server.send("A person, please")["view"]
    assert view["is_from_person"] is False
    assert staff.notices() == []


def test_triage_leaves_the_tool_on_offer(server, provider, support):
    server.put(support(enable_triage=True))
    provider.script("DIRECT", HAND_OVER)
    assert server.send("A person, please")["ending"] == "handed_over"
    assert "hand_over" in provider.last.tools


async def test_the_tool_is_not_offered_where_nobody_can_take_over(send, build, provider, support):
    provider.script(HAND_OVER, "Sorry, only me.", "Hello.")
    run = await send(support(), "A person, please")
    assert run.output == "Sorry, only me."
    assert "nobody can take over" in provider.last.results[0]
    await build(enable_handover=True).ainvoke({"messages": ["hi"]})
    assert [request for request in provider.requests if "hand_over" in request.tools] == []


def test_an_approved_lookup_is_not_graded_meanwhile(server, provider):
    agent = {"enable_grading": True, "require_approval": ["search_knowledge"]}
    document = workflow(model_config(provider), agent, ["knowledge"])
    document["nodes"][-1]["config"] = {"texts": {"/terms.md": "Refunds take 14 days."}}
    server.put(document)
    provider.script(call("search_knowledge", query="refunds"))
    run = server.send("How long?")
    (staff := Staff(server)).reply("Let me see.")
    server.decide(run).raise_for_status()
    staff.until_held(run)
    assert len(provider.requests) == 1


@ON_BOTH_DATABASES
@pytest.mark.parametrize(("origin", "status"), [("message", "stopped"), ("schedule", "waiting")])
async def test_a_run_that_has_not_heard_of_the_person_yet_cannot_end_with_an_answer(
    send, provider, support, origin, status
):
    runs = send.runs

    def answer_as_a_person_steps_in(_request):
        runs.handovers.reply(runs.records.last_in("local:helper"), PersonsReply("Grace", "I am here."), 24)
        return "Good morning."

    provider.respond = answer_as_a_person_steps_in
    run = await send(support(), origin=origin)
    assert run.status == status
    events = [json.loads(event) async for _, event in runs.events.follow(run.run_id)]
    assert [event["status"] for event in events if event["type"] == "run"] == ["running", status]
    assert view_of(run, "member").output == ""

    provider.respond = lambda _request: "Good morning."
    await runs.give_back("local:helper", "Grace")
    run = await runs.resume(run.run_id, Control())
    assert view_of(run, "member").output == ("Good morning." if origin == "schedule" else "")


def test_the_terminal_says_why_the_agent_is_silent(server, provider, staff, support, cli, tmp_path):
    server.send("/person")
    assert "A person has this conversation" in cli("run", save(support(), tmp_path), "-m", "Hello?").stderr
    assert provider.requests == []


def test_a_test_case_can_expect_a_hand_over(provider, support, cli, tmp_path):
    provider.script(HAND_OVER, HAND_OVER)
    expected = {"status": "stopped", "tools": ["hand_over"]}
    asking = {"message": "A person, please"}
    cases = [{"name": "Expected", **asking, "expect": expected}, {"name": "Not a failure", **asking}]
    done = cli("test", save(support(), tmp_path), save(cases, tmp_path, "cases.json"))
    assert done.returncode == 0, done.stdout + done.stderr
