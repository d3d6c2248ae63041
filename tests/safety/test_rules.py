"""`tool_rules`, and what happens to a guest's actions without any."""

import pytest

from deepnode import ConfigError
from deepnode.spec.identity import Speaker
from deepnode.workflow.validation import validate
from tests.support.nodes import decide as decisions
from tests.support.nodes import helper, make_tool, of_type, say
from tests.support.replies import call, calls, task
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.shop import at, fetch, fetched, paid, reasons, refund, shop_workflow
from tests.support.site import Answer, redirect

SMALL = {"tool": "refund", "when": "args.body.amount <= 20", "action": "allow"}
LARGE = {"tool": "refund", "when": "args.body.amount > 100", "action": "deny"}
REFUSED = "The owner's rules do not allow this call"


async def test_a_guests_action_waits_for_the_owner_even_where_users_approve(send, provider, web):
    provider.script(refund())
    run = await send(shop_workflow(provider, web, approver="user"), is_guest=True)
    assert reasons(run) == [("guest_action", "owner")]
    assert run.approvals[0].choices == ["read_only"]
    assert paid(web) == []


async def test_a_members_action_and_a_guests_look_up_just_run(send, provider, web):
    provider.script(refund(1), "Done.", refund(2), "Done.")
    await send(shop_workflow(provider, web))
    await send(shop_workflow(provider, web, refund={"read_only": ["refund"]}), is_guest=True, speaker=Speaker("guest"))
    assert paid(web) == [1, 2]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"amount": 20}', []),
        ('{"amount": 21}', [("listed", "user")]),
        ('{"amount": "5"}', [("unclear_rule", "user")]),
        ('{"amount": NaN}', [("unclear_rule", "user")]),
        ('{"amount": 500, "amount": 5}', [("unclear_rule", "user")]),
        ('{"amount": 5, "Amount": 500}', [("unclear_rule", "user")]),
        ("amount=5", [("unclear_rule", "user")]),
        ("{}", [("unclear_rule", "user")]),
    ],
)
async def test_a_rule_goes_before_ask_before_and_asks_when_it_is_unclear(send, provider, web, body, expected):
    provider.script(call("refund", body=body))
    run = await send(shop_workflow(provider, web, tool_rules=[SMALL], require_approval=["refund"]))
    assert reasons(run) == expected
    assert len(web.visits) == (not expected)


async def test_a_tool_that_a_rule_can_let_through_is_not_said_to_ask_always(send, provider, web):
    provider.script(refund(50))
    run = await send(shop_workflow(provider, web, tool_rules=[SMALL, LARGE], require_approval=["refund"]))
    assert run.approvals[0].reason.text == (
        "This tool asks first, and the call does not match the rule “allow refund when body.amount is at most 20”."
    )


async def test_the_first_match_wins_and_the_history_has_the_reason(send, provider, web):
    provider.script(refund(500), refund(50), "Done.")
    await send(shop_workflow(provider, web, tool_rules=[LARGE, {"tool": "ref*", "action": "allow"}]))
    assert paid(web) == [50]
    assert [each.text for each in of_type(send.events, "notice")] == [
        "A call of refund was refused. It matches the rule “refuse refund when body.amount is over 100”."
    ]
    assert provider.last.results[0].startswith(REFUSED)
    assert "100" not in provider.last.results[0]


@ON_BOTH_DATABASES
async def test_a_guest_cannot_split_a_large_refund(send, provider, web):
    document = shop_workflow(provider, web, tool_rules=[SMALL])
    provider.script(refund(11), "Done.", calls(refund(12), refund(13), refund(14), refund(15)))
    await send(document, is_guest=True, speaker=Speaker("first", "one chat"))
    run = await send(document, is_guest=True, speaker=Speaker("first", "another"))
    assert reasons(run) == [("allowance_used", "owner")] * 2
    assert len(paid(web)) == 3

    provider.script(refund(16), "Done.", calls(*map(refund, range(5))), "Done.")
    await send(document, is_guest=True, speaker=Speaker("second"))
    await send(document, speaker=Speaker("member"))
    assert len(paid(web)) == 9


