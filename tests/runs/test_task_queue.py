"""Tasks that wait their turn on a server, through approvals, a hand-over and a restart."""

from tests.support.handover import Staff
from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import Reply, call, calls, task
from tests.support.servers import wait_until

SUMS = ["1+1", "2+2", "3+3"]
TEAM = {"system_prompt": "You lead.", "subagents": [helper("clerk")], "max_parallel_subagents": 1}


def clerk(request):
    return (
        f"It is {request.results[0]}." if request.results else call("calculator", expression=request.texts("user")[0])
    )


def open_office(server, provider, **agent):
    server.put(workflow(model_config(provider), TEAM | agent, ["calculator"]))
    provider.script(calls(*(task("clerk", each) for each in SUMS)), "All done.", to="You lead.")
    provider.respond = clerk


def test_an_approval_and_a_hand_over_hold_up_the_tasks_that_wait(server, provider):
    open_office(server, provider, require_approval=["calculator"], enable_handover=True, conversation_memory=True)
    run = server.send()
    assert (run["status"], len(run["approvals"])) == ("waiting", 1)
    staff = Staff.of(server, run)
    staff.reply("I will look.")
    server.decide(run).raise_for_status()
    staff.until_held(run)
    assert len(provider.sent_to("the clerk")) == 1
    staff.give_back()
    for _ in SUMS[1:]:
        waiting = wait_until(lambda: (found := server.run(run))["status"] == "waiting" and found["approvals"] and found)
        assert len(waiting["approvals"]) == 1
        server.decide(waiting).raise_for_status()
    assert server.run(run)["output"] == "All done."
    assert provider.last.results == ["It is 2.", "It is 4.", "It is 6."]
    assert len(provider.sent_to("the clerk")) == 6


def test_after_a_crash_no_finished_task_is_repeated_and_the_rest_take_their_turns(server, provider, gate):
    open_office(server, provider)
    provider.script("The first.", Reply(hold=gate), to="the clerk")
    run = server.send(wait=False)
    provider.wait_for(3)
    server.restart()
    assert server.run(run)["output"] == "All done."
    asked = [request.texts("user")[0] for request in provider.sent_to("the clerk")]
    assert asked.count(asked[0]) == 1
    assert asked == sorted(asked, key=asked.index)
    assert len(provider.last.results) == 3
