"""Whatever the model, an approver or a claim says, a call stays with its customer, and each value in its place."""

import json
import shlex
import sys
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepnode import ConfigError, InputError
from deepnode.catalog.apis.escaping import UnsendableError, segment
from deepnode.workflow.promises import promises_of
from deepnode.workflow.validation import validate
from tests.support.nodes import helper
from tests.support.orders import ANN, CUSTOMER, from_file, refund_tool, with_node
from tests.support.replies import call, calls, task
from tests.support.servers import ROOT
from tests.support.site import KEY, Answer, store_key

WAYS_OUT = ["", " ", ".", "..", "../8", "7/../8", "7\\8", "%2e%2e", "7%2F8", "7%252f8", "..;", "7\r\nX: 1", "7\uff0f8"]
ASKS = {"require_approval": ["refund"]}
NOTES = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_notes.py")])


def refund(amount=5, order_id="7", **more):
    return call("refund", order_id=order_id, amount=amount, **more)


def problems(provider, kind, config, **agent):
    with pytest.raises(ConfigError) as raised:
        validate(with_node(provider, kind, config, **agent))
    return [(problem.setting, problem.message) for problem in raised.value.problems]


@pytest.fixture
def shop(provider, web):
    web.pages["/orders/7/refunds"] = Answer("paid")
    return lambda config=None, **agent: with_node(provider, "http_request", refund_tool(web, **config or {}), **agent)


async def test_the_model_neither_sees_nor_sets_a_fixed_argument(send, provider, web, shop):
    provider.script(refund(customer_id="bob"), refund(Customer_ID="bob"), task("clerk"), refund(), "Paid.", "Done.")
    await send(shop(subagents=[helper("clerk")]), claims=ANN)
    assert "customer_id" not in json.dumps(provider.requests[0].body)
    assert all("It has no argument" in result for result in provider.last.results[:2])
    assert [(visit.path, json.loads(visit.body)) for visit in web.visits] == [
        ("/orders/7/refunds", {"amount": 5, "customer_id": "ann-7"})
    ]
    assert "ann-7" not in repr(provider.requests)


@pytest.mark.parametrize("claims", [{}, {"name": "Ann"}, {"sub": ""}, {"sub": None}, {"sub": " "}])
@pytest.mark.parametrize(
    "config",
    [
        {},
        {"fixed_arguments": {"customer_id": "{{ 'c-' ~ user.claims.sub }}"}},
        {"fixed_arguments": {}, "headers": {"X-Customer": "{{ user.claims.sub }}"}},
        {"fixed_arguments": {}, "path": "", "parameters": [], "base_url": "http://shop.test/{{ user.claims.sub }}"},
    ],
)
async def test_without_a_value_nothing_is_sent_and_nobody_is_asked(send, provider, web, shop, claims, config):
    provider.script(refund(), "Please sign in.")
    run = await send(shop(config, **ASKS), claims=claims)
    assert (run.output, run.actions, web.visits) == ("Please sign in.", [], [])
    assert "they have to sign in" in provider.last.results[0]


async def test_arguments_are_checked_before_anyone_is_asked(send, provider, web, shop):
    wrong = [refund("a lot"), refund("NaN"), refund(reason="x"), *(refund(order_id=each) for each in WAYS_OUT)]
    provider.script(calls(*wrong), refund("5"))
    run = await send(shop(**ASKS), claims=ANN)
    assert all(result.startswith("Error: refund was not run.") for result in provider.last.results)
    assert [(each.args, each.fixed) for each in run.approvals] == [
        ({"order_id": "7", "amount": 5, "customer_id": "ann-7"}, ["customer_id"])
    ]
    assert web.visits == []


async def test_an_approver_edits_all_but_a_fixed_argument(send, decide, provider, web, shop):
    provider.script(refund(), refund(6), "Done.")
    waiting = await send(shop(**ASKS), claims=ANN)
    shown = waiting.approvals[0].args
    for change, cause in [({"customer_id": "bob"}, "is fixed"), ({"Customer_ID": "bob"}, "do not fit")]:
        with pytest.raises(InputError, match=cause):
            await decide(waiting, "edit", args=shown | change)
    second = await decide(waiting, "edit", args=shown | {"order_id": "../8"})
    assert "one part of a path" in provider.last.results[0]
    await decide(second, "edit", args=shown | {"amount": 2})
    assert [json.loads(visit.body) for visit in web.visits] == [{"amount": 2, "customer_id": "ann-7"}]
    assert "ann-7" not in repr(provider.requests)


