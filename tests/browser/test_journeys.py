"""From the first screen to a working agent."""

import os
import re

from playwright.async_api import expect

from tests.support.nodes import helper, workflow
from tests.support.replies import call, failure, task
from tests.support.servers import ROOT


async def test_from_an_empty_canvas_to_an_approved_file(canvas, provider):
    page, settings, chat = canvas.page, canvas.settings, canvas.chat
    await canvas.open()
    await canvas.assert_accessible()
    await canvas.button("Empty canvas").click()
    await expect(page.get_by_text("Start with three nodes")).to_be_visible()
    await canvas.assert_accessible()

    await canvas.drag_on("Chat", 115, 150)
    await canvas.drag_on("Deep Agent", 440, 150)
    await canvas.drag_on("Calculator", 560, 430)
    await canvas.drag_on("AI Model", 290, 430)
    await expect(canvas.node("Deep Agent")).to_contain_text("No model is connected")
    await canvas.draw(canvas.handle("Chat", "out"), canvas.handle("Deep Agent", "in"))
    await canvas.draw(canvas.handle("AI Model", "out"), canvas.handle("Deep Agent", "llm"))
    await canvas.draw(canvas.handle("Deep Agent", "tool"), canvas.handle("Calculator", "out"))
    await expect(canvas.edges).to_have_count(3)
    await expect(canvas.node("Deep Agent")).not_to_contain_text("No model is connected")

    await canvas.select("AI Model")
    await settings.get_by_label("Provider").select_option("OpenAI-compatible")
    await settings.get_by_label("URL").fill(provider.url)
    await canvas.button("Add a key").click()
    await page.get_by_label("API key").fill("sk-wrong-key")
    await canvas.button("Test and save").click()
    await expect(canvas.dialog).to_contain_text("Check the key")
    await canvas.assert_accessible()
    await page.get_by_label("API key").fill("sk-the-right-key")
    await canvas.button("Test and save").click()
    await canvas.button("Test connection").click()
    await expect(settings).to_contain_text("Connected. It offers 2 models.")
    await settings.get_by_label("Model", exact=True).fill("gpt-4o")
    await expect(settings.locator("datalist option")).to_have_count(2)
    provider.script(call("get_door_code", room="garage"), "It is 4817.", failure(400, "Odd history"), to="one short")
    await canvas.button("Test connection").click()
    await expect(settings).to_contain_text("Works: Calls a tool")
    await expect(settings).to_contain_text(re.compile("Failed: Takes its history back.*Odd history"))
    await canvas.assert_accessible()

    await canvas.select("Deep Agent")
    await settings.get_by_role("textbox", name="System prompt").fill("You lead.")
    await settings.get_by_role("switch", name="Planning").click()
    await settings.get_by_role("switch", name="Files").click()
    await canvas.button("Add a subagent").click()
    subagents = settings.get_by_role("group", name="Subagents")
    await expect(subagents).to_contain_text("A value is required")
    await subagents.get_by_label("Name", exact=True).fill("checker")
    await subagents.get_by_label("Description").fill("Checks sums.")
    await subagents.get_by_role("textbox", name="System prompt").fill("You check.")
    await settings.get_by_role("group", name="Ask before").get_by_label("write_file").check()
    await canvas.assert_accessible()

    plan = [{"content": "Check the sum", "status": "completed"}, {"content": "Write it down", "status": "in_progress"}]
    write = call("write_file", file_path="/sum.md", content="# It is 42")
    provider.script(
        call("write_todos", todos=plan), task("checker", "Is 6*7 42?"), write, "It is **42**.", to="You lead."
    )
    provider.script(call("calculator", expression="6*7"), "Confirmed.", to="You check.")
    await canvas.say("What is 6 times 7?")
    await expect(chat.get_by_role("form", name="Approval of write_file")).to_contain_text("# It is 42")
    await canvas.assert_accessible()
    await canvas.button("Approve").click()
    assert await canvas.download("Download sum.md") == b"# It is 42"
    assert provider.last.headers["authorization"] == "Bearer sk-the-right-key"

    await page.reload()
    await expect(canvas.nodes).to_have_count(4)
    await expect(canvas.edges).to_have_count(3)
    await expect(chat.get_by_role("group", name="Plan")).to_contain_text("1 of 2 done")
    await expect(chat.get_by_role("group", name="Subagent checker")).to_contain_text("calculator6*7Confirmed.")
    await expect(chat.locator("strong")).to_have_text("42")
    await expect(chat).to_contain_text("660 tokens · 6 calls · $0.0021")
    await canvas.button("Preview sum.md").click()
    await expect(canvas.dialog.get_by_role("heading", name="It is 42")).to_be_visible()
    await page.keyboard.press("Escape")
    await canvas.select("Deep Agent")
    await expect(subagents).to_contain_text("checker")
    assert "sk-the-right-key" not in await page.content() + str(await canvas.saved())

    await page.get_by_role("link", name="Runs").click()
    await expect(page.get_by_role("row", name="checker")).to_have_text("checker2200020$0.000700")
    await page.get_by_role("button", name="gpt-4o checker").first.click()
    await expect(page.get_by_role("region", name="Run")).to_contain_text("systemYou check.")
    await canvas.assert_accessible()


