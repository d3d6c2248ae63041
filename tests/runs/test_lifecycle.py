"""A transition changes a run only from the states that it may start from."""

from dataclasses import replace

import pytest

from deepnode.runs.intake import NewRun
from deepnode.spec.endings import ASKED_TO_STOP
from deepnode.spec.pauses import Decision, Pause, Question
from deepnode.spec.triggers import Message
from deepnode.workflow.validation import validate
from deepnode.workflow.verdict import Verdict
from tests.support.nodes import model_config, workflow
from tests.support.replies import call, failure
from tests.support.servers import ON_BOTH_DATABASES

ASKED = Pause([Question(id="q", node="agent", agent="agent", question="Which?", options=[])])
ANSWER = Decision(approval_id="q", decision="answer", text="This")
TRANSITIONS = {
    "begin": lambda lifecycle, record: lifecycle.begin(record),
    "interrupt": lambda lifecycle, record: lifecycle.interrupt(record),
    "ask": lambda lifecycle, record: lifecycle.ask(record.id, ASKED),
    "pause": lambda lifecycle, record: lifecycle.pause(record, ASKED, []),
    "decide": lambda lifecycle, record: lifecycle.decide(record, [ANSWER], Pause(), waits=False),
    "request_stop": lambda lifecycle, record: lifecycle.request_stop(record.id, "asked"),
    "join": lambda lifecycle, record: lifecycle.join(record.id, to="other", node_id="agent", answers=None),
    "end": lambda lifecycle, record: lifecycle.end(record, Verdict.stopped(ASKED_TO_STOP), []),
}
# For each state: the way to it, and the status after each transition that may start from it.
STATES = {
    "queued": ([], {"begin": "running", "request_stop": "queued", "join": "completed", "end": "stopped"}),
    "running": (
        ["begin"],
        dict.fromkeys(["begin", "interrupt", "ask", "decide", "request_stop"], "running")
        | {"pause": "waiting", "end": "stopped"},
    ),
    "waiting": (["begin", "pause"], {"decide": "running", "request_stop": "running", "end": "stopped"}),
    "ended": (["end"], {}),
}


@ON_BOTH_DATABASES
@pytest.mark.parametrize("state", STATES)
async def test_each_transition_from_each_state(send, provider, tmp_path, state):
    runs, (way_there, allowed) = send.runs, STATES[state]
    new = NewRun(validate(workflow(model_config(provider))), tmp_path, Message("hi"))
    for name, transition in TRANSITIONS.items():
        run_id = await runs.submit(replace(new, key=name))
        for step in way_there:
            assert TRANSITIONS[step](runs.lifecycle, runs.records.get(run_id))
        before = runs.records.get(run_id)
        assert transition(runs.lifecycle, before) == (name in allowed), name
        after = runs.records.get(run_id)
        if name in allowed:
            assert after.status == allowed[name], name
            assert after.revision == before.revision + 1, name
        else:
            assert after == before, name


def test_a_run_whose_question_was_answered_by_a_message_can_be_sent_again(server, provider):
    server.put(workflow(model_config(provider), {"conversation_memory": True, "enable_questions": True}))
    provider.script(call("ask_user", question="Which day?"), failure(401), "Booked.")
    server.send("Book it")
    failed = server.send("Monday")
    assert failed["view"]["can_retry"] is True
    assert server.send("Book it", replaces=failed["run_id"])["output"] == "Booked."
    assert "Monday" not in provider.last.text  # The answer was part of the turn that is replaced.