async def test_a_call_with_a_fixed_argument_is_known_as_a_repeat_and_as_rejected(send, decide, provider, shop):
    provider.script(refund(), refund(), refund(), "Done.")
    again = await decide(await send(shop(**ASKS), claims=ANN))
    assert again.approvals[0].is_repeat
    assert (await decide(again, "reject")).status == "completed"


@pytest.mark.parametrize(("sub", "status"), [("ann-7", "completed"), ("bob", "waiting")])
async def test_a_rule_sees_typed_and_fixed_arguments(send, provider, shop, sub, status):
    rules = [{"tool": "refund", "when": "args.amount <= 20 and args.customer_id == 'ann-7'", "action": "allow"}]
    provider.script(refund())
    assert (await send(shop(tool_rules=rules), claims={"sub": sub}, is_guest=True)).status == status


@pytest.mark.parametrize("sub", WAYS_OUT[2:])
async def test_a_claim_that_would_leave_its_segment_sends_nothing(send, provider, web, shop, sub):
    places = [{"base_url": web.url + "/customers/{{ user.claims.sub }}"}, {"path": "/{customer_id}/{order_id}"}]
    for config in places:
        provider.script(refund(), "Sorry.")
        assert (await send(shop(config, **ASKS), claims={"sub": sub})).output == "Sorry."
    assert web.visits == []


async def test_each_value_is_escaped_for_its_place(send, provider, web, shop, storage):
    odd = "a b?c=1&d#é|"
    config = {
        "base_url": web.url + "/shop/{{ user.claims.sub }}?for={{ user.claims.sub }}",
        "headers": {"X-Customer": "id {{ user.claims.sub }}", "X-User": "{{ user }}"},
        "body_format": "form",
        "credential": store_key(storage, "http", f"{web.url}/shop"),
    }
    provider.script(refund(order_id=odd))
    await send(shop(config), claims={"sub": odd})
    ((visit, address),) = ((visit, urlsplit(visit.path)) for visit in web.visits)
    assert list(map(unquote, address.path.split("/"))) == ["", "shop", odd, "orders", odd, "refunds"]
    assert parse_qsl(address.query) == [("for", odd)]
    assert parse_qsl(visit.body.decode()) == [("amount", "5"), ("customer_id", odd)]
    assert visit.headers["content-type"] == "application/x-www-form-urlencoded"
    assert (unquote(visit.headers["x-customer"]), visit.headers["x-user"]) == (f"id {odd}", "local")
    assert visit.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("sub", ["7\r\nX-Admin: 1", "7\n", " 7", "7\x00"])
async def test_a_claim_that_would_leave_its_header_sends_nothing(send, provider, web, shop, sub):
    provider.script(refund())
    await send(shop({"headers": {"X-Customer": "{{ user.claims.sub }}"}}), claims={"sub": sub})
    assert web.visits == []


@given(st.text("./\\%2eEfF;?# a\r\uff0e"))
def test_a_segment_stays_one_however_often_it_is_decoded(value):
    try:
        sent = segment(value)
    except UnsendableError:
        return
    assert unquote(unquote(sent)) == value
    assert urlsplit(f"http://shop.test/a/{sent}/b").path.split("/") == ["", "a", sent, "b"]
    assert value.partition(";")[0].strip() not in ("", ".", "..")


@pytest.mark.parametrize(("sub", "sent"), [("42", [42]), (42, [42]), ("042", []), ("-0", []), (True, []), ([1], [])])
async def test_a_claim_gets_its_parameters_type_only_if_nothing_is_lost(send, provider, web, shop, sub, sent):
    provider.script(call("refund", order_id="7"))
    await send(shop({"parameters": [{"name": "customer_id", "type": "integer"}]}), claims={"sub": sub})
    assert [json.loads(visit.body)["customer_id"] for visit in web.visits] == sent


async def test_a_path_that_the_model_writes_stays_below_its_customer(send, provider, web):
    config = {"base_url": web.url + "/customers/{{ user.claims.sub }}?owner={{ user.claims.sub }}", "methods": ["GET"]}
    paths = ["../bob", f"{web.url}/customers/bob", "orders?owner=bob", "?a=1;OWNER[]=bob", "orders?page=2"]
    provider.script(calls(*(call("http_request", path=path) for path in paths)))
    await send(with_node(provider, "http_request", config), claims=ANN)
    assert [visit.path for visit in web.visits] == ["/customers/ann-7/orders?page=2&owner=ann-7"]
    assert "ann-7" not in repr(provider.requests)


