"""Deliveries that failed wait in the Inbox, and are run again from there."""

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.replies import failure
from tests.support.webhooks import deliver, ended, put_with_webhook


async def test_failed_deliveries_are_run_again_once_the_cause_is_mended(canvas, server, provider):
    put_with_webhook(server, workflow(model_config(provider)))
    provider.respond = lambda _: failure(401, "Incorrect API key")
    for number in range(3):
        ended(server, deliver(server, f"Ticket {number}"))
    await canvas.open()
    entries, card = canvas.inbox.get_by_role("listitem"), canvas.page.get_by_role("group", name="Run to review")
    await expect(entries).to_have_count(3)
    await canvas.open_in_inbox("Ticket 0")
    await expect(card).to_contain_text("Incorrect API key")
    await canvas.assert_accessible()

    provider.respond = lambda _: "Done."
    await canvas.button("Run again", card).click()
    await expect(entries).to_have_count(2)
    await canvas.open_in_inbox("Ticket 1")
    await expect(card).to_contain_text("Ticket 1")
    await canvas.button("Run all again", card).click()
    await expect(entries).to_have_count(0)
    done = [run["text"] for run in server.runs(6) if run["status"] == "completed"]
    assert done == ["Ticket 0", "Ticket 1", "Ticket 2"]
