"""The canvas part of docs/tutorial.md, step by step."""

import os

from playwright.async_api import expect

from tests.support.servers import ROOT
from tests.test_docs import blocks


async def test_the_tutorial_on_the_canvas(canvas):
    page, settings, chat = canvas.page, canvas.settings, canvas.chat
    await canvas.open()
    await canvas.button("Empty canvas").click()
    for title in ("Chat", "Deep Agent", "Scripted Model", "Calculator"):
        await canvas.button(title, page.get_by_role("navigation", name="Nodes")).click()
    await expect(canvas.edges).to_have_count(3)

    await canvas.select("Scripted Model")
    await settings.get_by_role("textbox", name="Script").fill(blocks(ROOT / "docs/tutorial.md", "yaml")[0])
    await canvas.select("Deep Agent")
    await settings.get_by_role("textbox", name="System prompt").fill("Use the calculator for arithmetic.")
    await settings.get_by_role("switch", name="Files").click()
    await settings.get_by_role("group", name="Ask before").get_by_label("write_file").check()
    await expect(settings.get_by_role("switch", name="Memory")).to_be_checked()

    await canvas.say("Budget lunch for 12 people at 8.50 each.")
    await expect(chat.get_by_role("form", name="Approval of write_file")).to_contain_text("Lunch costs 102.")
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await expect(canvas.button("Approve")).to_be_enabled()
        await canvas.saved()
        await page.screenshot(path=ROOT / "docs/tutorial.png", animations="disabled")
    await canvas.button("Approve").click()
    await canvas.button("Preview budget.md").click()
    await expect(canvas.dialog).to_contain_text("Lunch costs 102.")
    await page.keyboard.press("Escape")
    await expect(canvas.button("Use a real model")).to_be_visible()
    await page.get_by_role("link", name="Runs").click()
    await expect(page.get_by_text("Budget lunch for 12 people").first).to_be_visible()
