"""The how-to, on the canvas."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.replies import call
from tests.support.telegram import Bot, Person
from tests.support.telegram_api import BotApi


@pytest.fixture
def api():
    started = BotApi()
    yield started
    started.close()


async def add_token(canvas, token):
    await canvas.dialog.get_by_label("Bot token").fill(token)
    await canvas.button("Test and save").click()


async def test_from_the_template_to_an_answer(canvas, server, api, provider):
    server.restart(DEEPNODE_TELEGRAM_API_URL=api.url, OPENAI_API_KEY="sk-for-tests", OPENAI_BASE_URL=provider.url)
    page, node = canvas.page, canvas.node("Telegram")
    await canvas.open()
    await page.get_by_role("button", name="Telegram assistant").click()
    await expect(node).to_contain_text("Off")
    await canvas.say("Is this on?")
    await expect(canvas.chat.get_by_text("ok", exact=True)).to_be_visible()
    await canvas.select("Telegram")
    await canvas.button("Switch on").click()
    await expect(node).to_contain_text("There is no bot token")

    await canvas.button("Add a token").click()
    await add_token(canvas, "my bot")
    await expect(canvas.dialog).to_contain_text("Copy it again")
    await add_token(canvas, f"{api.id}:revoked")
    await expect(canvas.dialog).to_contain_text("Telegram does not know this token")
    await canvas.assert_accessible()
    await add_token(canvas, api.token)
    await expect(node).to_contain_text("@Helper_botOnline")

    await canvas.button("Test, replace or delete this token").click()
    await page.get_by_role("menuitem", name="Replace").click()
    await add_token(canvas, api.token[:-4])
    await expect(canvas.dialog).to_contain_text("Telegram does not know this token")
    await page.keyboard.press("Escape")
    await canvas.button("Discard").click()

    ada = Person(api, 5_000_000_000, username="ada", first_name="<i>Ada</i>")
    assert "5000000000" in await asyncio.to_thread(ada.ask, "hi")
    await expect(node).to_contain_text("1 stranger wrote")
    await expect(canvas.settings).to_contain_text("<i>Ada</i>")
    await canvas.assert_accessible()
    await page.get_by_role("button", name="Let in").click()
    await expect(node).not_to_contain_text("stranger")
    saved = await canvas.saved()
    assert saved["nodes"][0]["config"] == {"credential": f"telegram-{api.id}", "allowed_users": ["5000000000"]}
    assert await asyncio.to_thread(ada.ask, "hi") == "ok"

    await canvas.button("All workflows").click()
    await page.get_by_role("button", name="Active ·").click()
    await page.get_by_role("switch", name="Active").click()
    await expect(node).to_contain_text("@Helper_botOff")


async def test_a_call_from_telegram_is_decided_under_runs(canvas, server, api, provider):
    bot = Bot(server, api, provider)
    ada = await asyncio.to_thread(bot.start, {"require_approval": ["calculator"]}, ["calculator"])
    provider.script(call("calculator", expression="6*7"), "It is 42.")
    assert "calculator" in await asyncio.to_thread(ada.ask, "What is six times seven?")
    await canvas.open(bot.document({"require_approval": ["calculator"]}, ["calculator"]))
    await canvas.page.get_by_role("link", name="Runs").click()
    await canvas.page.get_by_role("link", name="What is six times seven?").click()
    await canvas.button("Approve").click()
    assert (await asyncio.to_thread(ada.next)).text == "It is 42."
    assert (ada.replies[0].buttons, ada.replies[0].text[-8:]) == ({}, "Approved")


async def test_an_imported_bot_asks_first_and_arrives_switched_off(canvas, server, api, provider):
    document = Bot(server, api, provider).document(allow_everyone=True)
    await canvas.open()
    await canvas.choose_file("Import", "bot.json", json.dumps(document).encode())
    await expect(canvas.dialog).to_contain_text("Telegram: Lets anyone who finds it run it")
    await canvas.button("Accept").click()
    await expect(canvas.node("Telegram")).to_contain_text("Off")
    assert api.calls == []


async def test_a_bot_is_wired_in_beside_the_chat_and_undo_does_not_switch_it_off(canvas, provider):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Telegram", canvas.page.get_by_role("navigation", name="Nodes")).click()
    await expect(canvas.edges).to_have_count(3)
    files = canvas.settings.get_by_label("Files to send")
    await files.select_option("Only those that the answer links to")
    await canvas.settings.get_by_role("switch", name="Open to everyone").click()
    await canvas.page.get_by_role("switch", name="Active").first.click()
    await canvas.page.get_by_role("button", name="Undo").click()
    await expect(files.locator("option:checked")).to_have_text("All that the agent wrote")
    saved = await canvas.saved()
    assert saved["nodes"][-1]["config"] == {"allow_everyone": True}
    assert saved["active"] is True
    assert saved["edges"][-1]["target"] == "agent"
