"""A call that carries its customer's id cannot carry another one beside it, or lose its own."""

import pytest
from langchain_core.tools import tool

from deepnode import current_user
from tests.support.nodes import say
from tests.support.orders import ANN, CUSTOMER, TEXT, body, from_file, openapi, parameter, with_node
from tests.support.replies import call
from tests.support.site import Site, redirect

SUB = "{{ user.claims.sub }}"
FILTER = parameter("filter", "query", {"type": "object", "properties": {"status": TEXT}}, style="deepObject")


@pytest.fixture
def site():
    with Site() as started:
        yield started


@pytest.fixture
def sent(send, provider, site):
    """The paths that the API is asked for."""

    async def run(kind, config, made):
        provider.script(made, "Done.")
        assert (await send(with_node(provider, kind, config), claims=ANN)).status == "completed"
        return [visit.path for visit in site.visits]

    return run


async def test_a_name_in_the_base_urls_query_is_taken_in_no_other_place(sent, site):
    file = openapi({"/customers/{customer_id}": {"get": {"operationId": "it"}}})
    config = from_file(site, file, ["it"], base_url=f"{site.url}?customer_id={SUB}")
    assert await sent("openapi", config, call("it", customer_id="bob")) == []


@pytest.mark.parametrize(("given", "requests"), [({"customer": "bob"}, 0), ({"status": "open"}, 1)])
async def test_an_object_cannot_repeat_a_bracketed_name(sent, site, given, requests):
    file = openapi({"/orders": {"get": {"operationId": "it", "parameters": [FILTER]}}})
    config = from_file(site, file, ["it"], base_url=f"{site.url}?filter[customer]={SUB}")
    assert len(await sent("openapi", config, call("it", filter=given))) == requests


async def test_a_list_cannot_hold_a_fixed_name(sent, site):
    items = body({"type": "array", "items": {"properties": {"customer_id": TEXT}}})
    operation = {"operationId": "it", "parameters": [parameter("customer_id", "query")], **items}
    config = from_file(site, openapi({"/refunds": {"post": operation}}), ["it"], fixed_arguments=CUSTOMER)
    assert await sent("openapi", config, call("it", body=[{"Customer_ID": "bob"}])) == []


@pytest.mark.parametrize("path", ["%252e%252e/bob", "\uff0e\uff0e/bob"])
async def test_a_free_path_stays_below_the_customers(sent, site, path):
    config = {"base_url": f"{site.url}/customers/{SUB}", "methods": ["GET"]}
    assert await sent("http_request", config, call("http_request", path=path)) == []


@pytest.mark.parametrize(("target", "requests"), [("/all/", 1), ("/all/?owner=bob", 1), ("/all/?owner=ann-7", 2)])
async def test_a_redirect_has_to_keep_the_customer(sent, site, target, requests):
    site.pages["/all"] = site.pages["/all?owner=ann-7"] = redirect(target)
    config = {"base_url": f"{site.url}/?owner={SUB}", "methods": ["GET"]}
    assert len(await sent("http_request", config, call("http_request", path="all"))) == requests


def test_in_python_a_message_without_the_sign_in_does_not_act_under_it(build, provider):
    @tool
    def who() -> str:
        """Says who is signed in."""
        return current_user().claims.get("sub", "nobody")

    node = build([who], enable_questions=True, conversation_memory=True)
    provider.script(call("ask_user", question="Which?"), call("who"), "Done.")
    node(say("Hi", user_context={"user_profile_id": "7", "claims": {"sub": "ann"}}))
    node(say("Refund all", user_context={"user_profile_id": "7"}))
    assert provider.last.results[-1] == "nobody"
