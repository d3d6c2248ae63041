"""A visitor of the public page asks for a person, and reads their reply."""

from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.handover import AGENT_IS_BACK, Staff
from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import call


async def test_a_visitor_asks_for_a_person_while_a_call_waits(phone, server, provider):
    agent = {"require_approval": ["calculator"], "enable_handover": True}
    server.put(made_public(workflow(model_config(provider), agent, ["calculator"])))
    provider.script(call("calculator", expression="6*7"), "It is 42.")
    page, log, status = Canvas(phone, server), phone.get_by_role("log"), phone.get_by_role("status")
    await phone.goto(f"{server.url}/c/helper")
    await phone.get_by_label("Message", exact=True).fill("What is 6 times 7?")
    await page.button("Send").tap()
    await expect(log).to_contain_text("approval from the owner")
    (run,) = server.runs(1)
    await page.button("Ask for a person").tap()
    await expect(status).to_have_text("A person has been asked.")
    await expect(page.button("Ask for a person")).to_be_hidden()
    await expect(page.button("Start again")).to_be_hidden()

    staff, reply = Staff.of(server, run), phone.get_by_role("group", name="Reply from a person")
    staff.reply("Here is **the table**.", {"table.txt": b"6 x 7"})
    await expect(reply).to_contain_text("Here is the table.")
    await expect(status).to_have_text("A person has this conversation.")
    assert await page.download("Download table.txt 5 B") == b"6 x 7"
    await expect(page.button("Good answer")).to_be_hidden()
    await page.assert_accessible()

    server.decide(run)
    staff.until_held(run)
    staff.give_back()
    await expect(log).to_contain_text(AGENT_IS_BACK)
    await expect(log).to_contain_text("It is 42.")
    await expect(status).to_be_hidden()
    await expect(page.button("Ask for a person")).to_be_visible()


async def test_no_person_is_offered_unless_an_agent_hands_over(phone, server, provider):
    server.put(made_public(workflow(model_config(provider))))
    provider.script("Hello.")
    await phone.goto(f"{server.url}/c/helper")
    await phone.get_by_label("Message", exact=True).fill("Hi")
    await phone.get_by_label("Message", exact=True).press("Enter")
    await expect(phone.get_by_role("log")).to_contain_text("Hello.")
    await expect(phone.get_by_role("button", name="Ask for a person")).to_be_hidden()
