import pytest

from tests.hosts.langflow.flows import RESEARCHER
from tests.support.replies import call, calls, task


def calculate(expression="6*7"):
    return call("evaluate_expression", expression=expression)


def approve_with(arguments):
    return {"action_id": "approve", "values": {"arguments": arguments}}


@pytest.fixture
def gated(flow):
    return flow(require_approval=["evaluate_expression"], subagents=[RESEARCHER]).add_calculator()


async def test_a_subagents_call_gets_a_card_and_usage_covers_the_calls_before_it(gated, run, provider):
    provider.script(task("researcher"), "It is 42.")
    provider.script(calculate(), "42", to="the researcher")
    done = await run(gated, answers=["approve"])
    (card,) = done.cards
    assert card["kind"] == "tool_approval"
    assert all(part in card["prompt"] for part in ("researcher", "evaluate_expression", '"expression": "6*7"'))
    assert "42" in provider.sent_to("the researcher")[-1].results[0]
    assert (done.message.text, len(provider.requests)) == ("It is 42.", 4)
    totals = {sent["id"]: (sent["properties"]["usage"] or {}).get("total_tokens") for sent in done.sent("add_message")}
    assert [total for total in totals.values() if total] == [440]


async def test_each_call_has_its_own_card(gated, run, provider):
    provider.script(calls(calculate("1+1"), calculate("2+2")), calculate("3+3"))
    rejection = {"action_id": "reject", "values": {"reason": "Too easy."}}
    done = await run(gated, answers=[rejection, "approve", approve_with('{"expression": "50+5"}')])
    assert [card["action_requests"][0]["args"]["expression"] for card in done.cards] == ["1+1", "2+2", "3+3"]
    rejected, approved, edited = provider.last.results
    assert "Too easy." in rejected
    assert "4" in approved
    assert "55" in edited


@pytest.mark.parametrize("arguments", ["{expression", "[1]", '{"expression": 5}'])
async def test_bad_arguments_bring_the_card_back_with_the_cause(gated, run, provider, arguments):
    provider.script(calculate())
    first, second = (await run(gated, answers=[approve_with(arguments), approve_with(" ")])).cards
    assert second["prompt"].endswith(first["prompt"])
    assert "arg" in second["prompt"].removesuffix(first["prompt"])
    assert "42" in provider.last.results[0]
    assert len(provider.requests) == 2


async def test_an_unknown_answer_rejects(gated, run, provider):
    provider.script(calculate())
    await run(gated, answers=["__expired__"])
    assert "rejected" in provider.last.results[0]


async def test_a_tools_own_requires_approval_switch_gates_it(flow, run, provider):
    provider.script(calculate())
    await run(flow().add_calculator(approval_actions=["approve", "reject"]), answers=["reject"])
    assert "rejected" in provider.last.results[0]


async def test_the_permissions_table_denies_and_asks(flow, run, provider):
    rules = [{"paths": "/a/**, *.{env,key}", "operations": "write", "mode": "deny"}, {"paths": "/b", "mode": "ask"}]
    provider.script(*(call("write_file", file_path=path, content="x") for path in ("/a/x", "/x.key", "/b")))
    done = await run(flow(enable_filesystem=True, permissions=rules), answers=["approve"])
    assert ["permission denied" in result for result in provider.last.results] == [True, True, False]
    assert "/b" in done.cards[0]["prompt"]


async def test_a_remembered_conversation_goes_on_after_an_approval(flow, run, provider):
    saved = flow(conversation_memory=True, require_approval=["evaluate_expression"]).add_calculator()
    provider.script(calculate())
    await run(saved, "one", answers=["approve"])
    await run(saved, "two")
    assert provider.last.roles == ["user", "assistant", "tool", "assistant", "user"]


async def test_arguments_stay_text_on_the_card(gated, run, provider):
    provider.script(calculate("```\n\n![x](x.png)"))
    (card,) = (await run(gated, answers=["reject"])).cards
    assert '\n\n```` { "expression": "```\\n\\n![x](x.png)" } ````\n\n' in card["prompt"]


async def test_an_agent_with_nothing_after_it_cannot_pause(gated, run, provider):
    provider.script(calculate())
    with pytest.raises(Exception, match="Connect the agent to a Chat Output"):
        await run(gated.remove("ChatOutput-out"))


async def test_a_question_gets_a_card_with_its_options_and_a_field(flow, run, provider):
    provider.script(call("ask_user", question="Which day?", options=["Friday"]), call("ask_user", question="When?"))
    own = {"action_id": "answer", "values": {"answer": "At noon"}}
    done = await run(flow(enable_questions=True), answers=["option:Friday", own])
    assert [option["label"] for option in done.cards[0]["options"]] == ["Send my own answer", "Friday"]
    assert provider.last.results == ["The user answered: Friday", "The user answered: At noon"]


@pytest.mark.parametrize(
    "setting",
    [
        {"approver": "owner"},
        {"while_busy": "steer"},
        {"approval_timeout_hours": 1},
        {"enable_handover": True},
        {"enable_recall": True},
    ],
)
async def test_what_langflow_cannot_enforce_is_an_error_that_names_the_setting(flow, run, setting):
    with pytest.raises(Exception, match=rf"{next(iter(setting))}.*Langflow can"):
        await run(flow(**setting))
