"""Tools that know the customer, made and tried without code."""

import json

import pytest
from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.orders import CUSTOMER, SHOP, with_node
from tests.support.replies import call
from tests.support.site import Answer, Site

DRAGGED_FILE = """(text) => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([text], "shop.json"));
    return dragged;
}"""


@pytest.fixture
def shop():
    with Site() as site:
        yield site


def config_of(document, kind):
    return next(node for node in document["nodes"] if node["type"] == kind)["config"]


async def test_a_dropped_file_becomes_tools_that_are_bound_to_the_customer(canvas, provider, shop):
    await canvas.open(workflow(model_config(provider)))
    large = SHOP | {"servers": [{"url": shop.url}], "x-padding": "a" * 300_000}
    dragged = await canvas.page.evaluate_handle(DRAGGED_FILE, json.dumps(large))
    await canvas.page.locator(".react-flow__pane").dispatch_event("drop", {"dataTransfer": dragged})
    await expect(canvas.dialog.get_by_label("add_category")).to_be_disabled()
    await expect(canvas.dialog).to_contain_text("which is a cycle")
    for name in ("look_up_order", "refund"):
        await canvas.dialog.get_by_label(name, exact=True).check()
    await canvas.assert_accessible()
    await canvas.button("Use 2 operations").click()
    await expect(canvas.settings).to_contain_text("The chosen part of a large file")
    await canvas.button("Add a fixed argument").click()
    await expect(canvas.settings.get_by_label("Argument", exact=True)).to_have_value("customer_id")
    await canvas.assert_accessible()
    config = config_of(await canvas.saved(), "openapi")
    assert config["base_url"] == shop.url
    assert config["fixed_arguments"] == CUSTOMER
    assert len(config["spec"]) < 2000

    await canvas.page.locator("button[aria-pressed]", has_text="Chat").dispatch_event("click")
    await expect(canvas.button("Remove shop.json")).to_have_count(0)
    await canvas.button("Try it as a customer").click()
    await canvas.dialog.get_by_label("Customer's id").fill("ann-7")
    await canvas.assert_accessible()
    await canvas.button("Try it signed in").click()
    provider.script(call("refund", order_id="7", amount=50), "Refunded.")
    await canvas.say("Refund order 7")
    card = canvas.page.get_by_role("form", name="Approval of refund")
    await canvas.button("Edit", card).click()
    await expect(card).to_contain_text("ann-7")
    await expect(card.get_by_role("textbox")).to_have_count(2)
    await card.get_by_label("amount").fill("20")
    await canvas.assert_accessible()
    await canvas.button("Run with changes").click()
    await expect(canvas.chat).to_contain_text("Refunded.")
    assert [json.loads(visit.body) for visit in shop.visits] == [
        {"customer_id": "ann-7", "order_id": "7", "amount": 20}
    ]


async def test_a_rule_offers_the_arguments_of_typed_parameters_and_of_a_file_at_a_url(canvas, provider, shop):
    shop.pages["/shop.json"] = Answer(SHOP)
    document = with_node(provider, "http_request", {"name": "pay", "base_url": shop.url, "methods": ["POST"]})
    document["nodes"].append({"id": "api", "type": "openapi"})
    document["edges"].append({"source": "api", "target": "agent", "label": "tool"})
    await canvas.open(document)
    await canvas.select("OpenAPI")
    await canvas.settings.get_by_label("Its URL").fill(f"{shop.url}/shop.json")
    await canvas.assert_accessible()
    await canvas.button("Load").click()
    await canvas.dialog.get_by_label("list_products").check()
    await canvas.button("Use 1 operation").click()

    await canvas.select("pay")
    await canvas.button("Add a parameter").click()
    parameters = canvas.settings.get_by_role("group", name="Parameters")
    await parameters.get_by_label("Name").fill("tip")
    await parameters.get_by_label("Type").select_option(label="Number")
    await canvas.assert_accessible()
    assert config_of(await canvas.saved(), "http_request")["parameters"] == [{"name": "tip", "type": "number"}]

    await canvas.select("Deep Agent")
    await canvas.unfold("Safety")
    await canvas.button("Add a rule").click()
    rule = canvas.settings.get_by_role("group", name="Rule 1")
    await rule.get_by_label("Tool", exact=True).select_option("pay")
    await canvas.button("Add a condition", rule).click()
    await expect(rule.locator("option[value=tip]")).to_be_attached()
    await rule.get_by_label("Tool", exact=True).select_option("list_products")
    await expect(rule.locator("option[value=search]")).to_be_attached()