async def test_the_tour_is_marked_as_scripted_and_one_dialog_makes_it_real(canvas, provider):
    page, chat = canvas.page, canvas.chat
    await page.set_viewport_size({"width": 1760, "height": 1074})
    await canvas.open()
    await canvas.button("Take the scripted tour").click()
    await expect(page.get_by_text("These replies are pre-written")).to_be_visible()
    await canvas.button("Budget a picnic for 12.").click()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await expect(canvas.button("Approve")).to_be_enabled()
        await canvas.select("Deep Agent")
        await canvas.saved()
        await page.screenshot(path=ROOT / "docs/canvas.png", animations="disabled")
    await canvas.button("Approve").click()
    await expect(chat).to_contain_text("10 scripted calls · free")
    for part in (
        chat.get_by_role("group", name="Plan"),
        chat.get_by_role("group", name="Subagent checker"),
        canvas.button("Preview budget.md"),
    ):
        await expect(part).to_be_visible()

    await canvas.button("Use a real model").click()
    await canvas.button("OpenAI-compatible").click()
    await canvas.dialog.get_by_label("URL").fill(provider.url)
    await canvas.button("Connect").click()
    await canvas.assert_accessible()
    await canvas.button("Use this model").click()
    provider.script("A real reply.")
    await canvas.say("Hello")
    await expect(chat).to_contain_text("A real reply.")
    await expect(page.get_by_text("These replies are pre-written")).to_be_hidden()
    assert len(provider.last.texts("user")) == 1


async def test_a_key_in_the_environment_is_offered(canvas, provider):
    canvas.server.restart(ANTHROPIC_API_KEY="sk-ant-from-the-environment", ANTHROPIC_BASE_URL=provider.root)
    await canvas.open()
    await canvas.button("Start with Anthropic").click()
    await canvas.say("Hello")
    await expect(canvas.chat).to_contain_text("220 tokens")
    assert "sk-ant-from-the-environment" in str(provider.last.headers)


async def test_signing_in_needs_the_right_token_and_leaves_none_in_the_address(canvas):
    page = canvas.page
    await page.goto(f"{canvas.server.url}/#token=wrong")
    await expect(page.get_by_text("That token was not accepted.")).to_be_visible()
    await canvas.assert_accessible()
    await page.get_by_label("Link or token").fill(
        f"{canvas.server.url}/#token={canvas.server.environment['DEEPNODE_TOKEN']}"
    )
    await canvas.button("Sign in").click()
    await expect(page.get_by_text("Choose a starter")).to_be_visible()
    assert "token" not in page.url


async def test_a_retired_model_is_replaced_with_one_click(canvas):
    await canvas.open(workflow({"model": "gpt-5-mini"}, {"subagents": [helper("a", model="gpt-5")]}))
    await expect(canvas.page.get_by_text("'gpt-5-mini' was shut down")).to_be_visible()
    await canvas.assert_accessible()
    for successor in ("gpt-6.1-terra", "gpt-6.2-sol"):
        await canvas.button(f"Switch to {successor}").click()
    await expect(canvas.page.get_by_text("was shut down")).to_have_count(0)
    _, model, agent = (await canvas.saved())["nodes"]
    assert (model["config"]["model"], agent["config"]["subagents"][0]["model"]) == ("gpt-6.1-terra", "gpt-6.2-sol")