async def test_a_rule_covers_subagents_tools_on_demand_and_calls_written_as_text(send, provider, web):
    document = shop_workflow(provider, web, tool_rules=[LARGE], subagents=[helper("clerk")], enable_tool_search=True)
    as_text = '<tool_call>{"name": "refund", "arguments": {"body": "{\\"amount\\": 502}"}}</tool_call>'
    provider.script(refund(500), call("load_tools", names=["refund"]), as_text, task("clerk"), "Done.")
    provider.script(refund(501), "Done.", to="You are the clerk")
    await send(document)
    assert len(of_type(send.events, "notice")) == 3
    assert paid(web) == []


@pytest.mark.parametrize("named", ["pay out", "pay_out"])
def test_a_rule_knows_a_renamed_tool_by_both_names(build, provider, named):
    provider.script(call("pay_out"), "Done.")
    build([make_tool("pay out", ran=(ran := []))], tool_rules=[{"tool": named, "action": "deny"}])(say())
    assert ran == []


def test_a_rule_sees_defaults_the_user_and_arguments_named_like_methods(build, provider):
    ran = []

    def order(items: int = 9) -> str:
        """Orders some."""
        return str(ran.append(items))

    node = build(
        [order], tool_rules=[{"tool": "order", "when": "args.items > 5 and user.id != 'boss'", "action": "deny"}]
    )
    provider.script(call("order"), call("order", items="7"), call("order", items=2), "Done.", call("order"), "Done.")
    node(say(user="clerk"))
    node(say(user="boss"))
    assert ran == [2, 9]


def test_a_rule_sees_the_path_that_a_file_tool_will_use(build, provider):
    rule = {"tool": "write_file", "when": "args.file_path.startswith('/live/')", "action": "deny"}
    provider.script(call("write_file", file_path=".//live\\a.md", content="x"), "Done.")
    assert build(enable_filesystem=True, tool_rules=[rule])(say())["files"] == {}


@pytest.mark.parametrize("spelling", ["http://EVIL.test:{}/page", "http://good.test@evil.test.:{}/page"])
async def test_a_rule_sees_the_host_that_is_really_asked(send, provider, web, spelling):
    rule = {"tool": "fetch_page", "when": "args.host == 'evil.test'", "action": "deny"}
    provider.script(fetch(spelling.format(web.server_port)), "Done.")
    await send(shop_workflow(provider, web, tool_rules=[rule]))
    assert provider.last.results[0].startswith(REFUSED)


@pytest.mark.parametrize("action", ["deny", "ask"])
async def test_a_redirect_gets_past_no_rule(send, provider, web, action):
    web.pages |= {"/away": redirect(at(web, "evil", "/page")), "/near": redirect("/kept"), "/kept": Answer("Here.")}
    rule = {"tool": "fetch_page", "when": "args.host == 'evil.test'", "action": action}
    provider.script(calls(fetch(at(web, "good", "/away")), fetch(at(web, "good", "/near"))), "Done.")
    await send(shop_workflow(provider, web, tool_rules=[rule]))
    assert sorted(fetched(web)) == ["/away", "/kept", "/near"]


async def test_an_approval_lets_no_redirect_past_another_rule(send, provider, web, decide):
    web.pages |= {"/away": redirect(at(web, "evil", "/page")), "/near": redirect("/kept"), "/kept": Answer("Here.")}
    rule = {"tool": "fetch_page", "when": "args.host == 'evil.test'", "action": "ask"}
    provider.script(fetch(at(web, "good", "/away")), fetch(at(web, "good", "/near")), "Done.")
    document = shop_workflow(provider, web, tool_rules=[rule], require_approval=["fetch_page"])
    await decide(await decide(await send(document)))
    assert fetched(web) == ["/away", "/near", "/kept"]


