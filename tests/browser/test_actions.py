"""Actions are never hidden: in the chat, on approvals, in the Inbox and in a run's detail."""

import re

import httpx
import pytest
from playwright.async_api import expect

from tests.support.refunds import REFUND, refunding
from tests.support.replies import Reply, call, failure
from tests.support.site import Answer, Site


@pytest.fixture
def shop():
    with Site() as site:
        site.pages["/refunds"] = Answer("paid")
        yield site


async def test_a_failure_after_an_action_invites_no_retry_and_a_repeat_is_marked(canvas, provider, shop):
    await canvas.open(refunding(provider, shop))
    provider.script(REFUND, failure(401), REFUND)
    await canvas.say("Refund me")
    await canvas.button("Approve").click()
    await expect(canvas.chat).to_contain_text("Part of it was done already")
    await expect(canvas.button("AI Model settings")).to_be_visible()
    await expect(canvas.button("Try again").or_(canvas.button("Regenerate"))).to_have_count(0)

    await canvas.say("Refund me, please")
    card = canvas.page.get_by_role("form", name="Approval of refund")
    await expect(card).to_contain_text("This repeats a call that was made before.")
    await expect(card.get_by_role("list", name="Earlier actions")).to_contain_text("approved by owner")
    await canvas.assert_accessible()

    await canvas.chat.get_by_role("link", name="Details").first.click()
    await expect(canvas.page.get_by_role("heading", name="Actions before it ended")).to_be_visible()
    actions = canvas.page.get_by_role("list", name="Actions", exact=True)
    await expect(actions).to_contain_text('refund POST /refunds {"order": 7}Done')
    await actions.get_by_role("button").click()
    await expect(actions.get_by_role("term")).to_have_text(["method", "path", "body", "order"])
    await canvas.assert_accessible()


async def test_the_inbox_keeps_a_half_done_run_and_a_withdrawal_until_dismissed(canvas, provider, server, shop):
    server.put(refunding(provider, shop))
    provider.script(REFUND, failure(401), REFUND)
    with httpx.Client(base_url=f"{server.url}/c/helper", headers={"x-visitor": "a" * 40}) as visitor:
        visitor.post("/messages", json={"text": "Refund me"})
        server.run(server.decide(server.runs(1)[0]).json())
        visitor.post("/messages", json={"text": "Once more"})
        visitor.post(f"/runs/{server.runs(2)[-1]['run_id']}/stop").raise_for_status()
    await canvas.open()
    reviews = canvas.page.get_by_role("group", name="Run to review")
    await expect(canvas.page).to_have_title("(1) deepnode")
    await canvas.open_in_inbox("Once more")
    await expect(reviews.first).to_contain_text('refund POST /refunds {"order": 7}Done')
    await expect(reviews.last).to_contain_text("The user withdrew the request before an action was taken.")
    await expect(reviews.last).to_contain_text("Not run: refund")
    await expect(canvas.conversation.get_by_role("heading", level=2)).to_have_text(re.compile(r"^Visitor [0-9a-f]{6}$"))
    await canvas.assert_accessible()
    await canvas.button("Dismiss", reviews.first).click()
    await expect(reviews).to_have_count(1)
    await canvas.conversation.get_by_role("link", name="helper").click()
    await expect(canvas.page.get_by_role("navigation", name="Runs").get_by_role("link")).to_contain_text(
        ["Withdrawn", "Failed"]
    )


async def test_a_second_press_does_not_approve_the_card_that_slides_under_it(canvas, provider, server, shop):
    server.put(refunding(provider, shop))
    provider.script(Reply(calls=[*REFUND.calls, *call("refund", method="POST", path="/refunds", body="8").calls]))
    server.send("Both orders", user="visitor-1")
    await canvas.open()
    await canvas.open_in_inbox("Both orders")
    await expect(canvas.button("Approve")).to_have_count(2)
    # It presses in the very moment that one card is left, so a slow machine cannot make it late.
    await canvas.page.evaluate("""() => new MutationObserver((_, observer) => {
        const buttons = document.querySelectorAll("[aria-label=Messages] [type=submit]");
        if (buttons.length !== 1) return;
        observer.disconnect();
        setTimeout(() => buttons[0].click());
    }).observe(document.body, { childList: true, subtree: true })""")
    await canvas.button("Approve").first.click()
    await expect(canvas.button("Approve")).to_have_count(1)
    await expect(canvas.button("Approve")).to_be_enabled()
    assert len(server.runs(1)[0]["decisions"]) == 1
