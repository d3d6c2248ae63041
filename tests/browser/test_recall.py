"""The browser gives its time zone, and `/new` and `/forget` are obeyed when they are typed."""

from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.nodes import made_public, model_config, workflow

RECALL = {"conversation_memory": True, "enable_recall": True}


async def test_on_the_public_page_and_the_canvas(browser, server, provider):
    server.put(document := made_public(workflow(model_config(provider), RECALL)))
    provider.script("Good luck.", "Take care.")
    async with await browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="Asia/Tokyo") as context:
        page = await context.new_page()
        await page.goto(f"{server.url}/c/helper")
        box = page.get_by_role("textbox", name="Message")
        await box.fill("My exam is tomorrow.")
        await page.get_by_role("button", name="Send").click()
        await expect(page.get_by_role("button", name="Good answer")).to_be_visible()
        assert 'zone="Asia/Tokyo"' in provider.last.prefaces[0]
        await page.get_by_role("button", name="Start again").click()
        await expect(page.get_by_text("I can still look up earlier messages")).to_be_visible()
        await expect(page.get_by_text("Good luck.")).to_have_count(0)
        await box.fill("/forget")
        await page.get_by_role("button", name="Send").click()
        await expect(page.get_by_text("I can no longer look up earlier messages")).to_be_visible()

        canvas = Canvas(await context.new_page(), server)
        await canvas.open(document)
        await canvas.say("I have a cold.")
        await expect(canvas.chat.get_by_text("Take care.")).to_be_visible()
        assert 'zone="Asia/Tokyo"' in provider.last.prefaces[0]
        server.runs(2)
        await canvas.say("/forget my cold")
        await expect(canvas.chat).to_contain_text("/forget my coldok")
        server.runs(3)
        await canvas.say("/new")
        await expect(canvas.chat.get_by_text("Take care.")).to_have_count(0)
    assert len(provider.requests) == 3