@pytest.mark.parametrize(
    ("config", "setting", "cause"),
    [
        ({"base_url": "https://{{ user.claims.shop }}.example.com/"}, "base_url", "cannot choose the host"),
        ({"base_url": "https://example.com{{ user.claims.shop }}"}, "base_url", "cannot choose the host"),
        ({"base_url": "https://example.com/?{{ user.claims.a }}=1"}, "base_url", "a value in the query"),
        ({"base_url": "https://example.com/{{ trigger.text }}"}, "base_url", "knows only 'user'"),
        ({"base_url": ""}, "base_url", "where its requests go"),
        ({"headers": {"X-A": "{% if user %}a{% endif %}"}}, "headers", "a statement"),
        ({"fixed_arguments": {"a": "{{ user.claim.sub }}"}}, "fixed_arguments.a", "Did you mean 'claims'"),
        ({"fixed_arguments": {"a": "{{ user.claims"}}, "fixed_arguments.a", "cannot be read"),
        ({"path": "/customers/{{ user }}"}, "path", "no expression is read"),
        ({"path": "/orders/../{a}"}, "path", "Write it like"),
        ({"methods": ["GET", "POST"]}, "methods", "has one method"),
        ({"parameters": [{"name": "a"}, {"name": "A"}]}, "parameters[1].name", "two parameters"),
        ({"description": "For {{ user.name }}"}, "description", "no expression is read"),
        ({"parameters": [{"name": "a", "description": "{{today}}"}]}, "parameters[0].description", "no expression"),
    ],
)
def test_a_mistake_is_named_at_its_field(provider, web, config, setting, cause):
    ((found, message),) = problems(provider, "http_request", refund_tool(web, **config))
    assert found == setting
    assert cause in message


def test_an_expression_is_an_error_where_none_is_read_and_other_braces_are_text(provider):
    found = problems(provider, "mcp_server", {"url": "http://a.test", "headers": {"X-A": "{{ user }}"}})
    assert [setting for setting, _ in found] == ["headers"]
    files = {"enable_filesystem": True, "initial_files": {"/mail.j2": "Dear {{ user }}"}}
    assert validate(with_node(provider, "mcp_server", {"command": "ls", "args": ["{{.Name}}", "{{ x }}"]}, **files))


async def test_an_mcp_servers_tools_get_their_fixed_arguments(send, decide, provider):
    config = {"command": NOTES, "tools": ["deploy", "note"], "fixed_arguments": {"runtime": "{{ user.claims.sub }}"}}
    document = with_node(provider, "mcp_server", config, require_approval=["deploy"])
    deploy = {"config": "a", "run_manager": "c"}
    provider.script(call("deploy", **deploy, RUNTIME="bob"), call("deploy", **deploy), "Done.")
    waiting = await send(document, claims=ANN)
    assert "runtime" not in json.dumps(provider.requests[0].body)
    assert waiting.approvals[0].args == deploy | {"runtime": "ann-7"}
    await decide(waiting)
    assert provider.last.results[-1] == "a ann-7 c"

    provider.script(call("deploy", **deploy), "Sign in.")
    assert (await send(document)).output == "Sign in."


async def test_a_fixed_argument_that_no_mcp_tool_has_is_an_error(send, provider):
    run = await send(with_node(provider, "mcp_server", {"command": NOTES, "fixed_arguments": {"runtme": "a"}}))
    assert "Did you mean 'runtime'" in run.error


def test_publish_says_which_calls_carry_the_customer(provider, web):
    config = from_file(web, operations=["look_up_order", "refund", "list_products"], fixed_arguments=CUSTOMER)
    promises = promises_of(validate(with_node(provider, "openapi", config)))
    assert [(each.text, each.is_certain) for each in promises if "customer" in each.text] == [
        (
            "Every call of look_up_order or refund carries the signed-in customer's id in customer_id, and is not "
            "sent without it.",
            True,
        ),
        ("A call of list_products does not say who the customer is.", False),
        ("Whether an order or any other record belongs to the signed-in customer is for your API to check.", False),
    ]
