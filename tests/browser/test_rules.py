"""Rules and safe defaults: where they are made, and where they are explained."""

import pytest
from playwright.async_api import expect

from tests.support.nodes import made_public
from tests.support.shop import paid, refund, shop_workflow
from tests.support.site import Site
from tests.support.wary_shop import SUM, wary_shop


@pytest.fixture
def shop():
    with Site() as site:
        yield site


def config_of(document, node_id):
    return next(node for node in document["nodes"] if node["id"] == node_id)["config"]


async def test_rules_are_made_without_code_and_a_call_says_why_it_waits(canvas, provider, shop):
    expression = {"tool": "ref*", "when": "args.body.amount > 10 and not user.is_guest", "action": "ask"}
    await canvas.open(wary_shop(provider, shop, tool_rules=[expression]))
    await canvas.select("Deep Agent")
    await canvas.unfold("Safety")
    first, second = (canvas.settings.get_by_role("group", name=f"Rule {number}") for number in (1, 2))
    await canvas.button("Add a rule").click()
    await second.get_by_label("Tool", exact=True).select_option("refund")
    await canvas.button("Add a condition", second).click()
    await expect(second).to_contain_text("Name the argument.")
    await expect(second.locator("datalist option[value=host]")).to_be_attached()
    await second.get_by_label("Argument").fill("amount")
    await expect(second).to_contain_text("has no argument 'amount'")
    await expect(first).not_to_contain_text("has no argument")
    await second.get_by_label("Argument").fill("body.amount")
    await expect(second).not_to_contain_text("has no argument")
    await second.get_by_label("Operator").select_option(label="is over")
    await second.get_by_label("Value", exact=True).fill("$100")
    await expect(second).to_contain_text("is text, and not a number")
    await second.get_by_label("Value", exact=True).fill("100")
    await second.get_by_label("Action").select_option(label="Refuse")
    await canvas.button("Edit as an expression", second).click()
    await canvas.button("Move up", second).click()
    await expect(canvas.button("Move down", first)).to_be_focused()
    await canvas.button("Edit as a comparison", first).click()
    await canvas.assert_accessible()
    denial = {"tool": "refund", "when": "args.body.amount > 100", "action": "deny"}
    assert config_of(await canvas.saved(), "agent")["tool_rules"] == [denial, expression]

    provider.script(SUM, refund(500), refund(1), refund(2), "Paid.")
    await canvas.say("Pay")
    card = canvas.page.get_by_role("form", name="Approval of refund")
    await expect(card).to_contain_text("text that a stranger could have written")
    await canvas.assert_accessible()
    await card.get_by_role("button", name="Allow for good").click()
    await expect(canvas.chat).to_contain_text("Paid.")
    assert paid(shop) == [1, 2]

    await canvas.select("refund")
    await canvas.button("Advanced").click()
    await expect(canvas.settings.get_by_label("An action after").locator("option:checked")).to_have_text("Allow it")
    trust = canvas.settings.get_by_label("Trust its text")
    await expect(trust.locator("option:checked")).to_have_text("Default")
    await trust.select_option(label="No")
    await expect(trust.locator("option:checked")).to_have_text("No")
    assert config_of(await canvas.saved(), "refunds")["trusted"] is False

    await canvas.page.locator("button[aria-pressed]", has_text="Chat").click()
    await canvas.chat.get_by_role("link", name="Details").click()
    await expect(canvas.page.get_by_role("heading", name="Timeline")).to_be_visible()
    await expect(canvas.page.get_by_role("group", name="Approved: refund")).to_contain_text("a stranger could")
    await expect(canvas.page.get_by_role("status").filter(has_text="was refused")).to_contain_text("is over 100")


async def test_a_rule_that_never_applies_says_so(canvas, provider, shop):
    await canvas.open(shop_workflow(provider, shop))
    await canvas.select("Deep Agent")
    await canvas.unfold("Safety")
    first, second = (canvas.settings.get_by_role("group", name=f"Rule {number}") for number in (1, 2))
    for rule in (first, second):
        await canvas.button("Add a rule").click()
        await rule.get_by_label("Tool", exact=True).select_option("refund")
    await expect(second).to_contain_text("This rule never applies, as rule 1")
    await canvas.button("Remove this rule", first).click()
    await expect(canvas.button("Add a rule")).to_be_focused()
    await expect(canvas.settings).not_to_contain_text("never applies")


async def test_a_choice_for_good_is_merged_with_what_is_not_saved_yet(canvas, server, provider, shop):
    await canvas.open(wary_shop(provider, shop))
    provider.script(SUM, refund(), "Paid.")
    await canvas.say("Pay")
    allow = canvas.page.get_by_role("button", name="Allow for good")
    await expect(allow).to_be_enabled()
    held = []
    await canvas.page.route("**/workflows/helper/draft", lambda route: held.append(route), times=1)
    await canvas.select("refund")
    async with canvas.page.expect_request("**/workflows/helper/draft"):
        await canvas.settings.get_by_label("Node name").fill("Refunds")
    await canvas.page.locator("button[aria-pressed]", has_text="Chat").click()
    await allow.click()
    await expect(canvas.chat).to_contain_text("Paid.")
    await held[0].continue_()
    refunds = (await canvas.saved())["nodes"][-1]
    assert refunds["label"] == "Refunds"
    assert refunds["config"]["after_outside_text"] == "allow"


async def test_the_owner_chooses_for_an_action_behind_a_webhook_and_publish_says_what_holds(canvas, provider, shop):
    document = made_public(shop_workflow(provider, shop))
    document["nodes"].append({"id": "hook", "type": "trigger_webhook"})
    document["edges"].append({"source": "hook", "target": "agent"})
    await canvas.open(document)
    prompt = canvas.page.get_by_role("region", name="refund behind a webhook")
    await expect(prompt).to_be_visible()
    await canvas.assert_accessible()
    await canvas.button("Allow it", prompt).click()
    await expect(prompt).to_have_count(0)
    await canvas.button("Go live…").click()
    await expect(canvas.dialog.get_by_role("list", name="No longer promised")).to_contain_text("After outside text")
    await canvas.button("Go live", canvas.dialog).click()

    await canvas.button("Publish").click()
    certain = canvas.dialog.get_by_role("list", name="Certain, whatever the model does")
    await expect(certain).to_contain_text("A guest's action with refund waits for you.")
    await expect(canvas.dialog).to_contain_text("Outside text is what a stranger could have written")
    await expect(canvas.dialog.get_by_role("list", name="Not promised")).to_contain_text("refund runs without asking")
    await canvas.assert_accessible()
    assert config_of(await canvas.saved(), "refunds")["after_outside_text"] == "allow"
