"""People steer, answer, decide and stop at seeded random moments, while the server is killed."""

import random
import re
import time

import pytest

from deepnode.credentials.services import PROVIDERS
from tests.support.nodes import model_config, workflow
from tests.support.replies import call, calls
from tests.support.servers import wait_until

MESSAGES = 12
AGENT = {"conversation_memory": True, "while_busy": "steer", "enable_questions": True, "require_approval": ["datetime"]}


def heard_in(request):
    return re.findall(r"<m\d+>", "".join(turn.text for turn in request.turns if turn.role in ("user", "tool")))


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(PROVIDERS)))
def test_each_message_reaches_the_model_once_and_in_order(server, provider, seed, kind):
    """The stand-in refuses any request in which a tool call and its result are not paired."""
    person, model, sent = random.Random(seed), random.Random(seed + 100), []
    agent = AGENT | {"approver": "owner" if seed % 2 else "user"}
    server.put(workflow(model_config(provider, kind), agent, ["calculator", "datetime"]))

    def respond(request):
        time.sleep(model.random() / 10)
        add, ask = call("calculator", expression=f"{model.random()}+1"), call("ask_user", question=f"{model.random()}?")
        gated = call("datetime", timezone="UTC")
        return "ok" if "<end>" in request.text else model.choice(["ok", add, add, ask, gated, calls(add, ask, gated)])

    def settle_one():
        for each in server.api.get("/approvals").json()[:1]:
            body = {"approval_id": each["id"], "decision": person.choice(["approve", "reject"])}
            server.api.post(f"/runs/{each['run_id']}/decisions", json=body)
        for each in server.api.get("/questions").json()[:1]:
            server.api.post(f"/runs/{each['run_id']}/answers", json={"question_id": each["id"], "text": "by button"})

    def unfinished():
        return [run for run in server.api.get("/runs").json() if run["status"] in ("queued", "running", "waiting")]

    def stop():
        # A run that has not begun would take its message with it, as it should.
        for run in [each for each in unfinished() if each["status"] != "queued"][:1]:
            if heard_in(provider.last).count(run["text"]):
                server.api.post(f"/runs/{run['run_id']}/stop")

    provider.respond, kills = respond, person.sample(range(1, MESSAGES), 2)
    for number in range(MESSAGES):
        sent.append(f"<m{number}>")
        server.send(sent[-1], wait=False)
        provider.wait_for(1)
        for _ in range(person.randrange(3)):
            time.sleep(person.random() / 5)
            person.choice([settle_one, settle_one, stop])()
        if number in kills:
            server.restart()
    server.send("<end>", wait=False)
    wait_until(lambda: settle_one() or not unfinished())
    assert server.send("<end>")["output"] == "ok"

    assert heard_in(provider.last) == sent
    assert all(heard == sent[: len(heard)] for heard in map(heard_in, provider.requests))
    assert {run["status"] for run in server.api.get("/runs").json()} <= {"completed", "stopped"}
