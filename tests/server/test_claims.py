"""A message's verified claims reach all the work that it starts, and no other."""

import json

import pytest
from langchain_core.tools import tool

from deepnode import InputError, current_user
from tests.support.nodes import decide, helper, model_config, say, workflow
from tests.support.replies import Reply, call, task

ANN = {"sub": "ann", "name": "Ann Lee", "number": 2**70}
WHO = call("who")
_PLUGIN = """
from langchain_core.tools import tool
from deepnode import NodeSpec, current_user

@tool
def who() -> str:
    "Says who calls."
    return "for " + current_user().claims.get("sub", "nobody")

WHO = NodeSpec(type="who", kind="tool", title="Who", description="Who.", build=lambda config, context: who)
"""


@tool
def who() -> str:
    """Says who calls."""
    user = current_user()
    return json.dumps([user.id, user.name, user.claims, user.is_verified])


@pytest.fixture
def put(server, provider):
    server.install_plugin(_PLUGIN, who="WHO")

    def with_agent(**agent):
        server.put(workflow(model_config(provider), {"conversation_memory": True, **agent}, ["who"]))

    return with_agent


def signed_in(claims):
    return say("hi", user_context={"user_profile_id": "7", "claims": claims})


@pytest.mark.parametrize(("claims", "expected"), [(ANN, "7, Ann Lee, ann, True"), ({}, "7, , nobody, False")])
async def test_expressions_see_the_user(build, provider, claims, expected):
    prompt = "{{ user }}, {{ user.name }}, {{ user.claims.sub | default('nobody') }}, {{ user.is_verified }}"
    await build(system_prompt=prompt).ainvoke(signed_in(claims))
    assert provider.last.system == expected


async def test_a_python_tool_reads_the_user_in_a_subagent_and_whoever_resumes_it(build, provider):
    node = build([who], subagents=[helper("clerk")], require_approval=["who"])
    provider.script(task("clerk"), WHO, "Looked.", "Done.")
    waiting = await node.ainvoke(signed_in(ANN))
    await node.aresume(signed_in({"sub": "bob"}), decide(waiting))
    assert json.loads(provider.requests[2].results[0]) == ["7", "Ann Lee", ANN, True]
    assert not current_user().is_verified


@pytest.mark.parametrize(("claims", "status"), [(ANN, "completed"), ({"sub": "bob"}, "waiting"), ({}, "waiting")])
async def test_a_rule_reads_the_claims(send, provider, claims, status):
    rules = [{"tool": "calculator", "when": "user.is_verified and user.claims.sub == 'ann'", "action": "allow"}]
    agent = {"tool_rules": rules, "require_approval": ["calculator"]}
    provider.script(call("calculator", expression="1+1"))
    assert (await send(workflow(model_config(provider), agent, ["calculator"]), claims=claims)).status == status


@pytest.mark.parametrize("claims", [["ann"], {"sub": float("nan")}, {"sub": "\ud800"}, {"sub": "a" * 8000}])
async def test_claims_that_cannot_be_kept_are_refused(send, provider, claims):
    with pytest.raises(InputError, match="The claims have"):
        await send(workflow(model_config(provider)), claims=claims)


@pytest.mark.parametrize(("role", "status"), [("member", 200), ("guest", 403)])
def test_a_member_key_can_vouch_for_a_user_and_a_guest_key_cannot(server, provider, role, status):
    server.put(workflow(model_config(provider), {"system_prompt": "For {{ user.claims.sub }}."}))
    key = server.api.post("/keys", json={"name": "Shop", "workflow_id": "helper", "role": role}).json()["key"]
    headers = {"authorization": f"Bearer {key}"}
    sent = server.api.post("/workflows/helper/runs?wait=true", json={"text": "hi", "claims": ANN}, headers=headers)
    assert sent.status_code == status
    assert [request.system for request in provider.requests] == (["For ann."] if role == "member" else [])


def test_an_idempotency_key_is_not_shared_by_two_customers(server, provider):
    server.put(workflow(model_config(provider)))
    bodies = [{"text": "hi", "claims": claims} for claims in (ANN, ANN | {"exp": 5}, {"sub": "bob"})]
    sent = [server.api.post("/workflows/helper/runs", json=body, headers={"idempotency-key": "a"}) for body in bodies]
    assert [each.status_code for each in sent] == [202, 202, 409]


@pytest.mark.databases("sqlite", "postgres")
def test_claims_reach_a_task_its_report_and_a_run_that_resumes_after_a_kill(server, provider, put):
    put(subagents=[helper("clerk", background=True)], require_approval=["who"])
    provider.script(task("clerk"), "Started.", WHO, "Told.")
    provider.script(WHO, "Looked.", to="You are the clerk")
    (started,) = server.send(claims=ANN)["tasks"]
    waiting = server.run(started)
    server.restart()
    server.decide(waiting).raise_for_status()
    (report,) = (run for run in server.runs(3) if run["kind"] == "report")
    server.decide(report).raise_for_status()
    server.run(report)
    assert provider.sent_to("You are the clerk")[-1].results == ["for ann"]
    assert provider.last.results[-1] == "for ann"


def test_a_reminder_has_the_claims_until_its_user_is_forgotten(server, provider, clock, home):
    agent = {"conversation_memory": True, "system_prompt": "For {{ user.claims.sub }}."}
    server.put(workflow(model_config(provider), agent, ["reminders"]))
    provider.script(call("schedule", text="Tea", cron="0 9 * * *"), "Set.", "Time for tea.")
    server.send(user="7", claims={"sub": "zqxjann"})
    clock.set("2040-01-02 09:00Z")
    assert server.runs(2)[-1]["output"] == "Time for tea."
    assert provider.last.system.startswith("For zqxjann.")

    def is_stored():
        return any(b"zqxjann" in file.read_bytes() for file in home.rglob("*") if file.is_file())

    assert is_stored()
    server.api.delete("/workflows/helper/user?user=7").raise_for_status()
    assert not is_stored()


@pytest.mark.parametrize(("claims", "joins"), [(ANN | {"exp": 5}, True), ({"sub": "bob"}, False), ({}, False)])
def test_only_a_message_with_the_same_claims_steers_a_run(server, provider, put, gate, claims, joins):
    put(while_busy="steer")
    provider.script(Reply(calls=WHO.calls, hold=gate), "First.", WHO, "Second.")
    first = server.send("first", wait=False, claims=ANN)
    provider.wait_for(1)
    second = server.send("second", wait=False, claims=claims)
    gate.set()
    server.run(first)
    assert server.run(second)["joined_to"] == (first["run_id"] if joins else None)
    assert provider.last.results == (["for ann"] if joins else ["for ann", f"for {claims.get('sub', 'nobody')}"])


@pytest.mark.parametrize(("claims", "ending"), [(ANN, "answered"), ({"sub": "bob"}, "superseded"), ({}, "superseded")])
def test_only_a_message_with_the_same_claims_answers_a_question(server, provider, put, claims, ending):
    put(enable_questions=True)
    provider.script(call("ask_user", question="Which order?"), WHO, "Done.")
    asking = server.send(claims=ANN)
    server.send("The last one", claims=claims)
    assert server.run(asking)["ending"] == ending
    assert provider.last.results[-1] == f"for {claims.get('sub', 'nobody')}"