@pytest.mark.parametrize(("rules", "decider"), [([SMALL], "user"), ([LARGE], "owner"), ([SMALL, LARGE], "owner")])
async def test_only_the_owner_decides_a_call_that_a_rule_might_refuse(send, provider, web, rules, decider):
    provider.script(refund("5000"))
    assert reasons(await send(shop_workflow(provider, web, tool_rules=rules))) == [("unclear_rule", decider)]


@pytest.mark.parametrize("body", ['{"amount": 500}', '{"amount": "500"}'])
async def test_an_edit_gets_past_no_rule(send, provider, web, decide, body):
    provider.script(refund(50), "Done.")
    waiting = await send(shop_workflow(provider, web, tool_rules=[LARGE], require_approval=["refund"]))
    await decide(waiting, "edit", args={"body": body})
    assert paid(web) == []
    assert REFUSED in provider.last.results[0]


async def test_a_guests_edit_does_not_take_a_decision_from_the_owner(send, provider, web, decide):
    rule = {"tool": "refund", "when": "args.body.amount <= 20", "action": "ask"}
    provider.script(refund(5), "Done.")
    waiting = await send(shop_workflow(provider, web, tool_rules=[rule], approver="user"), is_guest=True)
    assert reasons(waiting) == [("rule", "user")]
    await decide(waiting, "edit", args={"body": '{"amount": 500}'})
    assert paid(web) == []


def test_a_rule_lifts_no_permission(build, provider):
    permissions = [{"paths": ["/a.md"], "mode": "ask"}]
    node = build(enable_filesystem=True, permissions=permissions, tool_rules=[{"tool": "*", "action": "allow"}])
    provider.script(call("write_file", file_path="/a.md", content="x"), "Done.")
    waiting = node(say())
    assert waiting["_approvals"][0]["reason"]["code"] == "permission"
    assert node.resume(say(), decisions(waiting))["files"] == {"/a.md": b"x"}


@pytest.mark.parametrize(
    ("rule", "field", "words"),
    [
        ({"tool": "refnud"}, "tool", "Did you mean 'refund'?"),
        ({"tool": "pay_*"}, "tool", "no tool that matches 'pay_*'"),
        ({"when": "args.amount <= 20"}, "when", "A field of its JSON body is named like body.amount."),
        ({"when": "args.body.amount <= '$20'"}, "when", "'$20' is text, and not a number"),
        ({"when": "args.body.amount <= ''"}, "when", "the value is missing"),
        ({"when": "amount <= 20"}, "when", "knows only 'args' and 'user'"),
        ({"when": "user.role == 'staff'"}, "when", "a user has no 'role'"),
        ({"when": "args.body.amount = 20"}, "when", "cannot be read"),
    ],
)
def test_a_mistake_is_an_error_at_its_field(provider, web, rule, field, words):
    with pytest.raises(ConfigError) as refusal:
        validate(shop_workflow(provider, web, tool_rules=[{"tool": "refund", "action": "ask", **rule}]))
    (problem,) = refusal.value.problems
    assert problem.setting == f"tool_rules[0].{field}"
    assert words in problem.message


@pytest.mark.parametrize(
    ("first", "is_in_the_way"),
    [
        ({"tool": "refund"}, True),
        ({"tool": "ref*", "when": "args.body.amount > 20"}, True),
        ({"tool": "refund", "when": "args.body.amount > 500"}, False),
        ({"tool": "fetch_page"}, False),
    ],
)
def test_a_rule_that_an_earlier_one_leaves_no_call_gets_a_warning(provider, web, first, is_in_the_way):
    workflow = validate(shop_workflow(provider, web, tool_rules=[{**first, "action": "allow"}, LARGE]))
    idle = [each.setting for each in workflow.warnings if "never applies, as rule 1" in each.message]
    assert idle == (["tool_rules[1].tool"] if is_in_the_way else [])


def test_the_arguments_of_a_python_tool_are_checked_as_it_is_built(build):
    with pytest.raises(ConfigError, match=r"tool_rules\[0\].when.*no argument 'qeury'"):
        build([make_tool()], tool_rules=[{"tool": "lookup", "when": "args.qeury == 'a'", "action": "deny"}])
